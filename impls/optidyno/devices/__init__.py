"""Compiling and running code on a CPU or a GPU."""
