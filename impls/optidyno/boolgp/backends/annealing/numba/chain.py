"""One chain's circuit and rows of values, as `reference/chain.py` has them."""

from typing import Any, NamedTuple

import numpy as np

from optidyno.boolgp.backends import jit
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.backends.annealing.numba.machine import filled, is_zero, load, store

SIZE, SPARES, DRAWS, CANDIDATES, DOWNSTREAM, DEADLINE = range(6)
"""The places in `counts`."""
CODE = 3
SPARE_ROWS = 2 * (b.LINKS + 1) + 1
"""A goal for each link and for the gate, and one row to work in."""


class Chain(NamedTuple):
    """Pointers into a thread's memory and into the batch, and then sizes."""

    gates: Any
    outputs: Any
    order: Any
    spares: Any
    uses: Any
    """How many operands and outputs read each signal."""
    marks: Any
    """Set, during a move, for the gate and all downstream of it."""
    arrivals: Any
    distances: Any
    candidates: Any
    downstream: Any
    stack: Any
    covers: Any
    """For each row of a goal: a count, or -1 until it is needed, and then a list of literals."""
    links: Any
    counts: Any
    rows: Any
    """Each signal's value, then each with the move's gate flipped, then the spare rows."""
    cases: Any
    fields: Any
    deadlines: Any
    link_kinds: Any
    signals: int
    first_gate: int
    words: int
    stride: int
    has_cares: bool
    is_timed: bool
    delay: int
    xor_weight: int
    free_inverters: bool
    ands: int
    xor_polarity: int


@jit.once_inlined
def random(chain: Chain, limit: int) -> int:
    chain.counts[DRAWS] += 1
    chosen: int = jit.below(jit.draw(chain.fields[b.KEY], chain.counts[DRAWS]), limit)
    return chosen


@jit.once_inlined
def weight(chain: Chain, code: int) -> int:
    return chain.xor_weight if code == b.XOR else b.WEIGHT


@jit.once_inlined
def value(chain: Chain, literal: int, word: int) -> Any:
    return load(chain.rows, (literal >> 1) * chain.stride + word) ^ filled(literal)


@jit.once_inlined
def _choose(condition: Any, then: Any, otherwise: Any) -> Any:
    return otherwise ^ (condition & (then ^ otherwise))


@jit.once_inlined
def cofactor(table: int, first: Any, second: Any) -> Any:
    """A lookup's value where its last operand is 0. Halve the table for where it is 1."""
    high = _choose(second, filled(table >> 6), filled(table >> 4))
    return _choose(first, high, _choose(second, filled(table >> 2), filled(table)))


@jit.once
def _look_up(rows: Any, words: int, gate: Any, starts: Any, home: int) -> None:
    for word in range(0, words, b.VECTOR):
        first = load(rows, starts[0] + word) ^ filled(gate[0])
        second = load(rows, starts[1] + word) ^ filled(gate[1])
        low, high = cofactor(gate[CODE], first, second), cofactor(gate[CODE] >> 1, first, second)
        store(rows, home + word, _choose(load(rows, starts[2] + word) ^ filled(gate[2]), high, low))


@jit.once_inlined
def evaluate(chain: Chain, signal: int, row: int, shift: int) -> None:
    """Writes a gate's value to a row. A marked operand is read `shift` rows further on."""
    gates, rows, marks, stride = chain.gates, chain.rows, chain.marks, chain.stride
    first, last, code = gates[4 * signal], gates[4 * signal + 2], gates[4 * signal + CODE]
    left = ((first >> 1) + shift * marks[first >> 1]) * stride
    right, home = ((last >> 1) + shift * marks[last >> 1]) * stride, row * stride
    if code <= b.NAND:
        x, y, z = filled(first), filled(last), filled(code)
        for word in range(0, chain.words, b.VECTOR):
            both = (load(rows, left + word) ^ x) & (load(rows, right + word) ^ y)
            store(rows, home + word, both ^ z)
    elif code == b.XOR:
        z = filled(first ^ last)
        for word in range(0, chain.words, b.VECTOR):
            store(rows, home + word, load(rows, left + word) ^ load(rows, right + word) ^ z)
    else:
        second = gates[4 * signal + 1]
        middle = ((second >> 1) + shift * marks[second >> 1]) * stride
        _look_up(rows, chain.words, (first, second, last, code), (left, middle, right), home)


@jit.once
def simulate(chain: Chain, signals: Any, count: int, shift: int) -> None:
    for place in range(count):
        evaluate(chain, signals[place], signals[place] + shift, shift)


@jit.once_inlined
def assign(chain: Chain, row: int, literal: int) -> bool:
    """Copies a literal's value to a row, and says whether that changed it."""
    changes = filled(0)
    for word in range(0, chain.words, b.VECTOR):
        new = value(chain, literal, word)
        changes = changes | (new ^ load(chain.rows, row * chain.stride + word))
        store(chain.rows, row * chain.stride + word, new)
    return not is_zero(changes)


