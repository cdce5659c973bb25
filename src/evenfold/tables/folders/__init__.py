"""Folders of images and other files, as tables."""
