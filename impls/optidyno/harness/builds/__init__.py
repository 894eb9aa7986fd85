"""Builds the commits of an asv project outside its checkout, for the gate and the history."""
