"""The CPU's interpreters.

The two published ones walk a program once for each word of cases. The tuned one first turns it
into steps, one for each gate, that name their operands' rows. Leaves then cost nothing, and every
gate but IF is one formula under masks, so no branch depends on the program.
"""

from typing import Any

import numpy as np

from optidyno.boolgp.backends import jit
from optidyno.boolgp.backends.numba import vectors
from optidyno.boolgp.backends.numba.state import ARITY, CODE, FIRST, HOME, LAST, MIDDLE
from optidyno.boolgp.circuits.gates import AND, FUNCTIONS, IF, NAND, NOR, NOT, OR, XNOR, XOR
from optidyno.boolgp.circuits.words import ONES

NARROW, MEDIUM, WIDE = 8, 64, 128
"""The columns that a tile may have."""

_U: Any = np.uint64  # an unsigned index is not checked for being negative


def _masks() -> Any:
    """For each gate, the three of `symmetric_gate`. `and_or_gate` needs only the last and first."""
    table = np.zeros((256, 4), np.uint32)
    for code in range(AND, IF):
        function = FUNCTIONS[NAND if code == NOT else code]  # NOT reads its operand twice
        neither, one, both = (function(a, b) & ONES for a, b in ((0, 0), (0, ONES), (ONES, ONES)))
        table[code, :3] = one, neither ^ both, neither ^ one
    return table


_MASKS = _masks()


@jit.once_inlined
def decode(
    program: Any, length: int, first_slot: int, steps: Any, stack: Any, is_extended: bool
) -> tuple[Any, Any]:
    """Returns the number of steps, and the row that will hold the program's value."""
    top = count = home = _U(0)
    for place in range(length):
        code = _U(program[_U(place)])
        arity = _U(ARITY[code])
        top -= arity
        # A leaf writes a step too, which the next node overwrites.
        steps[count, FIRST], steps[count, LAST], steps[count, CODE] = stack[top], home, code
        if is_extended:
            steps[count, MIDDLE] = stack[top + _U(1)]
        is_gate = _U(code >= AND)
        home = code ^ ((code ^ (_U(first_slot) + top)) & -is_gate)
        stack[top] = steps[count, HOME] = home
        top, count = top + _U(1), count + is_gate
    return np.int64(count), np.int64(home)


def _executor(columns: int) -> Any:
    @jit.once
    def execute(tile: Any, steps: Any, count: int, is_extended: bool) -> None:
        for place in range(count):
            step = steps[_U(place)]
            a, b, home, mask = step[FIRST], step[LAST], step[HOME], _MASKS[step[CODE]]
            if not is_extended:
                vectors.and_or_gate(tile, columns, home, (a, b, mask[2], mask[0]))
            elif step[CODE] == IF:
                vectors.if_gate(tile, columns, home, (a, step[MIDDLE], b))
            else:
                vectors.symmetric_gate(tile, columns, home, (a, b, mask[0], mask[1], mask[2]))

    return execute


_execute_narrow, _execute_medium, _execute_wide = map(_executor, (NARROW, MEDIUM, WIDE))


@jit.once_inlined
def execute(tile: Any, steps: Any, count: int, is_extended: bool) -> None:
    """`is_extended` says that there may be gates beyond AND, OR, NAND and NOR."""
    if tile.shape[1] == WIDE:
        _execute_wide(tile, steps, count, is_extended)
    elif tile.shape[1] == MEDIUM:
        _execute_medium(tile, steps, count, is_extended)
    else:
        _execute_narrow(tile, steps, count, is_extended)


@jit.once_inlined
def word_of(row: Any, pair: int) -> Any:
    """Two columns as 64 bits."""
    return _U(row[_U(2 * pair)]) | _U(row[_U(2 * pair + 1)]) << _U(32)


@jit.once
def branching(program: Any, length: int, inputs: Any, stack: Any) -> Any:
    """Branches on each opcode."""
    top, one = _U(0), _U(1)
    for place in range(length):
        code = program[_U(place)]
        if code < AND:
            top += one
            stack[top] = inputs[code]
        elif code == NOT:
            stack[top] = ~stack[top]
        elif code == IF:
            top -= _U(2)
            stack[top] = (stack[top] & stack[top + one]) | (~stack[top] & stack[top + _U(2)])
        else:
            top -= one
            a, b = stack[top], stack[top + one]
            if code == AND:
                stack[top] = a & b
            elif code == OR:
                stack[top] = a | b
            elif code == NAND:
                stack[top] = ~(a & b)
            elif code == NOR:
                stack[top] = ~(a | b)
            else:
                stack[top] = a ^ b if code == XOR else ~(a ^ b)
    return stack[1]


@jit.once
def branchless(program: Any, length: int, results: Any, stack: Any, is_extended: bool) -> Any:
    """`results` starts with the inputs, so one look-up selects a leaf or a gate."""
    top = _U(2)
    for place in range(length):
        a, b = stack[top - _U(1)], stack[top]
        results[AND], results[OR], results[NAND], results[NOR] = a & b, a | b, ~(a & b), ~(a | b)
        if is_extended:
            condition = stack[top - _U(2)]
            results[XOR], results[XNOR], results[NOT] = a ^ b, ~(a ^ b), ~b
            results[IF] = (condition & a) | (~condition & b)
        code = program[_U(place)]
        top += _U(1) - _U(ARITY[code])
        stack[top] = results[code]
    return stack[3]
