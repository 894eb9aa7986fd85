"""Splits a problem into subproblems, called parts, and joins their programs into one circuit.

When a population stalls, its part is split on the input that best sets its errors apart. A half
that its best program gets right is then done. The halves are joined by IF, built from the chosen
gates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from optidyno.boolgp import draws
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.gates import XNOR, XOR, recipe_for_if
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.circuits.words import Bits
from optidyno.boolgp.problems.spec import Table

# These fold away as they are built, so they add no gate from outside the chosen set.
CONSTANTS = (bytes([0, 0, XOR]), bytes([0, 0, XNOR]))

_SHARE_TO_START_AFRESH = 1 / 8
_ERRORS_TO_TRUST_A_SAMPLE = 64

Fixed = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Part:
    """A subproblem: one output, on the cases where some inputs are fixed."""

    output: int
    fixed: Fixed = ()
    """Inputs and their values, in the order of the splits."""
    program: bytes = CONSTANTS[0]
    """The best so far."""
    share_wrong: float = 1.0
    """That program's, on the cases that it met."""
    attempt: int = 0
    """How many populations have stalled on it."""
    state: Literal["open", "solved", "stalled"] = "open"

    def key(self, root: int) -> int:
        key = draws.draw(draws.draw(root, self.output), self.attempt)
        for place, value in self.fixed:
            key = draws.draw(key, 2 * place + value)
        return key

    def cases(self, table: Table) -> Bits:
        """A row for each input, then one of answers."""
        wanted = table.cares[self.output].copy()
        for place, value in self.fixed:
            wanted &= table.inputs[place] == value
        return np.vstack([table.inputs[:, wanted], table.answers[self.output, wanted]])


def netlist_of(program: bytes, inputs: int) -> Netlist:
    builder = Builder(inputs)
    return builder.finish([builder.add_program(program)])


def without_gates(cases: Bits) -> bytes | None:
    """A constant or an input that fits every case."""
    inputs, answers = cases[:-1], cases[-1]
    if answers.all() or not answers.any():
        return CONSTANTS[int(answers.any())]
    matches = np.flatnonzero((inputs == answers).all(axis=1))
    return bytes([matches[0]]) if len(matches) else None


def mistakes(program: bytes, cases: Bits) -> Bits:
    """For each case, whether the program gets it wrong."""
    values = netlist_of(program, len(cases) - 1).run(words.pack(cases[:-1]))
    return np.asarray(words.unpack(values, cases.shape[1])[0] != cases[-1])


def split(part: Part, cases: Bits, is_sample: bool) -> list[Part]:
    """Splits a part in two, and again for as long as one half has no errors."""
    wrong, shed = mistakes(part.program, cases), list[Part]()
    while True:
        place = _best_input(part, cases[:-1], wrong)
        sides = [cases[place] == value for value in (0, 1)]
        halves = [
            Part(part.output, (*part.fixed, (place, value)), part.program, _share(wrong[side]))
            for value, side in enumerate(sides)
        ]
        worse = int(halves[1].share_wrong > halves[0].share_wrong)
        is_clean_cut = sides[1 - worse].any() and not halves[1 - worse].share_wrong
        if shed and not is_clean_cut:
            return [*shed, part]
        is_sure = wrong.sum() >= (_ERRORS_TO_TRUST_A_SAMPLE if is_sample else 1)
        if not (is_clean_cut and is_sure and halves[worse].share_wrong < _SHARE_TO_START_AFRESH):
            return shed + halves
        shed.append(halves[1 - worse])
        part, cases, wrong = halves[worse], cases[:, sides[worse]], wrong[sides[worse]]


def _share(wrong: Bits) -> float:
    return int(wrong.sum()) / max(len(wrong), 1)


def _best_input(part: Part, inputs: Bits, wrong: Bits) -> int:
    """By Gini impurity, among those that vary."""
    total, errors = len(wrong), int(wrong.sum())
    ones, wrong_ones = inputs.sum(1).tolist(), inputs[:, wrong].sum(1).tolist()

    def impurity(place: int) -> tuple[bool, float]:
        size, bad = ones[place], wrong_ones[place]
        halves = (size, bad), (total - size, errors - bad)
        return size in (0, total), sum(b * (n - b) / max(n, 1) for n, b in halves)

    return min((n for n in range(len(inputs)) if n not in dict(part.fixed)), key=impurity)


def join(parts: Sequence[Part], inputs: int, gates: tuple[int, ...]) -> Netlist:
    """The whole circuit, with an IF for each split."""
    builder = Builder(inputs)
    signals = {(part.output, part.fixed): builder.add_program(part.program) for part in parts}
    for depth in range(max(len(part.fixed) for part in parts), 0, -1):
        recipe = recipe_for_if(gates)
        assert recipe is not None
        for output, fixed in [key for key in signals if len(key[1]) == depth and key[1][-1][1]]:
            above, place = fixed[:-1], fixed[-1][0]
            leaves = [place, signals[output, fixed], signals[output, (*above, (place, 0))]]
            signals[output, above] = builder.add_program(recipe, leaves)
    return builder.finish([signals[output, ()] for output in sorted({p.output for p in parts})])
