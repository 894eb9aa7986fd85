"""Where a gate must be 0 and 1, and the literals that meet such a goal.

A goal is two of the spare rows, by number. Each has a list of the literals that cover it.
"""

from typing import Any

from optidyno.boolgp.backends import jit
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.backends.annealing.numba import chain as c
from optidyno.boolgp.backends.annealing.numba.chain import Chain, random, value
from optidyno.boolgp.backends.annealing.numba.machine import filled, is_zero, load, store

UNLISTED = -1


@jit.once_inlined
def start_of(chain: Chain, row: int) -> int:
    return (2 * chain.signals + row) * chain.stride


@jit.once_inlined
def list_of(chain: Chain, row: int) -> int:
    """The place in `chain.covers` of its count."""
    return row * (2 * chain.signals + 2)


@jit.once
def split(chain: Chain, place: int) -> None:
    """Sorts the other gates into candidates and those downstream of the one at that place."""
    gates, marks, inputs = chain.gates, chain.marks, chain.fields[b.INPUTS]
    for earlier in range(place):
        chain.candidates[inputs + earlier] = chain.order[earlier]
    candidates, downstream = inputs + place, 0
    marks[chain.order[place]] = 1
    for later in range(place + 1, chain.counts[c.SIZE]):
        signal = chain.order[later]
        mark = marks[gates[4 * signal] >> 1] | marks[gates[4 * signal + 1] >> 1]
        mark = marks[signal] = mark | marks[gates[4 * signal + 2] >> 1]
        chain.candidates[candidates] = chain.downstream[downstream] = signal
        candidates, downstream = candidates + 1 - mark, downstream + mark
    chain.counts[c.CANDIDATES], chain.counts[c.DOWNSTREAM] = candidates, downstream


@jit.once
def deadline_of(chain: Chain, gate: int) -> int:
    distances, deadline = chain.distances, b.NEVER
    distances[gate] = 0
    for place in range(chain.counts[c.DOWNSTREAM]):
        signal, farthest = chain.downstream[place], 0
        for operand in range(3 * chain.delay):
            source = chain.gates[4 * signal + operand] >> 1
            farthest = jit.larger(farthest, chain.marks[source] * (distances[source] + 1))
        distances[signal] = farthest
    for output in range(chain.fields[b.OUTPUTS]):
        signal = chain.outputs[output] >> 1
        if chain.marks[signal]:
            deadline = jit.smaller(deadline, chain.deadlines[output] - distances[signal])
    return jit.larger(deadline, chain.arrivals[gate])


@jit.once
def set_goal(chain: Chain, gate: int) -> int:
    """Fills rows 0 and 1. Returns a constant's value if that would do, or else -1."""
    rows, zeros, ones = chain.rows, start_of(chain, 0), start_of(chain, 1)
    is_output = False
    for output in range(0 if chain.has_cares else chain.fields[b.OUTPUTS]):
        is_output |= chain.outputs[output] >> 1 == gate
    for word in range(0, chain.words, b.VECTOR):
        store(rows, (chain.signals + gate) * chain.stride + word, value(chain, 2 * gate + 1, word))
        store(rows, ones + word, filled(is_output))
    if not is_output:
        c.simulate(chain, chain.downstream, chain.counts[c.DOWNSTREAM], chain.signals)
        for output in range(chain.fields[b.OUTPUTS]):
            literal, cares = chain.outputs[output], (chain.first_gate - 2 + output) * chain.words
            for word in range(0, chain.words * chain.marks[literal >> 1], b.VECTOR):
                change = value(chain, literal, word) ^ value(
                    chain, literal + 2 * chain.signals, word
                )
                if chain.has_cares:
                    change = change & load(chain.cases, cares + word)
                store(rows, ones + word, load(rows, ones + word) | change)
    any_zeros = any_ones = filled(0)
    for word in range(0, chain.words, b.VECTOR):
        matters = load(rows, ones + word)
        high = matters & value(chain, 2 * gate, word)
        store(rows, zeros + word, matters ^ high)
        store(rows, ones + word, high)
        any_zeros, any_ones = any_zeros | (matters ^ high), any_ones | high
    chain.covers[list_of(chain, 0)] = chain.covers[list_of(chain, 1)] = UNLISTED
    return 0 if is_zero(any_ones) else 1 if is_zero(any_zeros) else -1


