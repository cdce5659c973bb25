"""Decide: pure NumPy on integers and counts. Nothing here knows about tables, files or column names."""
