"""The search of `minimize_many`."""
