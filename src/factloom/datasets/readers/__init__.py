"""Streaming readers that turn users' files into canonical records."""
