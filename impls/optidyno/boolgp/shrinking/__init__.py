"""Simulated annealing for size, on a circuit that is already right."""
