"""Rows of examples to a table. The order of the rows makes no difference."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.problems.spec import Table
from optidyno.core.errors import InvalidInput

MAX_ROWS = 2**20
_IF_NOISY = (
    "; to learn a rule from noisy samples, give --holdout 0.2, "
    "or in Python read them with noisy=True"
)


def check_count(rows: int) -> None:
    if not 1 <= rows <= MAX_ROWS:
        raise InvalidInput(
            f"there are {rows:,} rows of cases, and there must be from 1 to {MAX_ROWS:,}"
        )


def contradiction(unit: str, on: int, off: int, output: str, remedy: str = "") -> InvalidInput:
    return InvalidInput(
        f"{unit} {min(on, off)} and {max(on, off)} contradict each other: for the same inputs, "
        f"one sets {output!r} to 1 and the other to 0{remedy}"
    )


def merge(
    inputs: NDArray[np.bool_],
    on: NDArray[np.bool_],
    off: NDArray[np.bool_],
    outputs: Sequence[str],
    unit: str,
    numbers: NDArray[np.int64],
    noisy: bool,
) -> Table:
    """Repeats merge, unless some contradict each other and `noisy` allows that: then all are kept.

    The arrays have a row for each example. `unit` and `numbers` say what to call them.
    """
    check_count(len(inputs))
    highest_first = np.ascontiguousarray(np.packbits(inputs[:, ::-1], axis=1))
    order = np.lexsort(highest_first.T[::-1])
    ordered = highest_first[order]
    starts = np.flatnonzero(np.r_[True, (ordered[1:] != ordered[:-1]).any(axis=1)])
    is_on, is_off = (np.logical_or.reduceat(each[order], starts) for each in (on, off))
    if (clashes := np.argwhere(is_on & is_off)).size:
        if noisy:
            return every_row(inputs, on, off)
        case, output = clashes[0]
        same = order[starts[case] :]
        first_on, first_off = (numbers[same[each[same, output].argmax()]] for each in (on, off))
        raise contradiction(unit, first_on, first_off, outputs[output], _IF_NOISY)
    return Table(
        *(np.ascontiguousarray(each.T) for each in (inputs[order[starts]], is_on, is_on | is_off))
    )


def every_row(inputs: NDArray[np.bool_], on: NDArray[np.bool_], off: NDArray[np.bool_]) -> Table:
    """A table that keeps repeats, so that each sample has a vote."""
    order = np.lexsort(np.packbits(np.hstack([inputs[:, ::-1], on, off]), axis=1).T[::-1])
    return Table(*(np.ascontiguousarray(each[order].T) for each in (inputs, on, on | off)))
