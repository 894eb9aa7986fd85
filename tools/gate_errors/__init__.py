"""Measures how often the gate is wrong about kernels. `optidyno bench gate` does so on a CPU."""
