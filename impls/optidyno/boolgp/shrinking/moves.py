"""One step of evolution for size: a mutation that cannot change what the circuit does.

A gate is chosen at random. Flipping it shows the cases on which it matters. It is then rebuilt, as
an existing signal or a chain of up to three random gates, to agree with its old self on those
cases. A smaller or equal circuit is always kept, and a larger one by chance.

Wires are literals: 2 s for signal s, and 2 s + 1 for its inverse, where inverters are free.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.circuits import gates
from optidyno.boolgp.circuits.gates import AND, IF, NAND, NOR, NOT, OR, XNOR, XOR
from optidyno.devices.cpu import jit
from optidyno.devices.cpu.jit import below, draw

CHAIN = 3
SIZE, DRAWS = range(2)
"""The places in `counters`."""
_ATTEMPTS = 6
_ZEROS, _ONES = np.uint64(0), np.uint64(2**64 - 1)
_U: Any = np.uint64  # an unsigned index is not checked for being negative


class Graph(NamedTuple):
    """A circuit as arrays, with each signal's value on the cases."""

    codes: NDArray[np.uint8]
    operands: NDArray[np.int64]
    """Three literals for each signal. A gate with fewer repeats its first."""
    outputs: NDArray[np.int64]
    order: NDArray[np.int64]
    """The live gates, each after its operands, and then the spare ones."""
    values: NDArray[np.uint64]
    cares: NDArray[np.uint64]
    counters: NDArray[np.int64]
    gates: NDArray[np.uint8]
    first_gate: int
    signs: int
    """2 where inverters are free, or else 1."""
    key: np.uint64


class Scratch(NamedTuple):
    """The arrays that one move works in."""

    flipped: NDArray[np.uint64]
    """Values with the chosen gate inverted."""
    is_downstream: NDArray[np.bool_]
    is_live: NDArray[np.bool_]
    candidates: NDArray[np.int64]
    goals: NDArray[np.uint64]
    """For each link of the chain: where it must be 0, and where it must be 1."""
    order: NDArray[np.int64]
    stack: NDArray[np.int64]


@jit.inlined
def _random(graph: Graph, limit: int) -> int:
    graph.counters[DRAWS] += 1
    chosen: int = below(draw(graph.key, graph.counters[DRAWS]), limit)
    return chosen


@jit.inlined
def _mask(flag: Any) -> Any:
    return _ZEROS - _U(flag)


@jit.internal
def _compute(code: int, literals: Any, a: Any, b: Any, c: Any, value: Any) -> None:
    """From the rows of the operands' signals."""
    is_or = code in (OR, NOR)
    flip_a, flip_b = _mask((literals[0] & 1) ^ is_or), _mask((literals[1] & 1) ^ is_or)
    if code == IF:
        for word in range(len(value)):
            value[word] = (a[word] & b[word]) | (~a[word] & c[word])
    elif code in (XOR, XNOR):
        for word in range(len(value)):
            value[word] = a[word] ^ b[word] ^ _mask(code == XNOR)
    else:
        flip = _mask(code in (OR, NAND, NOT))
        for word in range(len(value)):
            value[word] = ((a[word] ^ flip_a) & (b[word] ^ flip_b)) ^ flip


@jit.internal
def _simulate(graph: Graph, signal: int) -> None:
    own, rows = graph.operands[_U(signal)], graph.values
    a, b, c = rows[_U(own[0] >> 1)], rows[_U(own[1] >> 1)], rows[_U(own[2] >> 1)]
    _compute(graph.codes[_U(signal)], own, a, b, c, rows[_U(signal)])


@jit.expanded
def _row(graph: Graph, own: Scratch, literal: int) -> Any:
    signal = _U(literal >> 1)
    return own.flipped[signal] if own.is_downstream[signal] else graph.values[signal]


