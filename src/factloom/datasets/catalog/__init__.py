"""The datasets that factloom knows by name, and gathering any dataset's raw files."""
