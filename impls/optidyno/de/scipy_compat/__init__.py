"""A stand-in for `scipy.optimize.differential_evolution`.

It takes the same random numbers in the same order, and rounds alike, so a seeded program gets the
answer that it got from SciPy. The speed comes from making each trial in compiled code, and from
compiling the objective; `tiers.py` decides when each is worth its cost.
"""
