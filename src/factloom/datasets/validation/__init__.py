"""The validation gate, and the counts behind the `check` commands."""
