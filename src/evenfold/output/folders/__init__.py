"""Write the parts of a folder of files."""
