"""Facts, entities and events over many articles, in SQLite or PostgreSQL."""
