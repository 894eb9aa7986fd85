"""The part of torch that stages, as plain Python and NumPy."""
