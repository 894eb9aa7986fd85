"""Bayesian optimisation with a Gaussian process.

The process is fitted to the trials so far, and gives a mean and an uncertainty at every other
point. The next trial goes where the expected improvement on the best so far is greatest: where
the mean is good, or the uncertainty is wide.
"""

from typing import TYPE_CHECKING

from optidyno.bayes import moved  # noqa: F401
from optidyno.core import lazy

if TYPE_CHECKING:
    from optidyno.bayes.api import Progress, minimize
    from optidyno.bayes.optimizer import Optimizer
    from optidyno.bayes.recommendation import Recommendation
    from optidyno.bayes.result import Result
    from optidyno.bayes.sampler import GPSampler
    from optidyno.bayes.standalone import Improvement, Model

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

lazy.export(
    __name__,
    {
        "GPSampler": "sampler",
        "Improvement": "standalone",
        "Model": "standalone",
        "Optimizer": "optimizer",
        "Progress": "api",
        "Recommendation": "recommendation",
        "Result": "result",
        "minimize": "api",
    },
)
