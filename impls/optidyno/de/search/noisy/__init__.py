"""The search for `noisy=True`: it trusts no single value, and measures its answer afresh."""
