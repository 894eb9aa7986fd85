"""Runs a benchmark on both commits, in processes of their own, and collects its samples."""
