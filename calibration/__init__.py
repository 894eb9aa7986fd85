"""Measures the gate itself, by planting slowdowns of known size in scratch projects."""
