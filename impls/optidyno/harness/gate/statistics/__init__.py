"""Turns samples into a ratio, a confidence interval and a verdict."""
