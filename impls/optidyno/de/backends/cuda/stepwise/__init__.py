"""The GPU baseline, with a kernel for each step."""
