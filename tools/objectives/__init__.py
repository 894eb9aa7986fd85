"""Measures the objective compiler: how many objectives stage, and how fast those run."""
