"""Bayesian optimisation with a Gaussian process.

The process is fitted to the trials so far, and gives a mean and an uncertainty at every other
point. The next trial goes where the expected improvement on the best so far is greatest: where
the mean is good, or the uncertainty is wide.
"""

from typing import TYPE_CHECKING, Any

from optidyno.bayes import moved  # noqa: F401
from optidyno.bayes.api import Progress, minimize
from optidyno.bayes.optimizer import Optimizer
from optidyno.bayes.recommendation import Recommendation
from optidyno.bayes.result import Result
from optidyno.bayes.standalone import Improvement, Model

if TYPE_CHECKING:
    from optidyno.bayes.sampler import GPSampler

__all__ = [
    "GPSampler",
    "Improvement",
    "Model",
    "Optimizer",
    "Progress",
    "Recommendation",
    "Result",
    "minimize",
]


def __getattr__(name: str) -> Any:
    # Loaded on first use, since Optuna is slow to import and `minimize` does not need it.
    if name != "GPSampler":
        raise AttributeError(f"module 'optidyno.bayes' has no attribute {name!r}")
    from optidyno.bayes.sampler import GPSampler

    return GPSampler
