"""A model that reads an article once, finds its entities and scores all their pairs."""
