"""Looks for a case that a netlist gets wrong, by the cheapest means first."""

from collections.abc import Callable
from dataclasses import dataclass

from optidyno.boolgp import words
from optidyno.boolgp.backends import BY_NAME
from optidyno.boolgp.job import BoolBackend, Engine
from optidyno.boolgp.netlist import Netlist
from optidyno.boolgp.proof import exhaustive, sat

_SCREEN_COLUMNS = 2**11
_MOST_INPUTS_FOR_NUMPY = 24  # a few milliseconds, which is less than compiling
_SAT_TURNS = 20


@dataclass(frozen=True)
class Prover:
    """Each method takes a miter, and returns the number of a wrong case, or None with proof."""

    backend: BoolBackend
    engine: Engine
    pause: Callable[[], None]
    """Called often. It raises to end the proof."""

    def quickly(self, miter: Netlist, key: int) -> int | None:
        """The same answer on every backend."""
        inputs = words.random_words(key, miter.inputs, _SCREEN_COLUMNS)
        if (place := words.first_one(miter.run(inputs)[0])) is not None:
            return words.case_at(inputs, place)
        if miter.inputs > exhaustive.MOST_INPUTS:
            return sat.first_case(miter, self.pause)
        if miter.inputs > _MOST_INPUTS_FOR_NUMPY:
            try:
                return sat.first_case(miter, self.pause, _SAT_TURNS)
            except sat.Undecided:  # as parity can be
                pass
        return self.exhaustively(miter)

    def exhaustively(self, miter: Netlist) -> int | None:
        is_small = miter.inputs <= _MOST_INPUTS_FOR_NUMPY
        with (BY_NAME["numpy"] if is_small else self.backend).sweep(miter, self.engine) as sweep:
            return exhaustive.first_case(sweep, miter.inputs, self.pause)
