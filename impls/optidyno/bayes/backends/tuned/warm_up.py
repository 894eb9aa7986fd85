"""Compiles the kernels before the first suggestion, and says so if that will take a while."""

import numpy as np
from numba.core import event

from optidyno.bayes.acquisition import boxes
from optidyno.bayes.acquisition.function import Goal
from optidyno.bayes.engine import Engine
from optidyno.bayes.model import prior
from optidyno.devices.cpu import jit


def warm_up(engine: Engine) -> None:
    """Makes a suggestion from three points, which calls every kernel."""
    points, values = np.array([[0.0, 0.2], [0.6, 1.0], [1.0, 0.4]]), np.array([-1.0, 0.0, 1.0])
    with (
        event.install_listener("numba:compile", jit.Notice("the Gaussian-process kernels")),
        engine.working(),
    ):
        model = engine.model(np.zeros(2, bool), True, prior.first_guess(2))
        model.fit(points, values)
        model.condition(points, values, points[:0])
        acquisition = engine.acquisition([model], Goal(boxes.below(-1.0), np.empty(0)))
        acquisition.climb(points, 0 * points, 0 * points + 1, np.ones(2))
