"""Measures the systems: beside their peers, and from commit to commit. The commands call it."""
