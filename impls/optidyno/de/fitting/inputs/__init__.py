"""Checks the arguments of `de.fit`: the parameters, the model and the observations."""
