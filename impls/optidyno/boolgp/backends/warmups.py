"""When `auto` leaves the reference for a Numba kernel. Both give the same results.

The figures are rough seconds on one core. They decide only how long a run takes.
"""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from optidyno.core.run.loop import Loop
from optidyno.devices.cpu.warmup import Warmup

_JIT, _NUMBA = "boolgp/backends/jit/*.py", "boolgp/backends/numba/*.py"
EVOLUTION = Warmup(_JIT, _NUMBA, load=0.3, build=2.0)
"""With the tuned interpreter and the default sampler."""
SWEEP = Warmup(_JIT, _NUMBA, load=0.3, build=1.0, variant="sweep")
ANNEALING = Warmup(_JIT, "boolgp/backends/annealing/numba/*.py", load=0.3, build=3.5)

_SHARE_OF_A_LIMIT = 0.02


def seconds_to_evaluate(nodes: float, cases: int) -> float:
    """On the reference, as are the others."""
    return nodes * (4e-7 + 1e-11 * cases)


def seconds_to_evolve(programs: float, max_nodes: int, cases: int) -> float:
    return programs * (1.5e-5 + seconds_to_evaluate(max_nodes / 6, cases))


def seconds_to_sweep(inputs: int, gates: int) -> float:
    return 1e-11 * gates * 2.0**inputs


def seconds_to_anneal(moves: float, gates: int) -> float:
    return moves * (8e-5 + 8e-6 * gates)


class Changeover:
    """One run's time on the reference. With no `forecast` of that, the kernel is due at once."""

    def __init__(self, warmup: Warmup, loop: Loop, forecast: float = math.inf) -> None:
        self._warmup, self._forecast, self._lost = warmup, forecast, 0.0
        # A time limit leaves compiling out, so time on the reference would cost a worse answer.
        self._most = _SHARE_OF_A_LIMIT * loop.limits.seconds

    def is_due(self, next_step: float = 0.0) -> bool:
        ahead = max(self._forecast - self._lost, next_step)
        return self._lost + ahead >= self._most or self._warmup.is_due(ahead)

    @contextmanager
    def on_reference(self) -> Iterator[None]:
        began = time.thread_time()
        yield
        self._lost += (seconds := time.thread_time() - began)
        self._warmup.lose(seconds)
