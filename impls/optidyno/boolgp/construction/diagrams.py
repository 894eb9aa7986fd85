"""Decision diagrams as circuits: a choice at each node, or in Davio's form an AND and an XOR."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.circuits.gates import AND, IF, OR, XOR
from optidyno.boolgp.circuits.netlist import Builder
from optidyno.boolgp.circuits.words import Bits

_MOST_MATCHES = 256


class Dense(NamedTuple):
    """A row for each output, and a column for every case. Bit i of its number is variable i."""

    ones: Bits
    cares: Bits

    @staticmethod
    def of(numbers: NDArray[np.int64], variables: int, answers: Bits, cares: Bits) -> "Dense":
        """From the cases with those numbers. No others matter."""
        dense = Dense(*np.zeros((2, len(answers), 2**variables), bool))
        for output, matter in enumerate(cares):
            dense.ones[output, numbers[matter]] = answers[output, matter]
            dense.cares[output, numbers[matter]] = True
        return dense

    @property
    def variables(self) -> int:
        return int(self.ones.shape[1]).bit_length() - 1


def integers(rows: Bits) -> list[int]:
    return [int.from_bytes(each.tobytes(), "little") for each in np.packbits(rows, 1, "little")]


def reordered(rows: Bits, order: Sequence[int]) -> Bits:
    """The first variable of the order becomes the highest bit of a case's number."""
    axes = [0, *(len(order) - variable for variable in order)]
    return rows.reshape(len(rows), *[2] * len(order)).transpose(axes).reshape(len(rows), -1)


def build(
    builder: Builder,
    signals: Sequence[int],
    dense: Dense,
    order: Sequence[int],
    pause: Callable[[], None],
    flips: int | None = None,
) -> list[int]:
    """A signal for each output. The order starts at the root.

    With `flips`, it takes Davio's form, in which the variables of that mask are inverted.
    """
    made: list[dict[int, int]] = [{} for _ in range(len(order) + 1)]

    def node(level: int, ones: int, cares: int) -> tuple[int, int]:
        """A signal, and its whole table."""
        every = (1 << (1 << len(order) - level)) - 1
        if ones in (0, cares):
            return (builder.one, every) if ones else (builder.zero, 0)
        near = [ones, ones ^ every] if cares == every else list(made[level])[-_MOST_MATCHES:]
        for table in near:
            if table in made[level] and table & cares in (ones, ones ^ cares):
                signal = made[level][table]
                return (
                    (signal, table)
                    if table & cares == ones
                    else (builder.negate(signal), table ^ every)
                )
        pause()
        signal, table = split(level, ones, cares)
        made[level][table] = signal
        return signal, table

    def split(level: int, ones: int, cares: int) -> tuple[int, int]:
        half, variable = 1 << len(order) - level - 1, signals[order[level]]
        low, low_cares = ones & (1 << half) - 1, cares & (1 << half) - 1
        high, high_cares = ones >> half, cares >> half
        if not (low ^ high) & low_cares & high_cares:
            signal, table = node(level + 1, low | high, low_cares | high_cares)
            return signal, table << half | table
        if flips is not None:
            if is_flipped := flips >> order[level] & 1:
                variable, low, high, low_cares, high_cares = (
                    builder.negate(variable),
                    high,
                    low,
                    high_cares,
                    low_cares,
                )
            base, table = node(level + 1, low, low_cares)
            change, other = node(level + 1, (high ^ table) & high_cares, high_cares)
            low, high = (table ^ other, table) if is_flipped else (table, table ^ other)
            return builder.add(XOR, base, builder.add(AND, variable, change)), high << half | low
        (otherwise, low), (then, high) = (
            node(level + 1, low, low_cares),
            node(level + 1, high, high_cares),
        )
        if not low & ~high:
            signal = builder.add(OR, otherwise, builder.add(AND, variable, then))
        elif not high & ~low:
            signal = builder.add(OR, then, builder.add(AND, builder.negate(variable), otherwise))
        else:
            signal = builder.add(IF, variable, then, otherwise)
        return signal, high << half | low

    tables = (integers(reordered(rows, order)) for rows in dense)
    return [node(0, ones, cares)[0] for ones, cares in zip(*tables, strict=True)]
