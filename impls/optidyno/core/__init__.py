"""What all systems share: the run loop, results, checkpoints, errors, random numbers and files."""
