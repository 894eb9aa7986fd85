"""Simulated annealing of many circuits at once, written for each kind of backend."""
