"""One module an architecture. `settings.events.ARCHITECTURES` lists them."""
