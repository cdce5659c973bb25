"""Tables and folders on disk: read the named columns in one pass, and copy the rows in a second."""
