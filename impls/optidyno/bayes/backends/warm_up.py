"""Compiles the kernels before the first suggestion, and says so if that will take a while."""

import sys
from typing import Any

import numpy as np
from numba.core import event

from optidyno.bayes import boxes, prior
from optidyno.bayes.engine import Engine, Goal

_NOTICE = (
    "optidyno: compiling the Gaussian-process kernels; this takes a few seconds, once per install"
)


class _Notice(event.Listener):  # type: ignore[misc]
    """Numba raises its event only for a kernel that is not in the disk cache."""

    is_given = False

    def on_start(self, _: Any) -> None:
        if not self.is_given and sys.stderr is not None:
            print(_NOTICE, file=sys.stderr, flush=True)
        self.is_given = True

    def on_end(self, _: Any) -> None:
        pass


def warm_up(engine: Engine) -> None:
    points, values = np.array([[0.0, 0.2], [0.6, 1.0], [1.0, 0.4]]), np.array([-1.0, 0.0, 1.0])
    with event.install_listener("numba:compile", _Notice()), engine.working():
        model = engine.model(np.zeros(2, bool), True, prior.first_guess(2))
        model.fit(points, values)
        model.condition(points, values, points[:0])
        acquisition = engine.acquisition([model], Goal(boxes.below(-1.0), np.empty(0)))
        acquisition.climb(points, 0 * points, 0 * points + 1, np.ones(2))
