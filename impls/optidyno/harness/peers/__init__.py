"""Other libraries' rand/1/bin, each set up to be as fast as it can be.

Only their generations are timed. Ours also pay for the starting population.
"""
