"""The run loop that every search goes through, with its controls, clock and checkpoints."""
