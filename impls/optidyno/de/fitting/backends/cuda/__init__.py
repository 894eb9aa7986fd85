"""Fits on a GPU."""
