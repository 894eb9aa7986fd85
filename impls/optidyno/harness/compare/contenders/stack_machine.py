"""The interpreter that one would write in Numba: a stack of rows of 64-bit words."""

from functools import cache
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender

_GATES = ("and", "or", "nand", "nor")


def _run(program: Any, columns: Any, stack: Any) -> None:
    top = 0
    for code in program:
        if code >= 4:
            row, leaf = stack[top], columns[code - 4]
            for word in range(len(row)):
                row[word] = leaf[word]
            top += 1
            continue
        top -= 1
        left, right, flip = stack[top - 1], stack[top], -(code >= 2)
        if code % 2:
            for word in range(len(left)):
                left[word] = (left[word] | right[word]) ^ flip
        else:
            for word in range(len(left)):
                left[word] = (left[word] & right[word]) ^ flip


@cache
def _compiled() -> Any:
    import numba

    return numba.njit(_run)


@contender("boolgp.evaluate", "numba stack machine", needs=("numba",), is_slow=True)
def evaluate(programs: Any, inputs: Any, cases: Any, answers: Any, repeats: int) -> Any:
    codes = {word: code for code, word in enumerate((*_GATES, *inputs))}
    parsed = [np.array([codes[word] for word in each.split()]) for each in programs]
    rows = np.ascontiguousarray(np.packbits([answers, *cases.T], axis=1)).view(np.int64)
    stack = np.empty((max(map(len, parsed)), rows.shape[1]), np.int64)
    outputs, run, columns = np.empty((len(parsed), rows.shape[1]), np.int64), _compiled(), rows[1:]
    for _ in range(repeats):
        for output, program in zip(outputs, parsed, strict=True):
            run(program, columns, stack)
            output[:] = stack[0]
        errors = np.bitwise_count((outputs ^ rows[0]).view(np.uint64)).sum(axis=1)
    return errors
