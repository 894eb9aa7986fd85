"""Annealing chains on the CPU's threads."""
