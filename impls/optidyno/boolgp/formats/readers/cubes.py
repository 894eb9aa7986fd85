"""What a PLA's rows mean. Its type names the sets they list: f is on, r off, d don't-care.

Without r, a case that no row lists is off; without f, it is on; with both, it does not matter. As
in Espresso, a don't-care overrides the other sets.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.gates import AND, OR
from optidyno.boolgp.circuits.netlist import Builder
from optidyno.boolgp.formats.readers import rows
from optidyno.boolgp.problems.spec import MOST_TABULATED_INPUTS, Formula, Spec, Table
from optidyno.core.errors import InvalidInput

_ZERO, _ONE, _DASH = b"01-"
MAX_WIDE_CUBES = 2**13
_MOST_COVERED = 2**28  # cases, counted once for each row that covers them
_EXAMPLES = 2**16


class Cover(NamedTuple):
    inputs: NDArray[np.uint8]
    """Characters, with a row for each cube, as `outputs` has."""
    outputs: NDArray[np.uint8]
    lines: NDArray[np.int64]
    names: Sequence[str]


def to_spec(cover: Cover, kind: str, noisy: bool) -> Spec:
    on, off, free = (
        (cover.outputs == symbol) & (letter in kind)
        for symbol, letter in ((_ONE, "f"), (_ZERO, "r"), (_DASH, "d"))
    )
    inputs, outputs = cover.inputs.shape[1], len(cover.names)
    if kind in ("fr", "fdr") and len(on) and not (cover.inputs == _DASH).any():
        cases = cover.inputs == _ONE
        table = rows.merge(cases, on, off, cover.names, "lines", cover.lines, noisy)
        if kind == "fr":
            return Spec(inputs, outputs, table)
        if table.has_contradictions:
            numbers, is_free = Table(cases.T, on.T, off.T).case_numbers, np.zeros_like(free)
            np.logical_or.at(is_free, numbers, free)
            cares = ~is_free[numbers]
            return Spec(inputs, outputs, rows.every_row(cases, on & cares, off & cares))
    if inputs <= MOST_TABULATED_INPUTS:
        return Spec(inputs, outputs, _tabulate(cover, kind, on, off, free))
    if len(on) > MAX_WIDE_CUBES:
        raise InvalidInput(
            f"there are {len(on):,} cubes, and with over {MOST_TABULATED_INPUTS} inputs "
            f"the limit is {MAX_WIDE_CUBES:,}"
        )
    _check_overlaps(cover, on, off)
    formula = _formula(cover, kind, on, off, free)
    return Spec(
        inputs, outputs, formula=formula, examples=_examples(cover, formula) if len(on) else None
    )


def _tabulate(cover: Cover, kind: str, *sets: NDArray[np.bool_]) -> Table:
    inputs, is_dash = cover.inputs.shape[1], cover.inputs == _DASH
    if (covered := int((1 << is_dash.sum(axis=1)).sum())) > _MOST_COVERED:
        raise InvalidInput(
            f"the rows cover {covered:,} cases with repeats, and the limit is {_MOST_COVERED:,}"
        )
    # An axis for each input, the highest first, so that a cube is a slice.
    member = np.zeros((3, len(cover.names), *(2,) * inputs), bool)
    picks: dict[int, Any] = {_ZERO: 0, _ONE: 1, _DASH: slice(None)}
    for cube, belongs in zip(cover.inputs[:, ::-1].tolist(), np.stack(sets, axis=1), strict=True):
        member[(belongs, *(picks[symbol] for symbol in cube))] = True
    on, off, free = member.reshape(3, len(cover.names), -1)
    every_case = words.every_case(inputs)
    if (clashes := np.argwhere(on & off)).size:
        output, case = clashes[0]
        covers = (is_dash | ((cover.inputs == _ONE) == every_case[:, case])).all(axis=1)
        first_on, first_off = (
            cover.lines[(covers & each[:, output]).argmax()] for each in sets[:2]
        )
        raise rows.contradiction("lines", first_on, first_off, cover.names[output])
    cares = ~free & (on | off | ("f" not in kind or "r" not in kind))
    table = Table(every_case, (on if "f" in kind else ~off) & cares, cares)
    return table.take(cares.any(axis=0)) if cares.any() else table


def _check_overlaps(cover: Cover, on: NDArray[np.bool_], off: NDArray[np.bool_]) -> None:
    zeros, ones = (words.pack(cover.inputs == symbol) for symbol in (_ZERO, _ONE))
    packed_on, packed_off = words.pack(on), words.pack(off)
    for cube in np.flatnonzero(on.any(axis=1) & off.any()):
        is_apart = (zeros[cube] & ones | ones[cube] & zeros).any(axis=1)
        for other in np.flatnonzero(~is_apart & (packed_on[cube] & packed_off).any(axis=1)):
            name = cover.names[(on[cube] & off[other]).argmax()]
            raise rows.contradiction("lines", cover.lines[cube], cover.lines[other], name)


def _formula(cover: Cover, kind: str, *sets: NDArray[np.bool_]) -> Formula:
    builder = Builder(cover.inputs.shape[1])
    sums = [[builder.zero] * len(cover.names) for _ in sets]
    for cube, belongs in zip(cover.inputs.tolist(), np.stack(sets, axis=1), strict=True):
        literals = (n if s == _ONE else builder.negate(n) for n, s in enumerate(cube) if s != _DASH)
        product = reduce(lambda a, b: builder.add(AND, a, b), literals, builder.one)
        for which, output in np.argwhere(belongs).tolist():
            sums[which][output] = builder.add(OR, sums[which][output], product)
    answers, cares = [], []
    for on, off, free in zip(*sums, strict=True):
        answers.append(on if "f" in kind else builder.negate(off))
        listed = builder.add(OR, on, off) if "f" in kind and "r" in kind else builder.one
        cares.append(builder.add(AND, listed, builder.negate(free)))
    return Formula(builder.finish(answers + cares))


def _examples(cover: Cover, formula: Formula) -> Table:
    """Cases inside each cube, and as many again with one input changed."""
    inputs, distinct = cover.inputs.shape[1], np.unique(cover.inputs, axis=0)
    cubes = distinct[np.arange(_EXAMPLES) // 2 % len(distinct)].T
    coins = words.unpack(words.random_words(1, inputs, words.columns_for(_EXAMPLES)))
    cases = np.where(cubes == _DASH, coins, cubes == _ONE)
    changed = words.random_words(2, 1, _EXAMPLES // 2)[0] % inputs
    cases[changed, np.arange(1, _EXAMPLES, 2)] ^= True
    return formula.tabulate(words.pack(cases), _EXAMPLES)
