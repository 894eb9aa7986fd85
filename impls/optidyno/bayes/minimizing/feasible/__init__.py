"""Keeps the search of a box to the points that meet the user's constraints."""
