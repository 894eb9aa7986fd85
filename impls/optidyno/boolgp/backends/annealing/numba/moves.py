"""A move, with the same draws as `reference/moves.py`, which describes it."""

from typing import Any

from optidyno.boolgp.backends import jit
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.backends.annealing.numba import chain as c
from optidyno.boolgp.backends.annealing.numba import goals
from optidyno.boolgp.backends.annealing.numba.chain import CODE, Chain, random, use, value
from optidyno.boolgp.backends.annealing.numba.machine import filled, is_zero, load

_NO_LINK = (-1, -1, -1)
_WORK_ROW = c.SPARE_ROWS - 1


@jit.once_inlined
def _is_allowed(chain: Chain, code: int, literal: int) -> bool:
    return bool(chain.ands >> 2 * code + (literal & 1) & 1)


@jit.once
def _and_link(chain: Chain, gate: int, goal: Any, level: int) -> tuple[int, int, int]:
    gates, literal = chain.gates, -1
    code = jit.int64(gates[4 * gate + CODE])
    if level == 0 and code <= b.NAND and random(chain, 16) < b.KEEP:
        literal = gates[4 * gate + 2 * random(chain, 2)]
        while literal >> 1 >= chain.first_gate and gates[4 * (literal >> 1) + CODE] == literal & 1:
            if random(chain, 16) >= b.DESCEND:
                break
            literal = gates[4 * (literal >> 1) + 2 * random(chain, 2)]
    else:
        for_nand, for_and = goals.count_covers(chain, goal[0]), goals.count_covers(chain, goal[1])
        code = b.NAND if random(chain, for_nand + for_and) < for_nand else b.AND
        count, least = for_nand if code else for_and, b.NEVER + 1
        if not count:
            return _NO_LINK
        for _ in range(b.TOURNAMENT):
            entrant = chain.covers[goals.list_of(chain, goal[1 - code]) + 1 + random(chain, count)]
            loose = goals.overlap(chain, entrant, goal[code])
            loose = loose if _is_allowed(chain, code, entrant) else b.NEVER
            least, literal = (loose, entrant) if loose < least else (least, literal)
    return (literal, literal, code) if _is_allowed(chain, code, literal) else _NO_LINK


@jit.once
def _nearby(chain: Chain, gate: int) -> int:
    if not random(chain, 4):
        return 2 * jit.int64(chain.candidates[random(chain, chain.counts[c.CANDIDATES])])
    signal: int = chain.gates[4 * gate + random(chain, 3)] >> 1
    while signal >= chain.first_gate and not random(chain, 2):
        signal = chain.gates[4 * signal + random(chain, 3)] >> 1
    return 2 * signal


@jit.once
def _table_for(chain: Chain, goal: Any, first: int, second: int) -> int:
    coins, table = random(chain, 16), 0
    for cell in range(4):
        zeros = ones = filled(0)
        for word in range(0, chain.words, b.VECTOR):
            cases = value(chain, first ^ (cell < 2), word) & value(chain, second ^ ~cell & 1, word)
            zeros = zeros | cases & load(chain.rows, goals.start_of(chain, goal[0]) + word)
            ones = ones | cases & load(chain.rows, goals.start_of(chain, goal[1]) + word)
        is_open = is_zero(zeros) == is_zero(ones)
        table |= (1 + (coins >> cell & 1) if is_open else 3 * is_zero(zeros)) << 2 * cell
    return table


@jit.once
def _link(chain: Chain, gate: int, kind: int, goal: Any, level: int) -> tuple[int, int, int]:
    """Its first two operands and its code."""
    if kind == b.AND_LINK:
        return _and_link(chain, gate, goal, level)
    if kind == b.NOT_LINK:
        return 2 * chain.first_gate - 2, 2 * chain.first_gate - 2, b.NAND
    first = _nearby(chain, gate)
    if kind == b.XOR_LINK:
        return first, first, b.XOR
    if kind == b.IF_LINK:
        side = random(chain, 2)
        zeros, ones = goals.narrow(chain, goal, (first ^ side, first, b.LOOKUP + 0xA0), level)
        second = goals.find(chain, zeros, ones, 0, -1)
        return _NO_LINK if second < 0 else (first, second, b.IF_ELSE if side else b.IF_THEN)
    second = _nearby(chain, gate)
    table = _table_for(chain, goal, first, second)
    return _NO_LINK if first == second else (first, second, b.LOOKUP + table)


@jit.once_inlined
def _polarity(chain: Chain, first: int, code: int) -> int:
    if chain.free_inverters:
        return b.ANY
    return chain.xor_polarity if code == b.XOR else first & 1


@jit.once_inlined
def _repeat_of(chain: Chain, gate: int, first: int, code: int) -> int:
    left, right = chain.gates[4 * gate] >> 1, chain.gates[4 * gate + 2] >> 1
    is_operand = (first >> 1 == left) | (first >> 1 == right)
    is_same = code == chain.gates[4 * gate + CODE] < b.LOOKUP and is_operand
    return jit.int64(left + right - (first >> 1)) if is_same else -1


