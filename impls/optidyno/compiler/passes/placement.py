"""Gives each table, parameter and buffer its place in memory."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.ir import (
    CALLBACK_SLOT,
    Block,
    Buffer,
    Kind,
    Loop,
    Op,
    Program,
    Table,
    Value,
    walk,
)

_ALIGNMENT = 32  # entries, which a warp reads at once


def place_tables(
    body: Block, first: list[Table], inputs: set[complex]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The reals and the integers. A constant among `inputs` moves there, so the code omits it."""
    values = [step for step in walk(body) if isinstance(step, Value)]
    reals: list[NDArray[Any]] = []
    ints: list[NDArray[Any]] = [np.zeros(CALLBACK_SLOT + 1, np.int64)]
    sizes = {id(reals): 0, id(ints): CALLBACK_SLOT + 1}

    def add(data: NDArray[Any]) -> int:
        parts = reals if data.dtype.kind == "f" else ints
        parts.append(data.ravel())
        sizes[id(parts)] += data.size
        return sizes[id(parts)] - data.size

    for table in dict.fromkeys([*first, *(n.detail for n in values if n.op is Op.TABLE)]):
        if table.source is None or table in first:
            table.offset, table.varies = add(table.data), table in first
    for each in values:
        is_input = each.op is Op.CONST and each.kind is Kind.REAL and each.detail in inputs
        if is_input and math.isfinite(each.detail):
            each.op, each.detail = Op.PARAMETER, add(np.array(each.detail))
    return np.concatenate([*reals, [0.0]], dtype=np.float64), np.concatenate(ints, dtype=np.int64)


def place_device_tables(tables: Iterable[Table]) -> tuple[Table, ...]:
    """Those on a GPU go before the reals or the integers, so the host needs no room for them."""
    placed = tuple(each for each in dict.fromkeys(tables) if each.source is not None)
    starts = {True: 0, False: 0}
    for table in placed:
        is_real = table.data.dtype.kind == "f"
        starts[is_real] -= -(-table.data.size // _ALIGNMENT) * _ALIGNMENT
        table.offset = starts[is_real]
    return placed


def stored_kind(buffer: Buffer) -> Kind:
    return max(buffer.kind, Kind.INT)


def place_buffers(body: Block) -> dict[Kind, int]:
    """Those that are never in use together share memory. Gives the room needed for each kind."""
    spans: dict[Buffer, tuple[int, int]] = {}
    _note_spans(body, spans)
    room, placed = {Kind.INT: 0, Kind.REAL: 0}, list[Buffer]()
    for buffer in sorted(spans, key=lambda each: -each.size):
        (first, last), kind, buffer.offset = spans[buffer], stored_kind(buffer), 0
        rivals = [
            n
            for n in placed
            if stored_kind(n) is kind and spans[n][0] <= last and first <= spans[n][1]
        ]
        for rival in sorted(rivals, key=lambda each: each.offset):
            if rival.offset < buffer.offset + buffer.size:
                buffer.offset = max(buffer.offset, rival.offset + rival.size)
        placed.append(buffer)
        room[kind] = max(room[kind], buffer.offset + buffer.size)
    return room


def _note_spans(body: Block, spans: dict[Buffer, tuple[int, int]]) -> None:
    """The steps of the top level from a buffer's first use to its last."""
    for place, step in enumerate(body):
        for each in walk(step.body) if isinstance(step, Loop) else [step]:
            if isinstance(each, Value) and each.op in (Op.LOAD, Op.STORE):
                spans[each.detail] = spans.get(each.detail, (place, place))[0], place


def with_data_in_buffer(program: Program, size: int) -> tuple[Program, Buffer]:
    """It reads the varying tables, of so many numbers, from a buffer that its caller fills.

    Each lane can then have a problem of its own. The program that is given is spoilt.
    """
    room = dict(program.working_numbers)
    buffer = Buffer(Kind.REAL, size, offset=room[Kind.REAL])
    room[Kind.REAL] += size
    for each in program.values():
        if each.op is Op.TABLE and each.detail.varies:
            each.op, each.detail = (
                Op.LOAD,
                replace(buffer, offset=buffer.offset + each.detail.offset),
            )
    return replace(program, working_numbers=room), buffer
