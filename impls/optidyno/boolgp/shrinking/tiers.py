"""Anneals and hashes on the reference, with no compiler loaded, until the kernels are due."""

import math
from contextlib import ExitStack
from types import ModuleType

from optidyno.boolgp.backends import BY_NAME, warmups
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.backends.job import BoolBackend, Engine
from optidyno.boolgp.shrinking.hashing import reference
from optidyno.core.run.loop import Loop
from optidyno.devices.cpu.threads import usable_threads

_FEW_SIGNALS = 256  # on which a pass in Python takes far less time than a step of annealing


class Tiers:
    """Kernels compile as they are first needed, and the clock sets that time aside.

    `forecast` is the seconds that the search would take on the reference. If it is infinite, the
    backend does all the work.
    """

    def __init__(
        self, backend: BoolBackend, engine: Engine, loop: Loop, forecast: float, stack: ExitStack
    ) -> None:
        self._backend, self._engine, self._clock, self._stack = backend, engine, loop.clock, stack
        self._changeover = warmups.Changeover(warmups.ANNEALING, loop, forecast)
        self._few_signals = _FEW_SIGNALS if forecast < math.inf else -1
        self._is_changed_over = self._has_compiler = False
        if self._changeover.is_due():
            self._change_over()
        else:
            self._start(BY_NAME["numpy"])

    def capacity(self, signals: int, words: int) -> int:
        """How many chains the backend runs at once, whether or not it has taken over yet."""
        if self._is_changed_over:
            return self._annealer.capacity(signals, words)
        return self._engine.threads or usable_threads()

    def anneal(self, batch: b.Batch) -> None:
        if not self._is_changed_over:
            moves, gates = batch.fields[:, b.MOVES].sum(), batch.fields[:, b.SIZE].max()
            if not self._changeover.is_due(warmups.seconds_to_anneal(int(moves), int(gates))):
                with self._changeover.on_reference():
                    return self._annealer.anneal(batch)
            self._change_over()
        return self._annealer.anneal(batch)

    def hashing(self, signals: int) -> ModuleType:
        """The passes for graphs with that many in all."""
        if signals <= self._few_signals or not self._has_compiler:
            return reference
        from optidyno.boolgp.shrinking.hashing import compiled

        return compiled

    def load_compiler(self) -> None:
        """Before any kernel is used."""
        if not self._has_compiler:
            with self._clock.timing("compile"):
                from optidyno.devices.cpu import jit
            self._stack.enter_context(jit.timing(self._set_aside))
            self._has_compiler = True

    def _change_over(self) -> None:
        self._start(self._backend)
        self.load_compiler()
        self._is_changed_over = True

    def _start(self, backend: BoolBackend) -> None:
        with self._clock.timing("compile"):
            annealer = backend.annealer(self._engine, self._set_aside)
            self._annealer, self.name = self._stack.enter_context(annealer), backend.name

    def _set_aside(self, seconds: float) -> None:
        self._clock.set_aside["compile"] += seconds
