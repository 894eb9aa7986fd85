"""Benchmarks beside the peers, and recording the asv suite. Reached through the command line."""
