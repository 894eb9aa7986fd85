"""Differential evolution (Storn and Price, 1997).

A population of points lies in a box. Each generation, every member is challenged by a trial: a
mix of its own genes and a mutant, which is one member moved by the scaled difference of others.
The better of the two survives. The differences shrink as the population gathers, so the step size
tunes itself.
"""

from typing import TYPE_CHECKING

from optidyno.core import lazy

if TYPE_CHECKING:
    from optidyno.de import problems
    from optidyno.de.api import minimize
    from optidyno.de.explaining import Explanation, explain
    from optidyno.de.fitting.api import fit
    from optidyno.de.fitting.results.fits import Fit, Fits
    from optidyno.de.many import minimize_many
    from optidyno.de.optimizer import Optimizer
    from optidyno.de.result import History, Progress, Result, Results
    from optidyno.de.scipy_compat.api import differential_evolution

__all__ = [
    "Explanation",
    "Fit",
    "Fits",
    "History",
    "Optimizer",
    "Progress",
    "Result",
    "Results",
    "differential_evolution",
    "explain",
    "fit",
    "minimize",
    "minimize_many",
    "problems",
]

lazy.export(
    __name__,
    {
        "Explanation": "explaining",
        "Fit": "fitting.results.fits",
        "Fits": "fitting.results.fits",
        "History": "result",
        "Optimizer": "optimizer",
        "Progress": "result",
        "Result": "result",
        "Results": "result",
        "differential_evolution": "scipy_compat.api",
        "explain": "explaining",
        "fit": "fitting.api",
        "minimize": "api",
        "minimize_many": "many",
        "problems": "problems",
    },
)
