"""The definition of an annealing chain, on Python's integers."""
