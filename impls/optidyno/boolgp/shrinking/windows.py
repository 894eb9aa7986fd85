"""Cuts a large graph into windows, which are annealed apart and then put back.

A window is a few leaves, and gates that are functions of them. It owns those gates that no other
window does, and keeps the function of each that is read from outside, on every case of the leaves.
It may also read the others, its context, so that windows come to share gates. Every signal between
windows has a time, later than those of all it may read, so that no loop can form.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends import jit
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.circuits import words
from optidyno.boolgp.shrinking.graphs import Graph, room_for
from optidyno.boolgp.shrinking.hashing import reference as hashing

_FEWEST_GATES, _MOST_GATES, _MOST_CONTEXT, _MOST_WAITING = 3, 128, 48, 16
_FREE, _TRIED, _ROOT, _HIDDEN = range(4)
"""Claims. A root is read from outside its window, so it will last, and a hidden gate may not."""
_OUTSIDE, _WAITING, _LEAF, _CONTEXT, _OWNED = range(5)
"""States, for the window that is growing."""


class Windows(NamedTuple):
    """A row for each, with its signals numbered as in a batch."""

    fields: NDArray[np.int64]
    gates: NDArray[np.int32]
    outputs: NDArray[np.int32]
    cases: NDArray[np.uint64]
    leaves: NDArray[np.int32]
    """The graph's signals that are its inputs: leaves, and context."""
    roots: NDArray[np.int32]
    """The graph's gates that its outputs stand for."""

    def take(self, rows: NDArray[np.intp]) -> "Windows":
        """Copies of those."""
        arrays: list[Any] = [each[rows] for each in self]
        return Windows(*arrays)


class _Cutting(NamedTuple):
    """The graph's own arrays have a place for each signal."""

    gates: Any
    first_gate: int
    starts: Any
    readers: Any
    """Those of signal s, from `starts[s]` on."""
    uses: Any
    claims: Any
    states: Any
    names: Any
    nearby: Any
    """The signals whose state is not `_OUTSIDE`."""
    values: Any
    """Every case of the leaves, and then a row for each gate that is known."""


@jit.once
def _evaluate(gate: Any, values: Any, first: int, second: int, last: int, row: int) -> None:
    """Plainly, and with no code from the annealer, since this is also its check."""
    for word in range(values.shape[1]):
        x, z = values[first, word] ^ -(gate[0] & 1), values[last, word] ^ -(gate[2] & 1)
        value = x ^ z if gate[3] == b.XOR else (x & z) ^ -(gate[3] & 1)
        if gate[3] >= b.LOOKUP:
            y, value = values[second, word] ^ -(gate[1] & 1), 0
            for case in range(8):
                matches = (x ^ (case >> 2) - 1) & (y ^ (case >> 1 & 1) - 1) & (z ^ (case & 1) - 1)
                value |= matches & -(gate[3] >> case & 1)
        values[row, word] = value


@jit.once_inlined
def _new_leaves(own: _Cutting, signal: int) -> int:
    """How many more the window would have with this gate."""
    first, second, last = (
        own.gates[signal, 0] >> 1,
        own.gates[signal, 1] >> 1,
        own.gates[signal, 2] >> 1,
    )
    count = jit.int64(own.states[first] < _LEAF) + (own.states[second] < _LEAF and second != first)
    count += own.states[last] < _LEAF and last != first and last != second
    return jit.int64(count - (own.states[signal] == _LEAF))


@jit.once
def _take(own: _Cutting, signal: int, count: int, key: Any) -> int:
    """Adds a gate, and notes what could be added next. Returns how many are nearby."""
    for operand in range(4):
        added = own.gates[signal, operand] >> 1 if operand < 3 else signal
        if own.states[added] < _LEAF:
            own.nearby[count] = added
            count += own.states[added] == _OUTSIDE
            own.states[added] = _LEAF
            first, readers = own.starts[added], own.starts[added + 1] - own.starts[added]
            start = jit.below(jit.draw(key, added), readers)
            for place in range(jit.smaller(readers, 64 * _MOST_WAITING)):
                reader = own.readers[first + (start + place) % readers]
                is_wanted = place < _MOST_WAITING and own.claims[reader] < _ROOT
                if own.states[reader] == _OUTSIDE and (is_wanted or not _new_leaves(own, reader)):
                    own.states[reader], own.nearby[count] = _WAITING, reader
                    count += 1
    own.states[signal] = _OWNED if own.claims[signal] < _ROOT else _CONTEXT
    return count


