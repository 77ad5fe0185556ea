"""The PARE paper's studies of a trained model. Each returns what its stage writes as JSON."""
