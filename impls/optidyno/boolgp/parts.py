"""A problem in parts, each for one population: an output, on the cases where some inputs are fixed.

When a population stalls, its part is split on the input that best sets its errors apart. A half
without errors is then done. The halves are joined by IF, built from the chosen gates.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from optidyno.boolgp import draws, words
from optidyno.boolgp.gates import XNOR, XOR, recipe_for_if
from optidyno.boolgp.netlist import Builder, Netlist
from optidyno.boolgp.spec import Table
from optidyno.boolgp.words import Bits

# These fold away as they are built, so they add no gate from outside the chosen set.
CONSTANTS = (bytes([0, 0, XOR]), bytes([0, 0, XNOR]))

Fixed = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Part:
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


def split(part: Part, cases: Bits) -> list[Part]:
    inputs, total = cases[:-1], cases.shape[1]
    values = netlist_of(part.program, len(inputs)).run(words.pack(inputs))
    wrong = words.unpack(values, total)[0] != cases[-1]
    errors, ones, wrong_ones = int(wrong.sum()), inputs.sum(1), inputs[:, wrong].sum(1)

    def halves(place: int) -> list[tuple[int, int]]:
        size, bad = int(ones[place]), int(wrong_ones[place])
        return [(total - size, errors - bad), (size, bad)]

    def impurity(place: int) -> float:
        return sum(bad * (size - bad) / size for size, bad in halves(place))

    place = min((place for place in range(len(inputs)) if 0 < ones[place] < total), key=impurity)
    return [
        Part(
            part.output,
            (*part.fixed, (place, value)),
            part.program,
            bad / size,
            state="open" if bad else "solved",
        )
        for value, (size, bad) in enumerate(halves(place))
    ]


def join(parts: Sequence[Part], inputs: int, gates: tuple[int, ...]) -> Netlist:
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