@jit.once
def _propose(chain: Chain, gate: int, budget: int) -> int:
    """Returns how many `chain.links` it built, whose operands are then in use, or else 0."""
    links, goal, count, literal = chain.links, (0, 1), 0, -1
    while literal < 0 and count < b.LINKS:
        kind = chain.link_kinds[random(chain, chain.fields[b.LINK_KINDS])]
        budget -= chain.xor_weight if kind == b.XOR_LINK else b.WEIGHT
        first, second, code = _link(chain, gate, kind, goal, count) if budget >= 0 else _NO_LINK
        if first < 0:
            break
        polarity = _polarity(chain, first, code)
        links[4 * count], links[4 * count + 1] = first, second
        links[4 * count + 2], links[4 * count + CODE] = polarity == 1, code
        budget -= use(chain, first, 1) + use(chain, second, 1)
        count += 1
        if budget < 0:
            break
        zeros, ones = goals.narrow(chain, goal, (first, second, code), count - 1)
        skipped = _repeat_of(chain, gate, first, code) if count == 1 else -1
        literal = goals.find(chain, zeros, ones, polarity, skipped)
        goal = (ones, zeros) if polarity == 1 else (zeros, ones)
    if literal >= 0:
        links[4 * count - 2], time = literal, chain.arrivals[literal >> 1]
        for place in range(4 * count - 4, -1, -4):
            known = chain.arrivals[links[place] >> 1], chain.arrivals[links[place + 1] >> 1]
            time = jit.larger(time, jit.larger(known[0], known[1])) + chain.delay
        if use(chain, literal, 1) <= budget and time <= chain.counts[c.DEADLINE]:
            return count
        use(chain, literal, -1)
    for place in range(2 * count):
        use(chain, links[2 * place - place % 2], -1)
    return 0


@jit.once_inlined
def _use_operands(chain: Chain, gate: int, change: int) -> int:
    total = 0
    for operand in range(3):
        total += use(chain, chain.gates[4 * gate + operand], change)
    return total


@jit.once
def _settle(chain: Chain, gate: int, literal: int, count: int) -> None:
    """Builds `count` links, or with none, bypasses the gate. Then updates the order and values."""
    gates, order, marks, spares = chain.gates, chain.order, chain.marks, chain.counts[c.SPARES]
    size, work = 0, 2 * chain.signals + _WORK_ROW
    for place in range(chain.fields[b.INPUTS], chain.counts[c.CANDIDATES]):
        order[size] = chain.spares[spares] = signal = chain.candidates[place]
        size, spares = size + (chain.uses[signal] > 0), spares + (chain.uses[signal] == 0)
    for link in range(count - 1, -1, -1):
        spares -= link > 0
        order[size] = signal = chain.spares[spares] if link else gate
        size += 1
        for part in range(4):
            gates[4 * signal + part] = chain.links[4 * link + part]
        if link:
            chain.uses[signal] = 1
            chain.links[4 * link - 2] += 2 * signal
        c.evaluate(chain, signal, signal if link else work, 0)
        chain.arrivals[signal] = c.latest(chain, chain.arrivals, signal)
    marks[gate] = c.assign(chain, gate, 2 * work if count else literal)
    for place in range(chain.counts[c.DOWNSTREAM]):
        order[size + place] = signal = chain.downstream[place]
        marks[signal] = 0
        for operand in range(3):  # a change that no output sees soon dies out
            marks[signal] |= marks[gates[4 * signal + operand] >> 1]
        if marks[signal]:
            c.evaluate(chain, signal, work, 0)
            marks[signal] = c.assign(chain, signal, 2 * work)
        for operand in range(4 * signal, 4 * signal + 3 * (not count)):
            if gates[operand] >> 1 == gate:
                gates[operand] = literal ^ (gates[operand] & 1)
        if chain.is_timed:
            chain.arrivals[signal] = c.latest(chain, chain.arrivals, signal)
    chain.spares[spares] = gate
    chain.counts[c.SIZE] = size + chain.counts[c.DOWNSTREAM]
    chain.counts[c.SPARES] = spares + (not count)


@jit.once_inlined
def _bypass(chain: Chain, gate: int, literal: int) -> None:
    chain.uses[literal >> 1] += chain.uses[gate]
    chain.uses[gate] = 0
    _use_operands(chain, gate, -1)
    for output in range(chain.fields[b.OUTPUTS]):
        if chain.outputs[output] >> 1 == gate:
            chain.outputs[output] = literal ^ (chain.outputs[output] & 1)


@jit.once
def move(chain: Chain, heat: int) -> None:
    place = random(chain, chain.counts[c.SIZE])
    gate, count = jit.int64(chain.order[place]), 0
    goals.split(chain, place)
    chain.counts[c.DEADLINE] = goals.deadline_of(chain, gate) if chain.is_timed else b.NEVER
    constant = goals.set_goal(chain, gate)
    if constant >= 0:
        literal = 2 * (chain.first_gate - 2 + constant)
    else:
        literal = goals.find(chain, 0, 1, b.ANY if chain.free_inverters else 0, -1)
    if literal >= 0:
        _bypass(chain, gate, literal)
    elif chain.counts[c.SPARES] >= b.LINKS:
        coins, heads = random(chain, 2**30) | 2**30, 0
        while not coins >> heads & 1:
            heads += 1
        budget = c.weight(chain, chain.gates[4 * gate + CODE]) + _use_operands(chain, gate, -1)
        for _ in range(b.ATTEMPTS):
            count = count or _propose(chain, gate, budget + heat * heads // 16)
        if not count:
            _use_operands(chain, gate, 1)
    if literal >= 0 or count:
        _settle(chain, gate, literal, count)
    chain.marks[gate] = 0
    for place in range(chain.counts[c.DOWNSTREAM]):
        chain.marks[chain.downstream[place]] = 0
