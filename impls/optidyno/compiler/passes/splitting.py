"""Chooses the loops of one evaluation to share out among lanes and threads.

A loop is cut into parts, which go to groups of lanes: a CPU's threads, or a GPU's warps. Within a
part, the passes take the lanes in turn. The parts depend on the program alone, and their results
combine in a fixed order, so a cost does not depend on how many threads there are.
"""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

from optidyno.compiler.ir import Block, Buffer, Kind, Loop, Op, Program, Value, walk, work_of
from optidyno.compiler.passes import dependence, strides
from optidyno.compiler.passes.reductions import Reduction, reductions_of


@dataclass(frozen=True)
class Target:
    """What splitting costs on a kind of processor, in operations on all the lanes of a group."""

    lanes: int
    groups: int
    """How many are assumed to be at work."""
    is_gpu: bool
    """A warp runs loops of any length, and the warps can meet inside a loop."""
    scalar: float
    """An operation outside the lanes."""
    each_pass: float
    """Beside its operations. A GPU waits for memory."""
    gather: float
    lane_sum: float
    barrier: float
    part_work: tuple[float, float]
    """The least and the most that a part should hold."""
    parts: tuple[int, int]
    """The usual limit on their number, and the limit where they would hold too much."""
    least_ordered_terms: int = 2000
    """A shorter sum in Python's own loop keeps its order, and so rounds as Python does."""
    most_private_numbers: int = 1024


CPU = Target(
    lanes=32,  # several registers, to hide the latency of each
    groups=4,
    is_gpu=False,
    scalar=0.18,
    each_pass=1,
    gather=10,
    lane_sum=10,
    barrier=200,
    part_work=(700, 12_000),
    parts=(256, 4096),
)
GPU = Target(
    lanes=32,
    groups=256,
    is_gpu=True,
    scalar=1,
    each_pass=10,
    gather=4,
    lane_sum=30,
    barrier=200,
    part_work=(200, 2000),
    parts=(1024, 8192),
)
WARP = replace(GPU, groups=1)
"""One warp has the whole evaluation."""
_LEAST_WORK, _WORTH_THREADS = 20_000, 1e6
_USUAL_POINTS = 16  # in a batch; they compete for the groups


@dataclass(frozen=True)
class Split:
    """How one loop is shared out."""

    reductions: list[Reduction]
    private: list[Buffer]
    varying: set[Value]
    """What may differ between its passes."""
    has_lanes: bool = True
    """Otherwise a group takes one pass at a time, and a loop inside it may have the lanes."""
    parts: int = 0
    """0 if one group runs it all."""
    span: int = 0
    """The passes in a part. The last part has those that are left."""


class Time(NamedTuple):
    elapsed: float
    total: float
    """Of all the groups together."""


@dataclass(frozen=True, eq=False)
class SplitProgram:
    program: Program
    """Its tables are followed by the transposed copies."""
    target: Target
    splits: dict[Loop, Split]
    places: dict[Value, dependence.Terms]
    """As `strides.Layout` has them."""

    @cached_property
    def fused(self) -> dict[Value, tuple[Value, ...]]:
        """Each addition of a product in NumPy's sums, as `fma` takes it. BLAS fuses these too."""
        loops = (n for n in walk(self.program.body) if isinstance(n, Loop) and n.is_numpy_sum)
        sums = ((each.following, loop.body) for loop in loops for each in loop.carried)
        return {
            each: (*each.args[1].args, each.args[0])
            for each, body in sums
            if each.op is Op.ADD and each.args[1].op is Op.MUL and each.args[1] in body
        }

    def signature(self) -> str:
        """All that its code depends on, beside the program's text."""
        steps = list(walk(self.program.body))
        counters = (value for step in steps if isinstance(step, Loop) for value in _variables(step))
        number = {each: place for place, each in enumerate([None, *steps, *counters])}
        splits = [
            (number[loop], n.reductions, n.has_lanes, n.parts, n.span, _rooms(n.private))
            for loop, n in self.splits.items()
        ]
        places = [
            (number[access], [(number[term], weight) for term, weight in terms.items()])
            for access, terms in self.places.items()
        ]
        return repr((self.target.lanes, splits, places, [number[each] for each in self.fused]))

    def has_split(self, step: Value | Loop) -> bool:
        """Whether the step is a split loop, or holds one."""
        return isinstance(step, Loop) and any(each in self.splits for each in walk([step]))


def _variables(loop: Loop) -> list[Value]:
    return [loop.counter, *(each.current for each in loop.carried)]


def _rooms(buffers: list[Buffer]) -> list[tuple[Kind, int, int]]:
    return [(each.kind, each.offset, each.size) for each in buffers]


@dataclass
class Plan:
    splits: dict[Loop, Split] = field(default_factory=dict)
    time: Time = field(default=Time(0, 0))

    def add(self, other: "Plan") -> None:
        self.splits |= other.splits
        self.time = Time(self.time.elapsed + other.time.elapsed, self.time.total + other.time.total)


_plans = WeakKeyDictionary[Program, dict[Target, Plan]]()
_made = WeakKeyDictionary[Program, dict[Target, SplitProgram]]()


def plan_for(program: Program, target: Target) -> Plan:
    """The quickest by the target's costs. It may split nothing."""
    if target not in (known := _plans.setdefault(program, {})):
        has_groups, planner = target.groups > 1, _Planner(program, target)
        known[target] = planner.block(program.body, has_groups, not (target.is_gpu and has_groups))
    return known[target]


