"""Decides whether a loop's passes can run in any order, from the places that they use."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from optidyno.compiler.ir import Block, Buffer, Loop, Op, Value, walk
from optidyno.compiler.values.scalar.scalars import linear_terms

Terms = dict[Value | None, int]
"""An integer as a weighted sum of values. The key None holds the constant."""


def accesses(block: Block, *ops: Op) -> list[Value]:
    return [n for n in walk(block) if isinstance(n, Value) and n.op in (ops or (Op.LOAD, Op.STORE))]


def buffers(block: Block, *ops: Op) -> Counter[Buffer]:
    """How many statements use each, in the order of their first use."""
    return Counter(each.detail for each in accesses(block, *ops))


def made_in(loop: Loop) -> set[Value]:
    values = {loop.counter, *(each.current for each in loop.carried)}
    for step in loop.body:
        values |= made_in(step) if isinstance(step, Loop) else {step}
    return values


def private_buffers(loop: Loop, uses: Counter[Buffer]) -> list[Buffer]:
    """Those that last for one pass. `uses` is of the whole program."""
    loops = {loop, *(step for step in walk(loop.body) if isinstance(step, Loop))}
    return [n for n, count in buffers(loop.body).items() if n.loop in loops and count == uses[n]]


def place_of(access: Value) -> Terms:
    return {term: weight for term, weight in linear_terms(access.args[0]).items() if weight}


def span(terms: Terms) -> tuple[float, float]:
    """The least and the greatest that the sum can be."""
    ends = [(n, n) if v is None else sorted((n * v.low, n * v.high)) for v, n in terms.items()]
    return sum(each[0] for each in ends), sum(each[1] for each in ends)


def has_disjoint_passes(loop: Loop, private: Iterable[Buffer]) -> bool:
    """No pass uses an entry that another writes."""
    places: dict[Buffer, list[Terms]] = defaultdict(list)
    for each in accesses(loop.body):
        places[each.detail].append(place_of(each))
    inside = made_in(loop)
    written = set(buffers(loop.body, Op.STORE)).difference(private)
    return all(_are_disjoint(places[each], loop.counter, inside) for each in written)


def _are_disjoint(places: list[Terms], counter: Value, inside: set[Value]) -> bool:
    """Each pass has a row to itself, or a column, and all the accesses agree on which."""
    moving = [{v: n for v, n in each.items() if v is None or v in inside} for each in places]
    fixed = [each.items() - own.items() for each, own in zip(places, moving, strict=True)]
    stride, *others = (each.pop(counter, 0) for each in moving)
    if not stride or any(n != stride for n in others) or any(n != fixed[0] for n in fixed):
        return False
    lows, highs = zip(*map(span, moving), strict=True)
    if max(highs) - min(lows) < abs(stride):
        return True
    first = moving[0].get(None, 0)
    steps = [n for each in moving for v, n in each.items() if v is not None]
    row = math.gcd(*steps, *(each.get(None, 0) - first for each in moving))
    return abs(stride) * counter.high < row


def varying_in(loop: Loop, private: Iterable[Buffer]) -> set[Value]:
    """The values that may differ between its passes."""
    written = {*private, *buffers(loop.body, Op.STORE)}
    seeds = (each for each in accesses(loop.body, Op.LOAD) if each.detail in written)
    return dependents(loop.body, {loop.counter, *(n.current for n in loop.carried), *seeds})


def dependents(block: Block, seeds: set[Value]) -> set[Value]:
    """The seeds, and the values of the block that are computed from them."""
    found = set(seeds)
    while True:
        before = len(found)
        for step in walk(block):
            if isinstance(step, Loop):
                found.update(n.current for n in step.carried if {n.initial, n.following} & found)
            elif not found.isdisjoint(step.args):
                found.add(step)
        if len(found) == before:
            return found


def operands(block: Block) -> Iterator[Value]:
    """Each use of a value."""
    for step in walk(block):
        if isinstance(step, Value):
            yield from step.args
            continue
        yield from (each for each in (step.count, step.running) if each is not None)
        yield from (value for each in step.carried for value in (each.initial, each.following))


def results(block: Block) -> list[Value]:
    """The values that it leaves for the statements after it."""
    return [
        value
        for step in block
        for value in ([step] if isinstance(step, Value) else [n.current for n in step.carried])
    ]
