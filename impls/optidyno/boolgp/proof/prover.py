"""Looks for a case that a netlist gets wrong, by the cheapest means first."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from optidyno.boolgp.backends import BY_NAME
from optidyno.boolgp.backends.job import BoolBackend, Engine
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.proof import exhaustive, sat

_SCREEN_COLUMNS = 2**11
_MOST_INPUTS_FOR_NUMPY = 24  # a few milliseconds, which is less than compiling
_SAT_TURNS = 20


class Finding(NamedTuple):
    """The number of a wrong case, or None if there is none, and how that was found."""

    case: int | None
    method: str


@dataclass(frozen=True)
class Prover:
    """Looks for a case on which a miter gives 1. A miter is 1 wherever a circuit is wrong."""

    backend: BoolBackend
    engine: Engine
    pause: Callable[[], None]
    """Called often. It raises to end the proof."""

    def quickly(self, miter: Netlist, key: int) -> Finding:
        """By random cases, then SAT or a sweep. The answer is the same on every backend."""
        inputs = words.random_words(key, miter.inputs, _SCREEN_COLUMNS)
        if (place := words.first_one(miter.run(inputs)[0])) is not None:
            return Finding(words.case_at(inputs, place), "sample")
        if miter.inputs > _MOST_INPUTS_FOR_NUMPY:
            turns = None if miter.inputs > exhaustive.MOST_INPUTS else _SAT_TURNS
            with suppress(sat.Undecided):  # as parity can be
                return Finding(sat.first_case(miter, self.pause, turns), "sat")
        return self.fully(miter)

    def fully(self, miter: Netlist) -> Finding:
        """On every case, wherever that can be done."""
        if miter.inputs > exhaustive.MOST_INPUTS:
            return Finding(sat.first_case(miter, self.pause), "sat")
        is_small = miter.inputs <= _MOST_INPUTS_FOR_NUMPY
        with (BY_NAME["numpy"] if is_small else self.backend).sweep(miter, self.engine) as sweep:
            return Finding(exhaustive.first_case(sweep, miter.inputs, self.pause), "exhaustive")
