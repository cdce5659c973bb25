"""Fit a model on each split and score it, or get the same answer without refitting."""