@jit.once_inlined
def latest(chain: Chain, times: Any, signal: int) -> int:
    """The time of a gate, from those of its operands."""
    gates = chain.gates
    first, second = times[gates[4 * signal] >> 1], times[gates[4 * signal + 1] >> 1]
    last = times[gates[4 * signal + 2] >> 1]
    time: int = chain.delay + jit.larger(jit.larger(first, second), last)
    return time


@jit.once
def use(chain: Chain, literal: int, change: int) -> int:
    """Adds or removes a use. Returns the weight of the gates that so come to life, or die."""
    stack, height, total = chain.stack, 1, 0
    stack[0] = literal >> 1
    while height:
        height -= 1
        signal = stack[height]
        chain.uses[signal] += change
        if chain.uses[signal] == (change > 0) and signal >= chain.first_gate:
            total += weight(chain, chain.gates[4 * signal + CODE])
            for operand in range(3):
                stack[height + operand] = chain.gates[4 * signal + operand] >> 1
            height += 3
    return total


@jit.once
def _set_inputs(chain: Chain, block: Any, shift: int) -> None:
    inputs = chain.first_gate - 2
    for signal in range(chain.first_gate):
        for word in range(0, chain.words, b.VECTOR):
            given = filled(signal - inputs)
            if signal < inputs:
                given = load(block, signal * chain.words + word)
            store(chain.rows, (signal + shift) * chain.stride + word, given)


@jit.once
def restore(chain: Chain, gates: Any, outputs: Any) -> None:
    """Takes the circuit that the batch holds."""
    size, first_gate = chain.fields[b.SIZE], chain.first_gate
    chain.counts[SIZE], chain.counts[SPARES] = size, chain.signals - first_gate - size
    for signal in range(chain.signals):
        chain.uses[signal] = chain.marks[signal] = 0
    for place in range(chain.counts[SPARES]):
        chain.spares[place] = chain.signals - 1 - place
    for signal in range(first_gate, first_gate + size):
        chain.order[signal - first_gate] = signal
        for part in range(4):
            chain.gates[4 * signal + part] = gates[4 * signal + part]
        for operand in range(3):
            chain.uses[gates[4 * signal + operand] >> 1] += 1
        chain.arrivals[signal] = latest(chain, chain.arrivals, signal)
    for output in range(chain.fields[b.OUTPUTS]):
        chain.outputs[output] = outputs[output]
        chain.uses[outputs[output] >> 1] += 1
    _set_inputs(chain, chain.cases, 0)
    simulate(chain, chain.order, size, 0)


@jit.once
def save(chain: Chain, gates: Any, outputs: Any) -> None:
    """Gives the batch the circuit, with its gates numbered in order."""
    names = chain.stack
    for signal in range(chain.first_gate):
        names[signal] = signal
    for place in range(chain.counts[SIZE]):
        signal, name = chain.order[place], chain.first_gate + place
        names[signal], gates[4 * name + CODE] = name, chain.gates[4 * signal + CODE]
        for operand in range(3):
            literal = chain.gates[4 * signal + operand]
            gates[4 * name + operand] = 2 * names[literal >> 1] + (literal & 1)
    for output in range(chain.fields[b.OUTPUTS]):
        outputs[output] = 2 * names[chain.outputs[output] >> 1] + (chain.outputs[output] & 1)
    chain.fields[b.SIZE] = chain.counts[SIZE]


@jit.once
def learn_from_mistake(chain: Chain, block: Any) -> bool:
    """Checks a block of the table. The first case that is wrong, if any is, joins the sample."""
    words, count, inputs = chain.words, chain.fields[b.OUTPUTS], chain.first_gate - 2
    given = inputs + count * chain.has_cares
    for signal in range(chain.signals):
        chain.marks[signal] = 1
    _set_inputs(chain, block, chain.signals)
    simulate(chain, chain.order, chain.counts[SIZE], chain.signals)
    for signal in range(chain.signals):
        chain.marks[signal] = 0
    for word in range(words):
        wrong = np.uint64(0)
        for output in range(count):
            literal = chain.outputs[output]
            found = chain.rows[((literal >> 1) + chain.signals) * chain.stride + word]
            differs = found ^ np.uint64(-(literal & 1)) ^ block[(given + output) * words + word]
            wrong |= (
                differs & block[(inputs + output) * words + word] if chain.has_cares else differs
            )
        if wrong:
            lowest, slot = wrong & (~wrong + np.uint64(1)), chain.fields[b.SLOT]
            bit = np.uint64(1) << np.uint64(slot % 64)
            for row in range(given):
                place = row * words + slot // 64
                chain.cases[place] &= ~bit
                if block[row * words + word] & lowest:
                    chain.cases[place] |= bit
            chain.fields[b.SLOT] = (slot + 1) % (64 * words)
            return True
    return False
