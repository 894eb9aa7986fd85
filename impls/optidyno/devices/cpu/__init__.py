"""Numba's compiler and cache, and memory for compiled code."""
