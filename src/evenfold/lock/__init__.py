"""The lock file: who went where, so that nobody moves when data is added."""