@jit.internal
def _set_goal(graph: Graph, own: Scratch, place: int) -> int:
    """Finds where a gate matters, and lists the literals that do not depend on it."""
    gate, count = _U(graph.order[place]), 0
    value, (must_clear, must_set) = graph.values[gate], (own.goals[0, 0], own.goals[0, 1])
    for signal in range(len(own.is_downstream)):
        own.is_downstream[signal] = signal == gate
    for word in range(len(value)):
        own.flipped[gate, word], must_set[word] = ~value[word], _ZEROS
    for later in range(place + 1, graph.counters[SIZE]):
        signal, marks = _U(graph.order[_U(later)]), own.is_downstream
        literals = graph.operands[signal]
        if marks[_U(literals[0] >> 1)] | marks[_U(literals[1] >> 1)] | marks[_U(literals[2] >> 1)]:
            a, b = _row(graph, own, literals[0]), _row(graph, own, literals[1])
            c = _row(graph, own, literals[2])
            _compute(graph.codes[signal], literals, a, b, c, own.flipped[signal])
            marks[signal] = True
    for output in range(len(graph.outputs)):
        signal = _U(graph.outputs[output] >> 1)
        for word in range(len(value) if own.is_downstream[signal] else 0):
            change = own.flipped[signal, word] ^ graph.values[signal, word]
            must_set[word] |= change & graph.cares[output, word]
    for word in range(len(value)):
        must_clear[word] = must_set[word] & ~value[word]
        must_set[word] &= value[word]

    for index in range(2 - graph.first_gate, graph.counters[SIZE]):
        source = graph.order[_U(index)] if index >= 0 else -1 - index
        own.candidates[_U(count)], own.candidates[_U(count + 1)] = 2 * source, 2 * source + 1
        count += 0 if own.is_downstream[_U(source)] else graph.signs
    return count


@jit.inlined
def _fits(graph: Graph, literal: int, must_clear: Any, must_set: Any) -> bool:
    row, flip = graph.values[_U(literal >> 1)], _mask(literal & 1)
    for word in range(len(row)):
        value = row[word] ^ flip
        if (value & must_clear[word]) | (~value & must_set[word]):
            return False
    return True


@jit.internal
def _find(graph: Graph, own: Scratch, count: int, must_clear: Any, must_set: Any) -> int:
    """A random literal that is 0 and 1 where it must be, or else -1."""
    place = _random(graph, count)
    for _ in range(count):
        literal: int = own.candidates[_U(place)]
        if _fits(graph, literal, must_clear, must_set):
            return literal
        place = 0 if place + 1 == count else place + 1
    return -1


@jit.internal
def _add_link(graph: Graph, own: Scratch, count: int, level: int, signal: int) -> int:
    """Makes a random gate that one more operand could complete, and sets that operand's goal.

    Returns which operand that is, or -1 if there is no such gate.
    """
    code, literals = graph.gates[_random(graph, len(graph.gates))], graph.operands[signal]
    graph.codes[signal] = code
    inverts = np.int64(code in (NAND, NOR, XNOR, NOT))
    zeros, ones = own.goals[level, inverts], own.goals[level, 1 - inverts]
    next_zeros, next_ones = own.goals[level + 1, 0], own.goals[level + 1, 1]
    nowhere, known, missing = own.goals[CHAIN + 1, 0], own.candidates[_random(graph, count)], 1
    if code in (AND, NAND):
        known = _find(graph, own, count, nowhere, ones)
    elif code in (OR, NOR):
        known = _find(graph, own, count, zeros, nowhere)
    if known < 0:
        return -1
    literals[0] = literals[1] = literals[2] = known
    row, flip = graph.values[known >> 1], _mask(known & 1)

    if code == IF:
        missing += _random(graph, 2)
        for word in range(len(row)):
            other_side = row[word] ^ _mask(missing == 1)
            next_zeros[word], next_ones[word] = zeros[word] & other_side, ones[word] & other_side
        literals[3 - missing] = _find(graph, own, count, next_zeros, next_ones)
        if literals[3 - missing] < 0:
            return -1
    # Where the known operand leaves the value to the missing one, and where it inverts it.
    passes_ones = _mask(code in (AND, NAND, XOR, XNOR, NOT) or (code == IF and missing == 1))
    passes_zeros = ~passes_ones | _mask(code in (XOR, XNOR, NOT))
    swaps_ones = _mask(code in (XOR, XNOR))
    for word in range(len(row)):
        value = row[word] ^ flip
        passes, swaps = (value & passes_ones) | (~value & passes_zeros), value & swaps_ones
        next_zeros[word] = passes & ((zeros[word] & ~swaps) | (ones[word] & swaps))
        next_ones[word] = passes & ((ones[word] & ~swaps) | (zeros[word] & swaps))
    return missing


@jit.inlined
def _connect(graph: Graph, signal: int, missing: int, literal: int) -> None:
    for place in range(3):
        if place == missing or graph.codes[signal] == NOT:
            graph.operands[signal, place] = literal


@jit.internal
def _find_live(graph: Graph, own: Scratch) -> int:
    """Lists the gates that the outputs need in `own.order`, each after its operands."""
    for signal in range(len(own.is_live)):
        own.is_live[signal] = signal < graph.first_gate
    size = 0
    for output in graph.outputs:
        own.stack[0] = output >> 1
        height = 0 if own.is_live[output >> 1] else 1
        while height:
            signal, waits = _U(own.stack[_U(height - 1)]), False
            for place in range(3):
                operand = graph.operands[signal, place] >> 1
                if not own.is_live[_U(operand)]:
                    own.stack[_U(height)], waits = operand, True
                    break
            if waits:
                height += 1
            else:
                own.is_live[signal], own.order[_U(size)] = True, signal
                size, height = size + 1, height - 1
    return size


