"""From a user's own articles to their events."""
