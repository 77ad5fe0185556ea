"""The relation starters' training data. `python -m starter_data --help` explains."""