def split(program: Program, target: Target) -> SplitProgram:
    if target not in (known := _made.setdefault(program, {})):
        plan = plan_for(program, target)
        on_lanes = [(loop, each.varying) for loop, each in plan.splits.items() if each.has_lanes]
        layout = strides.layout_for(program, on_lanes)
        extended = replace(program, reals=layout.reals, ints=layout.ints)
        known[target] = SplitProgram(extended, target, plan.splits, layout.places)
    return known[target]


def cpu_work(program: Program, target: Target = CPU) -> float:
    """As `Program.lane_work`, when it is split."""
    return plan_for(program, target).time.total * target.lanes


def pays_on_cpu(program: Program, target: Target = CPU) -> bool:
    """Against a point to each lane, which small batches leave half idle, and threads too."""
    if (work := program.work) < _LEAST_WORK:
        return False
    return cpu_work(program, target) < program.lane_work * (2 if work < _WORTH_THREADS else 4)


class _Planner:
    def __init__(self, program: Program, target: Target) -> None:
        self._target, self._uses = target, dependence.buffers(program.body)
        self._group_private: list[Buffer] = []
        self._long_sums = set(_long_sums(program.body, target.least_ordered_terms))
        self._analysed = cache(self._analyse)

    def block(self, block: Block, has_groups: bool, has_lanes: bool) -> Plan:
        """The flags say what is still free to be shared out."""
        values: Block = [step for step in block if isinstance(step, Value)]
        own = self._target.scalar * (work_of(values) + self._target.each_pass)
        plan = Plan(time=Time(own, own))
        for step in block:
            if isinstance(step, Loop):
                plan.add(self._loop(step, has_groups, has_lanes))
        return plan

    def _loop(self, loop: Loop, has_groups: bool, has_lanes: bool) -> Plan:
        target = self._target
        body = self.block(loop.body, has_groups and target.is_gpu, has_lanes)
        options = [Plan(body.splits, Time(*(loop.passes * each for each in body.time)))]
        is_small = target.scalar * work_of([loop]) < 2 * target.lane_sum
        if is_small or not (found := self._analysed(loop)):
            return options[0]
        whole, lane_work = found
        written = dependence.buffers(loop.body, Op.STORE)
        if has_lanes and lane_work and written.keys().isdisjoint(self._group_private):
            time = math.ceil(loop.passes / target.lanes) * lane_work + target.lane_sum
            options.append(Plan({loop: whole}, Time(time, time)))
        if has_groups and loop.count and loop.count.op is Op.CONST:
            if lane_work:
                options.append(self._in_parts(loop, True, Plan(time=Time(lane_work, lane_work))))
            # On a GPU each lane has a copy, which all must write.
            self._group_private = whole.private
            options.append(self._in_parts(loop, False, self.block(loop.body, False, True)))
            self._group_private = []
        return min(options, key=lambda each: each.time.elapsed + each.time.total / _USUAL_POINTS)

    def _in_parts(self, loop: Loop, has_lanes: bool, body: Plan) -> Plan:
        target, found = self._target, self._analysed(loop)
        assert found
        width, each = target.lanes if has_lanes else 1, max(body.time.total, 1)
        turns = math.ceil(loop.passes / width)
        (least, most), (usual, most_parts) = target.part_work, target.parts
        span = math.ceil(max(least / each, min(turns / usual, most / each), turns / most_parts))
        parts = max((math.ceil if target.is_gpu else math.floor)(loop.passes / span / width), 1)
        total = turns * each + parts * target.lane_sum * has_lanes
        time = Time(total / min(parts, target.groups) + target.barrier, total)
        cut = replace(found[0], has_lanes=has_lanes, parts=parts, span=span * width)
        return Plan(body.splits | {loop: cut}, time)

    def _analyse(self, loop: Loop) -> tuple[Split, float] | None:
        """If its passes are independent: also the work of one on lanes, or 0 if it cannot be."""
        target, private = self._target, dependence.private_buffers(loop, self._uses)
        if loop.count is None or loop.running or (reductions := reductions_of(loop)) is None:
            return None
        is_ordered = not loop.is_numpy_sum and any(
            how is Reduction.SUM and each.current.kind is Kind.REAL
            for how, each in zip(reductions, loop.carried, strict=True)
        )
        if is_ordered and loop not in self._long_sums:
            return None
        is_roomy = sum(each.size for each in private) <= target.most_private_numbers
        if not (is_roomy and dependence.has_disjoint_passes(loop, private)):
            return None
        varying = dependence.varying_in(loop, private)
        counts = {step.count for step in walk(loop.body) if isinstance(step, Loop)}
        whole = Split(reductions, private, varying)
        if not target.is_gpu and (loop.count.low < target.lanes or counts & varying):
            return whole, 0
        gathers = strides.gathers(loop, varying)
        return whole, self._lane_work(loop.body, varying, gathers) + target.each_pass

    def _lane_work(self, block: Block, varying: set[Value], gathers: set[Value]) -> float:
        return sum(
            step.passes * self._lane_work(step.body, varying, gathers)
            if isinstance(step, Loop)
            else work_of([step]) * (1 if step in varying and step.kind is Kind.REAL else 0.25)
            + (step in gathers) * self._target.gather
            for step in block
        )


def _long_sums(block: Block, least: int, variables: Container[Value] = ()) -> Iterator[Loop]:
    """The loops of so many terms, and those inside them that go on with the same variables."""
    for step in block:
        if isinstance(step, Loop):
            is_long = _terms(step) >= least or any(n.initial in variables for n in step.carried)
            yield from [step] * is_long
            yield from _long_sums(step.body, least, {n.current for n in step.carried if is_long})


def _terms(loop: Loop) -> float:
    return loop.passes * max(sum(_terms(n) for n in loop.body if isinstance(n, Loop)), 1)
