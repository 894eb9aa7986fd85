"""CMA-ES: several runs in lockstep, whose points are evaluated together."""
