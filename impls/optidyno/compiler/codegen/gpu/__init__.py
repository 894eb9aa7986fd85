"""A program as CUDA C."""