@jit.internal
def _adopt(graph: Graph, own: Scratch, size: int, gate: int, new_value: Any, flip: Any) -> None:
    """Takes the order that was just found, and passes the gate's new value downstream."""
    changed = own.goals[0, 0]
    for word in range(len(changed)):
        changed[word] = new_value[word] ^ flip ^ ~own.flipped[gate, word]
    for place in range(size):
        signal = graph.order[place] = own.order[place]
        if own.is_downstream[_U(signal)] and signal != gate:
            value, flipped = graph.values[_U(signal)], own.flipped[_U(signal)]
            for word in range(len(changed)):
                value[word] ^= (value[word] ^ flipped[word]) & changed[word]
    graph.counters[SIZE] = size
    for signal in range(graph.first_gate, len(own.is_live)):
        if not own.is_live[signal]:
            graph.order[size] = signal
            size += 1


@jit.internal
def _bypass(graph: Graph, own: Scratch, gate: int, literal: int) -> None:
    for place in range(graph.counters[SIZE]):
        literals = graph.operands[_U(graph.order[place])]
        for operand in range(3):
            if literals[operand] >> 1 == gate:
                literals[operand] = literal ^ (literals[operand] & 1)
    for output in range(len(graph.outputs)):
        if graph.outputs[output] >> 1 == gate:
            graph.outputs[output] = literal ^ (graph.outputs[output] & 1)
    _adopt(graph, own, _find_live(graph, own), gate, graph.values[literal >> 1], _mask(literal & 1))


@jit.internal
def _build_chain(graph: Graph, own: Scratch, count: int, gate: int) -> int:
    """Rewires the gate, with spare ones behind it. Returns how many spares, or -1 if it failed."""
    signal, spares = gate, graph.order[graph.counters[SIZE] :]
    for level in range(CHAIN):
        missing = _add_link(graph, own, count, level, signal)
        if missing < 0:
            break
        literal = _find(graph, own, count, own.goals[level + 1, 0], own.goals[level + 1, 1])
        _connect(graph, signal, missing, literal if literal >= 0 else 2 * spares[level])
        if literal >= 0:
            return level
        signal = spares[level]
    return -1


@jit.internal
def _mutate(graph: Graph, own: Scratch, warmth: int) -> None:
    size = graph.counters[SIZE]
    place = _random(graph, size)
    gate, count = graph.order[place], _set_goal(graph, own, place)
    literal = _find(graph, own, count, own.goals[0, 0], own.goals[0, 1])
    for constant in range(graph.first_gate - 2, graph.first_gate):
        if _fits(graph, 2 * constant, own.goals[0, 0], own.goals[0, 1]):
            literal = 2 * constant
    if literal >= 0:
        _bypass(graph, own, gate, literal)
        return

    literals = graph.operands[gate]
    code, a, b, c = graph.codes[gate], literals[0], literals[1], literals[2]
    for _ in range(_ATTEMPTS if size + CHAIN <= len(graph.order) else 0):
        spares = _build_chain(graph, own, count, gate)
        is_same = graph.codes[gate] == code != IF and (
            (literals[0] == a and literals[1] == b) or (literals[0] == b and literals[1] == a)
        )
        if spares < 0 or is_same:
            continue
        new_size = _find_live(graph, own)
        is_kept = True
        for _ in range(new_size - size):
            is_kept &= _random(graph, 2**16) < warmth
        if is_kept:
            for spare in range(spares - 1, -1, -1):
                _simulate(graph, graph.order[size + spare])
            _simulate(graph, gate)
            _adopt(graph, own, new_size, gate, graph.values[gate], _ZEROS)
            return
    graph.codes[gate], literals[0], literals[1], literals[2] = code, a, b, c


def _evolve(graph: Graph, own: Scratch, moves: int, warmth: int, record: int) -> int:
    """Stops early on a size below `record`, and returns the moves made.

    Each gate of growth is kept `warmth` times in 65,536.
    """
    for place in range(graph.counters[SIZE]):
        _simulate(graph, graph.order[place])
    for move in range(moves):
        if graph.counters[SIZE] < max(record, 1):
            return move
        _mutate(graph, own, warmth)
    return moves


evolve = jit.cached(_evolve, uses=(gates,))
