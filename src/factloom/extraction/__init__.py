"""The steps that fill a document with entities, facts and events, and its writers."""
