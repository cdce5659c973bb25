"""Tables on disk: a reader for each format."""
