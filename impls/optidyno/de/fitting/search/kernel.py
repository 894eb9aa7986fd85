"""`rounds.run`, compiled."""

import sys
from typing import Any

from optidyno.de.backends.numba import intrinsics
from optidyno.de.fitting import job
from optidyno.de.fitting.search import answers, descent, restarts, rounds, starts, state, steps
from optidyno.devices.cpu import jit, short_loops


def _evaluate(call: Any, lanes: int) -> None:
    """`call` holds the function's address, and those of its arguments."""
    intrinsics.call_address(call[0], (call[1], lanes, call[2], call[3], call[4], call[5]))


def _load(data: Any, lane: int, row: Any) -> None:
    """Numba compiles a loop much sooner than an assignment to a slice."""
    for n in range(len(data)):
        data[n, lane] = row[n]


short_loops.replace(rounds.evaluate, _evaluate)
short_loops.replace(rounds.load, _load)
run = short_loops.cached(
    rounds.run,
    uses=(answers, descent, restarts, starts, state, steps, job, intrinsics, sys.modules[__name__]),
)
jit.announce("the curve fitter", run)
