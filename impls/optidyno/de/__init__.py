"""Differential evolution (Storn and Price, 1997).

A population of points lies in a box. Each generation, every member is challenged by a trial: a
mix of its own genes and a mutant, which is one member moved by the scaled difference of others.
The better of the two survives. The differences shrink as the population gathers, so the step size
tunes itself.
"""

from optidyno.de import problems
from optidyno.de.api import minimize

__all__ = ["minimize", "problems"]