@jit.once
def _grow(own: _Cutting, seed: int, most_leaves: int, key: Any) -> int:
    """Takes the gates that add the fewest leaves, upstream ones first."""
    leaves, count, gates, context, best = 0, 0, 0, 0, seed
    while best >= 0:
        leaves += _new_leaves(own, best)
        count = _take(own, best, count, key)
        gates, context = (
            gates + (own.states[best] == _OWNED),
            context + (own.states[best] == _CONTEXT),
        )
        best, least, luck = -1, 2**30, jit.draw(key, -gates - context)
        for place in range(count - 1, -1, -1):
            signal = own.nearby[place]
            is_owned = own.claims[signal] < _ROOT
            has_room = gates < _MOST_GATES if is_owned else context < _MOST_CONTEXT
            if own.states[signal] <= _LEAF and signal >= own.first_gate and has_room:
                more = _new_leaves(own, signal)
                rank = 2 if own.states[signal] == _WAITING else jit.smaller(own.uses[signal] - 1, 1)
                score = (
                    256 * more
                    + 32 * (rank if is_owned else 4)
                    + jit.below(jit.draw(luck, place), 64)
                )
                if leaves + more <= most_leaves and score < least:
                    best, least = signal, score
                    if more <= 0:
                        break
    return count


@jit.once
def _sort_known(own: _Cutting, count: int) -> int:
    """Leaves only those signals nearby, in the graph's order, and returns how many there are."""
    known = 0
    for signal in own.nearby[:count]:
        if own.states[signal] == _WAITING:
            own.states[signal] = _OUTSIDE
        else:
            place, known = known, known + 1
            while place and own.nearby[place - 1] > signal:
                own.nearby[place], place = own.nearby[place - 1], place - 1
            own.nearby[place] = signal
    return known


@jit.once
def _copy_inputs(own: _Cutting, known: int, most_leaves: int, windows: Windows, row: int) -> None:
    """Simulates the window, so that its context has values, and names its signals."""
    width, leaves, inputs, size = windows.leaves.shape[1], 0, 0, 0
    for place in range(known):
        signal, gate, names = own.nearby[place], own.gates[own.nearby[place]], own.names
        if own.states[signal] == _LEAF:
            names[signal], leaves = leaves, leaves + 1
            if own.first_gate - 2 <= signal < own.first_gate:
                names[signal] = most_leaves + place
                own.values[names[signal]] = own.first_gate - 2 - signal
        else:
            names[signal] = most_leaves + place
            _evaluate(
                gate,
                own.values,
                names[gate[0] >> 1],
                names[gate[1] >> 1],
                names[gate[2] >> 1],
                names[signal],
            )
    for signal in own.nearby[:known]:
        if own.states[signal] == _OWNED:
            own.names[signal], size = width + 2 + size, size + 1
        elif own.first_gate - 2 <= signal < own.first_gate:  # a constant stays one
            own.names[signal] = signal - own.first_gate + width + 2
        elif own.claims[signal] != _HIDDEN:
            for word in range(own.values.shape[1]):
                windows.cases[row, inputs, word] = own.values[own.names[signal], word]
            own.names[signal], windows.leaves[row, inputs], inputs = inputs, signal, inputs + 1
    windows.fields[row, b.INPUTS], windows.fields[row, b.SIZE] = inputs, size


@jit.once
def _copy_gates(own: _Cutting, known: int, is_kept: bool, windows: Windows, row: int) -> None:
    outputs = 0
    for signal in own.nearby[:known]:
        if own.states[signal] == _OWNED:
            name, uses = own.names[signal], own.uses[signal]
            windows.gates[row, name, 3] = own.gates[signal, 3]
            for operand in range(3):
                literal = own.gates[signal, operand]
                windows.gates[row, name, operand] = 2 * own.names[literal >> 1] + (literal & 1)
            for reader in own.readers[own.starts[signal] : own.starts[signal + 1]]:
                uses -= own.states[reader] == _OWNED
            own.claims[signal] = _TRIED if not is_kept else _ROOT if uses else _HIDDEN
            if uses:
                windows.roots[row, outputs], windows.outputs[row, outputs] = signal, 2 * name
                outputs += 1
    windows.fields[row, b.OUTPUTS] = outputs


def _cut(own: _Cutting, seeds: Any, most_leaves: int, windows: Windows, key: int) -> int:
    own, windows, row = jit.reference(own), jit.reference(windows), 0
    for seed in seeds:
        if own.claims[seed] == _FREE and row < len(windows.fields):
            known = _sort_known(own, _grow(own, seed, most_leaves, jit.draw(key, seed)))
            _copy_inputs(own, known, most_leaves, windows, row)
            is_kept = windows.fields[row, b.SIZE] >= _FEWEST_GATES
            _copy_gates(own, known, is_kept, windows, row)
            for signal in own.nearby[:known]:
                own.states[signal] = _OUTSIDE
            row += is_kept
    return row


def _schedule(graph: Graph, first_gate: int, early: Any, late: Any, depth: int) -> None:
    """Each signal's level, and the latest that it could have in a circuit of that depth."""
    for signal in range(first_gate, len(early)):
        for operand in range(3):
            early[signal] = jit.larger(early[signal], early[graph.gates[signal, operand] >> 1] + 1)
    for literal in graph.outputs:
        late[literal >> 1] = jit.larger(depth, early[literal >> 1])
    for signal in range(len(early) - 1, first_gate - 1, -1):
        for operand in range(3):
            source = graph.gates[signal, operand] >> 1
            late[source] = jit.smaller(late[source], late[signal] - 1)


