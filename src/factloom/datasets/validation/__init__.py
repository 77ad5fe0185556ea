"""Data validation, and the counts behind the `check` commands."""
