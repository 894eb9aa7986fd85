"""Annealing chains on a GPU, with a warp for each."""
