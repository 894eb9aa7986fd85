"""The search of a box, behind `minimize` and `Optimizer`."""