@jit.once
def _simulate(windows: Windows, row: int, values: Any) -> None:
    first_gate = windows.leaves.shape[1] + 2
    for signal in range(first_gate - 2):
        for word in range(values.shape[1]):
            values[signal, word] = windows.cases[row, signal, word]
    for signal in range(first_gate, first_gate + windows.fields[row, b.SIZE]):
        gate = windows.gates[row, signal]
        _evaluate(gate, values, gate[0] >> 1, gate[1] >> 1, gate[2] >> 1, signal)


def _put_back(
    old: Windows, new: Windows, rows: Any, values: Any, gates: Any, end: int, zero: int
) -> int:
    """Appends the new gates, and wires the roots to them. Returns the end, or -1 for a mismatch."""
    old, new, width = jit.reference(old), jit.reference(new), old.leaves.shape[1]
    for row in rows:
        _simulate(old, row, values[0])
        _simulate(new, row, values[1])
        for output in range(old.fields[row, b.OUTPUTS]):
            was, now = old.outputs[row, output], new.outputs[row, output]
            for word in range(values.shape[2]):
                if values[0, was >> 1, word] != values[1, now >> 1, word] ^ -(now & 1):
                    return -1
        size = new.fields[row, b.SIZE]
        for place in range(size + new.fields[row, b.OUTPUTS]):
            home = end + place if place < size else new.roots[row, place - size]
            gates[home, 3] = new.gates[row, width + 2 + place, 3] if place < size else hashing.WIRE
            for operand in range(3):
                if place < size:
                    literal = new.gates[row, width + 2 + place, operand]
                else:
                    literal = new.outputs[row, place - size]
                own = (literal >> 1) - width
                signal = (
                    old.leaves[row, own] if own < 0 else zero + own if own < 2 else end + own - 2
                )
                gates[home, operand] = 2 * signal + (literal & 1)
        end += size
    return end


_cut_kernel, _schedule_kernel, _put_back_kernel = (
    jit.cached(each, uses=(b, hashing)) for each in (_cut, _schedule, _put_back)
)


def cut(graph: Graph, inputs: int, leaves: int, most: int, key: int) -> Windows:
    """At most so many random windows, with at most so many leaves."""
    signals, first_gate = len(graph.gates), inputs + 2
    sources = graph.gates[first_gate:, :3] >> 1
    sources[sources[:, 0] == sources[:, 1], 1] = signals  # a repeat, which sorts to the end
    readers = first_gate + np.argsort(sources, axis=None, kind="stable") // 3
    counts = np.bincount(sources.ravel(), minlength=signals)[:signals]
    uses = counts + np.bincount(graph.outputs >> 1, minlength=signals)
    starts = np.concatenate([[0], np.cumsum(counts)])
    claims, states, names, nearby = np.zeros((4, signals + 1), np.int32)
    rows, width = min((signals - first_gate) // 8 + 4, most), leaves + _MOST_CONTEXT
    cases = words.in_pairs(words.consecutive(leaves, 0, words.columns_for(2**leaves, 2 * b.VECTOR)))
    windows = Windows(
        np.zeros((rows, b.FIELDS), np.int64),
        np.zeros((rows, room_for(width + 2 + _MOST_GATES), 4), np.int32),
        np.zeros((rows, _MOST_GATES), np.int32),
        np.zeros((rows, width, cases.shape[1]), np.uint64),
        np.zeros((rows, width), np.int32),
        np.zeros((rows, _MOST_GATES), np.int32),
    )
    seeds = first_gate + words.shuffled(key, signals - first_gate)
    values = np.pad(cases.view(np.int64), ((0, width + _MOST_GATES), (0, 0)))
    cutting = _Cutting(
        graph.gates, first_gate, starts, readers, uses, claims, states, names, nearby, values
    )
    count = _cut_kernel(cutting, seeds, leaves, windows, key >> 1)
    return windows.take(np.arange(count))


def times(graph: Graph, inputs: int, max_depth: int | None, key: int) -> NDArray[np.int32]:
    """For each signal. With a limit on depth, a random share of its slack goes upstream."""
    early, late = np.zeros(len(graph.gates), np.int32), np.full(len(graph.gates), b.NEVER, np.int32)
    _schedule_kernel(graph, inputs + 2, early, late, max_depth or 0)
    if max_depth is not None:
        early[inputs + 2 :] += (late - early)[inputs + 2 :] * (key % 5) // 4
    return early


def put_back(
    graph: Graph, inputs: int, old: Windows, new: Windows, rows: NDArray[np.intp]
) -> Graph:
    """The graph with the new windows of those rows, each first checked on every case. Hash it."""
    values = np.zeros((2, old.gates.shape[1], old.cases.shape[2]), np.int64)
    values[:, old.leaves.shape[1] + 1] = -1
    gates = np.pad(graph.gates, ((0, int(new.fields[rows, b.SIZE].sum())), (0, 0)))
    if _put_back_kernel(old, new, rows, values, gates, len(graph.gates), inputs) < 0:
        raise RuntimeError("optidyno has a fault: annealing changed a window's function")
    return Graph(gates, graph.outputs)
