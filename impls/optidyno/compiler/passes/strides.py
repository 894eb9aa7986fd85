"""Lets neighbouring lanes of a split loop read neighbouring numbers.

Where the lanes would go down a column of a table, they read a transposed copy instead.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import Kind, Loop, Op, Program, Table, Value
from optidyno.compiler.passes.dependence import Terms, accesses, place_of, span
from optidyno.devices.cpu.memory import aligned_zeros

_MOST_COPIED = 2**27  # numbers in one table
_LINE = 16  # numbers; columns an odd number of these apart do not compete for a cache's sets


@dataclass(frozen=True)
class Layout:
    reals: NDArray[np.float64]
    ints: NDArray[np.int64]
    """The program's, and after them the copies, which start on a cache line."""
    places: dict[Value, Terms]
    """Of each access at which the loop's counter has a weight of 1, and nothing else varies. A
    table's place includes its offset."""


def gathers(loop: Loop, varying: set[Value]) -> set[Value]:
    """The accesses at which the lanes' places would not be side by side."""
    return {
        each
        for each in _indexed(loop, varying)
        if not (stride := _stride(each, loop, varying))
        or (stride > 1 and not _row_and_column(each, stride))
    }


def layout_for(program: Program, loops: Iterable[tuple[Loop, set[Value]]]) -> Layout:
    """For loops whose passes go to lanes, each with the values that vary in it."""
    data: dict[Kind, list[NDArray[Any]]] = {Kind.REAL: [program.reals], Kind.INT: [program.ints]}
    copies: dict[tuple[Table, int], tuple[int, int]] = {}
    places = {}
    for loop, varying in loops:
        for each in _indexed(loop, varying):
            if (stride := _stride(each, loop, varying)) == 1:
                place, offset = place_of(each), each.detail.offset if each.op is Op.TABLE else 0
            elif stride and (found := _row_and_column(each, stride)):
                if (key := (each.detail, stride)) not in copies:
                    copies[key] = _append_transposed(data[each.kind], *key)
                (offset, height), (row, column) = copies[key], found
                place = {n: row.get(n, 0) + height * column.get(n, 0) for n in row | column}
            else:
                continue
            places[each] = place | {None: place.get(None, 0) + offset}
    reals, ints = (aligned_zeros(sum(map(len, n)), n[0].dtype) for n in data.values())
    for parts, whole in zip(data.values(), (reals, ints), strict=True):
        np.concatenate(parts, out=whole)
    return Layout(reals, ints, places)


def _indexed(loop: Loop, varying: set[Value]) -> list[Value]:
    found = accesses(loop.body, Op.GENE, Op.TABLE, Op.LOAD, Op.STORE)
    return [each for each in found if each.args[0] in varying]


def _stride(access: Value, loop: Loop, varying: set[Value]) -> int:
    """From one lane's place to the next one's, or 0 if that is not a positive constant."""
    terms = place_of(access)
    stride = terms.pop(loop.counter, 0)
    return max(stride, 0) if varying.isdisjoint(terms) else 0


def _row_and_column(access: Value, width: int) -> tuple[Terms, Terms] | None:
    """Of an access to a table that can be copied, seen as a matrix that wide."""
    table = access.detail
    if access.op is not Op.TABLE or table.varies or table.source is not None:
        return None
    terms = place_of(access)
    constant = terms.pop(None, 0)
    row: Terms = {term: n // width for term, n in terms.items() if n % width == 0}
    column: Terms = {term: n for term, n in terms.items() if n % width}
    low, high = span(column)
    if high - low >= width or not width * _LINE <= table.data.size <= _MOST_COPIED:
        return None
    row[None] = (constant + int(low)) // width
    column[None] = constant - width * row[None]
    return (row, column) if column[None] + high < width else None


def _append_transposed(data: list[NDArray[Any]], table: Table, width: int) -> tuple[int, int]:
    """Gives the copy's offset, and the distance between its columns."""
    rows, spare = divmod(table.data.size, width)
    source, offset = data[0][table.offset :], sum(map(len, data))
    height = (rows // _LINE + 1 | 1) * _LINE
    copy = np.zeros((width, height), source.dtype)
    copy[:, :rows] = source[: rows * width].reshape(rows, width).T
    copy[:spare, rows] = source[rows * width :][:spare]
    data += [np.zeros(-offset % _LINE, source.dtype), copy.ravel()]
    return offset + -offset % _LINE, height
