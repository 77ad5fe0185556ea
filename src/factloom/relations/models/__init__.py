"""One module an architecture. `settings.relations.ARCHITECTURES` lists them."""
