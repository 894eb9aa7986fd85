"""Other libraries, each set up to be as fast as it can be.

Those for DE run rand/1/bin, and only their generations are timed.
Ours also pay for the starting population.
"""
