"""Comparisons across models, and the pages that show them."""
