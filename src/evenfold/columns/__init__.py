"""Encode: the columns that the user named, as integers. Each module reads one kind of column."""