@jit.once_inlined
def _fullest(chain: Chain, start: int) -> int:
    """The vector of a row that is likeliest to rule a literal out."""
    best = 0
    for word in range(chain.words if chain.words > b.VECTOR else 0):
        best = jit.larger(best, jit.int64(jit.count_ones(chain.rows[start + word])) << 16 | word)
    return best & 0xFFFF & -b.VECTOR


@jit.once
def _list_covers(chain: Chain, row: int) -> None:
    """A vector at a time, over the literals that are left, so that no branch is mispredicted."""
    rows, covers, start, first = chain.rows, chain.covers, start_of(chain, row), list_of(chain, row)
    fullest, end = _fullest(chain, start), first + 1
    wanted, deadline = load(rows, start + fullest), chain.counts[c.DEADLINE]
    for place in range(chain.counts[c.CANDIDATES]):
        signal = chain.candidates[place]
        if chain.arrivals[signal] <= deadline:
            met = load(rows, signal * chain.stride + fullest) & wanted
            covers[end] = 2 * signal
            end += is_zero(met ^ wanted)
            covers[end] = 2 * signal + 1
            end += is_zero(met)
    for word in range(0, chain.words, b.VECTOR):
        wanted = load(rows, start + word)
        if word != fullest and not is_zero(wanted):
            before, end = end, first + 1
            for place in range(end, before):
                literal = covers[end] = covers[place]
                end += is_zero(value(chain, literal ^ 1, word) & wanted)
    covers[first] = end - first - 1


@jit.once_inlined
def count_covers(chain: Chain, row: int) -> int:
    if chain.covers[list_of(chain, row)] == UNLISTED:
        _list_covers(chain, row)
    count: int = chain.covers[list_of(chain, row)]
    return count


@jit.once_inlined
def overlap(chain: Chain, literal: int, row: int) -> int:
    """How many of a row's cases a literal is 1 on."""
    rows, total = chain.rows, 0
    own, other, flip = (literal >> 1) * chain.stride, start_of(chain, row), -(literal & 1)
    for word in range(chain.words):
        both = (jit.int64(rows[own + word]) ^ flip) & jit.int64(rows[other + word])
        total += jit.count_ones(both)
    return total


@jit.once
def find(chain: Chain, zeros: int, ones: int, polarity: int, skipped: int) -> int:
    """A random literal that meets a goal, or -1."""
    count, start = count_covers(chain, ones), start_of(chain, zeros)
    place, fullest = random(chain, count), _fullest(chain, start)
    likeliest = load(chain.rows, start + fullest)
    for _ in range(count):
        literal: int = chain.covers[list_of(chain, ones) + 1 + place]
        place = 0 if place + 1 == count else place + 1
        if is_zero(value(chain, literal, fullest) & likeliest):
            clashes = filled(0)
            for word in range(0, chain.words, b.VECTOR):
                clashes = clashes | (value(chain, literal, word) & load(chain.rows, start + word))
            if is_zero(clashes) and polarity != ~literal & 1 and literal >> 1 != skipped:
                return literal
    return -1


@jit.once
def narrow(chain: Chain, goal: Any, link: Any, level: int) -> tuple[int, int]:
    """The goal of a link's last operand. An AND's keeps one row, and with it that row's list."""
    first, second, code = link
    rows, zeros, ones = chain.rows, 2 * level + 2, 2 * level + 3
    chain.covers[list_of(chain, zeros)] = chain.covers[list_of(chain, ones)] = UNLISTED
    if code <= b.NAND:
        for word in range(0, chain.words, b.VECTOR):
            left = load(rows, start_of(chain, goal[code]) + word) & value(chain, first, word)
            store(rows, start_of(chain, zeros) + word, left)
        return zeros, goal[1 - code]
    table = 0x5A if code == b.XOR else code
    for word in range(0, chain.words, b.VECTOR):
        known = value(chain, first, word), value(chain, second, word)
        low, high = c.cofactor(table, *known), c.cofactor(table >> 1, *known)
        passes, inverts = high & (low ^ high), low & (low ^ high)
        clear = load(rows, start_of(chain, goal[0]) + word)
        set_ = load(rows, start_of(chain, goal[1]) + word)
        store(rows, start_of(chain, zeros) + word, clear & passes | set_ & inverts)
        store(rows, start_of(chain, ones) + word, set_ & passes | clear & inverts)
    return zeros, ones
