"""The search for a right circuit: subproblems, their fitness cases, and checkpoints."""
