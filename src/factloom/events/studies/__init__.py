"""Studies of an event model. Each returns what its stage writes as JSON."""
