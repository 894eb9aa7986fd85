"""Measures how often the gate is wrong, by planting slowdowns in a scratch project."""
