"""`reference.py`, compiled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends import jit
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.shrinking.graphs import Graph, Graphs
from optidyno.boolgp.shrinking.hashing import reference
from optidyno.boolgp.shrinking.hashing.reference import LOOP, WIRE

_UNSEEN, _OPEN = -1, -2


@jit.once
def _intern(new: Any, table: Any, first: int, second: int, last: int, code: int) -> int:
    """The literal of that gate, which is added if it is new. `table[0]` counts the signals."""
    place = 1 + jit.below(jit.draw((first << 32) + last, (second << 10) + code), len(table) - 1)
    while table[place]:
        signal = table[place]
        if (new[signal, 0], new[signal, 1], new[signal, 2], new[signal, 3]) == (
            first,
            second,
            last,
            code,
        ):
            return jit.int64(2 * signal)
        place = place % (len(table) - 1) + 1
    signal = table[0]
    table[place] = signal
    new[signal, 0], new[signal, 1], new[signal, 2], new[signal, 3] = first, second, last, code
    table[0] += 1
    return jit.int64(2 * signal)


@jit.once
def _add(new: Any, table: Any, gate: Any, is_free: bool, splits: bool) -> int:
    first, second, last, code = gate
    if code == WIRE:
        return jit.int64(first)
    if code >= b.LOOKUP or not is_free:
        return _intern(new, table, first, second, last, code)
    sign, low, high = code & 1, jit.smaller(first, last), jit.larger(first, last)
    if code == b.XOR:
        sign, low, high, code = (low ^ high) & 1, low & ~1, high & ~1, b.XOR
        if splits:
            turn = (first ^ last) & 1
            both = _intern(new, table, low, low, high ^ turn, b.AND)
            neither = _intern(new, table, low ^ 1, low ^ 1, high ^ turn ^ 1, b.AND)
            low, high = jit.smaller(both, neither) ^ 1, jit.larger(both, neither) ^ 1
            code, sign = b.AND, 0
    return _intern(new, table, low, low, high, code & b.XOR) ^ jit.int64(sign)


def _hash(
    old: Any, outputs: Any, new: Any, work: Any, inputs: int, is_free: bool, splits: bool
) -> int:
    """Returns how many signals `new` has, or -1 if there is a loop."""
    names, stack, table = work[: len(old)], work[len(old) : 2 * len(old)], work[2 * len(old) :]
    for signal in range(len(old)):
        names[signal] = 2 * signal if signal < inputs + 2 else _UNSEEN
    table[0] = inputs + 2
    for output in range(len(outputs)):
        stack[0] = outputs[output] >> 1
        height = jit.int64(names[stack[0]] < 0)
        while height:
            signal, waiting = stack[height - 1], -1
            for operand in range(3):
                waiting = (
                    old[signal, operand] >> 1 if names[old[signal, operand] >> 1] < 0 else waiting
                )
            if waiting < 0:
                first = names[old[signal, 0] >> 1] ^ (old[signal, 0] & 1)
                second = names[old[signal, 1] >> 1] ^ (old[signal, 1] & 1)
                last = names[old[signal, 2] >> 1] ^ (old[signal, 2] & 1)
                names[signal] = _add(
                    new, table, (first, second, last, old[signal, 3]), is_free, splits
                )
                height -= 1
            elif names[waiting] == _OPEN:
                return -1
            else:
                names[signal], stack[height] = _OPEN, waiting
                height += 1
        outputs[output] = names[outputs[output] >> 1] ^ (outputs[output] & 1)
    return jit.int64(table[0])


def _count(graphs: Graphs, inputs: int, levels: Any, counts: Any) -> None:
    for member in range(len(counts)):
        gates = graphs.gates[member]
        for signal in range(inputs + 2, graphs.ends[member]):
            first, second = levels[gates[signal, 0] >> 1], levels[gates[signal, 1] >> 1]
            last = levels[gates[signal, 2] >> 1]
            levels[signal] = 1 + jit.larger(jit.larger(first, second), last)
            counts[member, jit.int64(gates[signal, 3] == b.XOR)] += 1
        for literal in graphs.outputs[member]:
            counts[member, 2] = jit.larger(counts[member, 2], levels[literal >> 1])


_hash_kernel, _count_kernel = (jit.cached(each, uses=(b, reference)) for each in (_hash, _count))


def hashed(graph: Graph, inputs: int, free_inverters: bool, splits_xors: bool = False) -> Graph:
    size = len(graph.gates) * (3 if splits_xors else 1)
    new, work = np.zeros((size, 4), np.int32), np.zeros(2 * len(graph.gates) + 3 * size, np.int32)
    outputs = graph.outputs.copy()
    if (
        end := _hash_kernel(graph.gates, outputs, new, work, inputs, free_inverters, splits_xors)
    ) < 0:
        raise RuntimeError(LOOP)
    return Graph(new[:end], outputs)


def counts(graphs: Graphs, inputs: int) -> NDArray[np.int64]:
    found = np.zeros((len(graphs.ends), 3), np.int64)
    _count_kernel(graphs, inputs, np.zeros(graphs.gates.shape[1], np.int32), found)
    return found
