"""Datasets: the catalog, readers, splits and the canonical tables."""
