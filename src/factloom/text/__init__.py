"""A document, its sentences and its names."""
