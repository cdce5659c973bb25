"""Which rows belong together? `split` keeps tied rows from crossing, and `check` reports those that do."""
