"""Forward-mode derivatives of a program. A derivative that is certainly zero costs nothing.

They are those of the branch that is taken, so a step or a bisection has none.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from optidyno.compiler.ir import Block, Buffer, Carried, Kind, Loop, Op, Program, Value, walk
from optidyno.compiler.passes import dead_code, placement
from optidyno.compiler.passes.slopes import SLOPES, STEPS, Term
from optidyno.compiler.refusal import Unsupported

Masks = defaultdict[Any, int]
"""For each value and buffer, a bit for each direction that it depends on."""

Tangent = Term | float


class Differentiated(NamedTuple):
    program: Program
    is_linear: tuple[bool, ...]
    """Genes in which all that is differentiated is affine, even when they change together."""
    is_smooth: bool
    """No branch, index or rounding in what is differentiated depends on those genes."""


def with_tangents(program: Program, count: int) -> Differentiated:
    """A copy in which each `TANGENT`, by one of the first `count` genes, is worked out."""

    def directions(gene: Value) -> int:
        return sum(1 << n for n in range(count) if gene.args[0].low <= n <= gene.args[0].high)

    def seed(gene: Term, direction: int) -> Tangent:
        place = Term(gene.block, gene.value.args[0])
        if place.value.op is Op.CONST:
            return 1.0
        return place.test(Op.EQ, _integer(gene.block, direction)).choose(1, 0)

    forward = _Forward(program, directions, seed)
    rough = 1 << count
    masks = _masks(forward.body, directions, rough)
    needs, linear = [0] * count, 0
    for direction, tangent in forward.asked:
        needs[direction] |= masks[tangent]
    for direction, mask in enumerate(needs):
        others = (needs[n] for n in range(direction) if linear >> n & 1)
        if not mask & (linear | 1 << direction) and not any(n >> direction & 1 for n in others):
            linear |= 1 << direction
    moved = 0
    for each in program.values():
        moved |= forward.masks[each.args[0]] if each.op is Op.TANGENT else 0
    is_linear = tuple(bool((linear & moved) >> n & 1) for n in range(count))
    primals = (forward.copies[n.args[0]] for n in program.values() if n.op is Op.TANGENT)
    is_smooth = not any(masks[each] & rough for each in primals)
    results = [forward.copies[each] for each in program.results]
    return Differentiated(_finished(program, forward.body, results), is_linear, is_smooth)


def directional(program: Program) -> Program:
    """Its x is a point and then a direction, and its result the derivative along that."""

    def seed(gene: Term, direction: int) -> Tangent:
        place, dim = gene.value.args[0], _integer(gene.block, program.dim)
        later = gene.emit(Op.ADD, Term(gene.block, place), dim, kind=Kind.INT)
        later.value.low, later.value.high = place.low + program.dim, place.high + program.dim
        found = gene.emit(Op.GENE, later)
        found.value.shared = False
        return found

    forward = _Forward(program, lambda gene: 1, seed)
    result = forward.tangent_value(forward.body, program.result, 0)
    return _finished(replace(program, dim=2 * program.dim), forward.body, [result])


def _integer(block: Block, number: int) -> Term:
    block.append(value := Value(Op.CONST, Kind.INT, (), number, number, number, shared=True))
    return Term(block, value)


def _finished(program: Program, body: Block, results: list[Value]) -> Program:
    body = dead_code.without_dead_code(body, *results)
    room, (result, *outputs) = placement.place_buffers(body), results
    return replace(program, body=body, result=result, outputs=tuple(outputs), working_numbers=room)


def _masks(body: Block, directions: Callable[[Value], int], rough: int = 0) -> Masks:
    """Dependence through steps and non-reals counts only if it has a `rough` bit to add."""
    masks: Masks = defaultdict(int)
    steps, has_grown = list(walk(body)), True

    def flows() -> Iterator[tuple[Any, int]]:
        for step in steps:
            if isinstance(step, Loop):
                yield from (
                    (n.current, masks[n.initial] | masks[n.following]) for n in step.carried
                )
                continue
            mask = directions(step) if step.op is Op.GENE else 0
            for each in (*step.args, *[step.detail] * (step.op is Op.LOAD)):
                mask |= masks[each]
            target = step.detail if step.op is Op.STORE else step
            if target.kind is not Kind.REAL or (step.op is Op.CALL and step.detail in STEPS):
                mask = mask and rough and mask | rough
            yield target, 0 if step.op is Op.TANGENT else mask

    while has_grown:
        has_grown = False
        for thing, mask in flows():
            if mask & ~masks[thing]:
                masks[thing] |= mask
                has_grown = True
    return masks


class _Forward:
    """Copies a program into `body`, with each value's tangents after it."""

    def __init__(
        self,
        program: Program,
        directions: Callable[[Value], int],
        seed: Callable[[Term, int], Tangent],
    ) -> None:
        self.masks, self._seed = _masks(program.body, directions), seed
        self.copies: dict[Any, Any] = {None: None}
        self.asked: list[tuple[int, Value]] = []
        """The direction of each `TANGENT`, and the value that replaces it."""
        self._tangents: dict[tuple[Value, int], Value | float] = {}
        self._buffers: dict[tuple[Buffer, int | None], Buffer] = {}
        self._loops: dict[Value, Loop] = {}
        self.body: Block = []
        self._block(program.body, self.body)
        for buffer in self._buffers.values():
            buffer.loop = buffer.loop and self._loops.get(buffer.loop.counter)

    def _directions(self, thing: Value | Buffer) -> list[int]:
        mask = self.masks[thing]
        return [n for n in range(mask.bit_length()) if mask >> n & 1]

    def _tangent(self, block: Block, value: Value, direction: int) -> Tangent:
        found = self._tangents.get((value, direction), 0.0)
        return Term(block, found) if isinstance(found, Value) else found

    def tangent_value(self, block: Block, value: Value, direction: int) -> Value:
        return Term(block, value).lifted(self._tangent(block, value, direction)).value

    def _buffer(self, buffer: Buffer, direction: int | None = None) -> Buffer:
        return self._buffers.setdefault((buffer, direction), replace(buffer))

    def _block(self, steps: Block, block: Block) -> None:
        for step in steps:
            if isinstance(step, Loop):
                self._loop(step, block)
            elif step.op is Op.TANGENT:
                self.copies[step] = self.tangent_value(block, step.args[0], step.detail)
                self.asked.append((step.detail, self.copies[step]))
            else:
                self._statement(step, block)

    def _loop(self, loop: Loop, block: Block) -> None:
        copies = self.copies
        copies.update({n: replace(n) for n in (loop.counter, *(n.current for n in loop.carried))})
        copy = self._loops[loop.counter] = Loop(
            copies[loop.counter], copies[loop.count], copies[loop.running]
        )
        copy.is_numpy_sum = loop.is_numpy_sum
        added = []
        for each in loop.carried:
            for direction in self._directions(each.current):
                current = self._tangents[each.current, direction] = Value(Op.CARRIED, Kind.REAL)
                added.append(
                    (current, self.tangent_value(block, each.initial, direction), each, direction)
                )
        self._block(loop.body, copy.body)
        copy.carried = [
            Carried(copies[n.current], copies[n.initial], copies[n.following]) for n in loop.carried
        ]
        for current, initial, each, direction in added:
            following = self.tangent_value(copy.body, each.following, direction)
            copy.carried.append(Carried(current, initial, following))
        block.append(copy)

    def _statement(self, value: Value, block: Block) -> None:
        copy = self.copies[value] = replace(value, args=tuple(self.copies[n] for n in value.args))
        block.append(copy)
        if value.op in (Op.LOAD, Op.STORE):
            copy.detail = self._buffer(value.detail)
            for direction in self._directions(value.detail):
                stored = [self.tangent_value(block, n, direction) for n in value.args[1:]]
                buffer = self._buffer(value.detail, direction)
                block.append(access := Value(value.op, Kind.REAL, (copy.args[0], *stored), buffer))
                self._tangents[value, direction] = access
        elif directions := self._directions(value):
            rule = self._rule(value, Term(block, copy), *(Term(block, n) for n in copy.args))
            for direction in directions:
                found = rule(direction, *(self._tangent(block, n, direction) for n in value.args))
                self._tangents[value, direction] = found.value if isinstance(found, Term) else found

    def _rule(self, value: Value, result: Term, *args: Term) -> Callable[..., Tangent]:
        """The result's tangent, from the direction and the arguments' tangents."""
        match value.op:
            case Op.GENE:
                return lambda direction, _: self._seed(result, direction)
            case Op.SELECT:
                return lambda _, __, a, b: args[0].choose(a, b)
            case Op.DIV:
                inverse, minus = 1 / args[1], -result
                return lambda _, a, b: _combined([_combined([1.0, minus], [a, b])], [inverse])
            case Op.CALL if value.detail in SLOPES:
                slopes = [each(result, *args) for each in SLOPES[value.detail]]
            case Op.CALL:
                raise Unsupported(f"calls {value.detail}, which has no derivative here")
            case Op.MUL if value.args[0] is value.args[1]:
                slopes = [args[0] + args[0], 0]
            case Op.MUL | Op.FMA:
                slopes = [args[1], args[0], 1]
            case _:
                slopes = {Op.ADD: [1, 1], Op.SUB: [1, -1], Op.NEG: [-1]}.get(value.op, [1])
        return lambda _, *tangents: _combined(slopes, tangents)


def _combined(slopes: Any, tangents: Any) -> Tangent:
    """The sum of their products. Either of a pair may be one of Python's numbers."""
    total: Any = 0.0
    for pair in zip(slopes, tangents, strict=False):
        a, b = pair if isinstance(pair[0], Term) else pair[::-1]
        is_first = not isinstance(total, Term) and total == 0
        if b == 0 or a == 0:
            continue
        if not isinstance(a, Term):
            total = total + a * b
        elif is_first:
            total = a if b == 1 else a * b
        else:
            total = a + total if b == 1 else a.emit(Op.FMA, a, b, total)
    return total  # type: ignore[no-any-return]
