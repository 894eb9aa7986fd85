"""Programs: trees of gates, as bytes in reverse Polish order. Nothing here recurses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.circuits.gates import ARITY, CODES, FUNCTIONS, MAX_INPUTS, NAMES
from optidyno.core.errors import InvalidInput

_RISE = np.array([1 - arity for arity in ARITY], np.int8)


def parse(program: str | bytes, inputs: Sequence[str]) -> bytes:
    """Checked bytes, from bytes or from words such as "a0 d1 and"."""
    if isinstance(program, str):
        codes = {name: place for place, name in enumerate(inputs)}
        found = [codes.get(word, CODES.get(word.lower())) for word in program.split()]
        if None in found:
            word = program.split()[found.index(None)]
            raise InvalidInput(f"{word!r} in a program is neither an input nor a gate")
        program = bytes(code for code in found if code is not None)
    elif not isinstance(program, bytes):
        raise InvalidInput(f"a program is a string or bytes, not {program!r:.80}")
    nodes, stack = np.frombuffer(program, np.uint8), heights(program)
    if (unknown := (len(inputs) <= nodes) & (nodes < MAX_INPUTS)).any():
        raise InvalidInput(f"a program uses input {nodes[unknown][0]}, of only {len(inputs)}")
    if (stack < 1).any():
        place = int((stack < 1).argmax())
        raise InvalidInput(f"{NAMES[program[place]]}, node {place} of a program, lacks an operand")
    if not program or stack[-1] != 1:
        raise InvalidInput(f"a program must leave one value, not {stack[-1] if program else 0}")
    return program


def run(program: bytes, inputs: Sequence[Any]) -> Any:
    """Its value, bit by bit, for inputs that are integers or arrays of words."""
    stack: list[Any] = []
    for code in program:
        if arity := ARITY[code]:
            stack[-arity:] = [FUNCTIONS[code](*stack[-arity:])]
        else:
            stack.append(inputs[code])
    return stack[-1]


def heights(program: bytes) -> NDArray[np.int64]:
    """How many values are on the stack after each node."""
    return _RISE[np.frombuffer(program, np.uint8)].cumsum(dtype=np.int64)


def depths(program: bytes) -> list[int]:
    """How many gates are above each node."""
    found, pending = [], [0]
    for code in reversed(program):
        found.append(pending.pop())
        pending += [found[-1] + 1] * ARITY[code]
    return found[::-1]


def to_rows(programs: Sequence[bytes], pitch: int) -> tuple[NDArray[np.uint8], NDArray[np.uint32]]:
    """One program to a row, and their lengths: how the backends hold them."""
    padded = bytearray().join(program.ljust(pitch, b"\0") for program in programs)
    lengths = np.array([len(program) for program in programs], np.uint32)
    return np.frombuffer(padded, np.uint8).reshape(len(programs), pitch), lengths


def depth_rows(rows: NDArray[np.uint8], lengths: NDArray[np.uint32]) -> NDArray[np.int16]:
    """`depths` for every row at once, with zeros after each program."""
    found, members = np.zeros(rows.shape, np.int16), np.arange(len(rows))
    is_inside = np.arange(rows.shape[1]) < lengths[:, None]
    tallest = int(_RISE[rows].cumsum(1, dtype=np.int32).max(where=is_inside, initial=1))
    pending, tops = np.zeros((len(rows), tallest + 3), np.int16), np.zeros(len(rows), np.intp)
    for place in reversed(range(int(lengths.max()))):
        active = members[place < lengths]
        top = tops[active]
        depth = found[active, place] = pending[active, top]
        for sibling in range(3):
            pending[active, top + sibling] = np.minimum(depth + 1, 2**14)
        tops[active] -= _RISE[rows[active, place]]
    return found


def from_rows(rows: NDArray[np.uint8], lengths: NDArray[np.uint32]) -> list[bytes]:
    return [row[:length].tobytes() for row, length in zip(rows, lengths.tolist(), strict=True)]
