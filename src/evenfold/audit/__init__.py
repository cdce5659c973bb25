"""What crosses between the parts of a split, and what differs between them, as plain data."""
