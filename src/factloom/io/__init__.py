"""Users' files: articles, sheets and dates."""
