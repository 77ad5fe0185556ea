"""Translating articles to English, with a memory so that no sentence is paid for twice."""
