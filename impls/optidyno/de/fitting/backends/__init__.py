"""What evaluates a model's sums and runs its searches: Python, the CPU's lanes, or a GPU."""
