"""An objective as a CUDA device function that a team of blocks runs together, on one point.

The warps share out the parts of each split loop. Every thread runs the statements between those,
and so has their values, except that the leader alone runs any that write to the team's memory.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from optidyno.compiler.codegen.gpu import branchless
from optidyno.compiler.codegen.gpu.cuda import (
    SMALL_BUFFER,
    STORED,
    DeviceObjective,
    literal,
    prelude,
    type_of,
)
from optidyno.compiler.ir import Block, Buffer, Kind, Loop, Op, Program, Value, walk
from optidyno.compiler.passes import precision, splitting
from optidyno.compiler.passes.dependence import accesses, buffers, operands, results
from optidyno.compiler.passes.placement import stored_kind
from optidyno.compiler.passes.reductions import Reduction
from optidyno.compiler.passes.splitting import SplitProgram

TEAM_THREADS = 256
"""In each block."""
_WORD = 8


@dataclass(frozen=True)
class TeamObjective:
    objective: DeviceObjective
    team_bytes: int
    """The memory that each team needs."""
    most_blocks: int
    """A larger team would have idle blocks."""
    threads: int
    """In each block."""


def for_teams(
    whole: DeviceObjective, target: splitting.Target = splitting.GPU, has_own_data: bool = False
) -> TeamObjective:
    """From the form for one thread. It must be of a staged program."""
    assert whole.program
    split, dtype = splitting.split(whole.program, target), whole.reals.dtype
    writer = _TeamWriter(
        split, whole.arithmetic != dtype, whole.arithmetic.itemsize == 8, has_own_data
    )
    threads = TEAM_THREADS if target.groups > 1 else target.lanes
    lines = [f"#define TEAM_THREADS {threads}", f"#define BANK_WORDS {writer.bank_words}"]
    lines += [branchless.PRELUDE, '#include "team.cuh"', *writer.lines]
    objective = replace(
        whole,
        source="\n".join([prelude(dtype), *lines]),
        reals=precision.as_table(split.program.reals, dtype, whole.arithmetic),
        ints=split.program.ints,
        is_for_teams=True,
        working_bytes=_WORD * sum(each.size for each in writer.own_buffers),
    )
    words = 2 * writer.bank_words + sum(split.program.working_numbers.values())
    warps = max((each.parts for each in split.splits.values()), default=1)
    return TeamObjective(
        objective, _WORD * words, max(-(-warps * target.lanes // threads), 1), threads
    )


class _TeamWriter(branchless.BranchlessWriter):
    signature = """__device__ __forceinline__ real cost_of(
    Team& team, const real* __restrict__ x, const real* __restrict__ reals, long long* ints)"""

    def __init__(
        self, split: SplitProgram, is_wider: bool, is_float64: bool, has_own_data: bool
    ) -> None:
        found = (branchless.by_constants(loop, each.varying) for loop, each in split.splits.items())
        self.is_float64, self.by_constants = is_float64, set[Value]().union(*found)
        self._split, self._splits, body = split, split.splits, split.program.body
        self._shared = _shared_buffers(split)
        self.own_buffers = [each for each in buffers(body) if each not in self._shared]
        self.bank_words = 1
        terms = (term for place in split.places.values() for term in place if term)
        self._uses = Counter([*operands(body), *terms, *split.program.results])
        by_all = [step for steps, is_led in self._stretches(body) if not is_led for step in steps]
        self._all_read = not self._shared.isdisjoint(buffers(by_all, Op.LOAD))
        """Threads read the team's memory with no barrier after."""
        self._runner = "team"
        """Or "warp" or "thread": who runs the present statement together."""
        super().__init__(split.program, is_wider, has_own_data)

    def _stretches(self, block: Block) -> Iterator[tuple[Block, bool]]:
        return _stretches(block, self._split, self._shared)

    def _declare_buffers(self, program: Program) -> None:
        for each in buffers(program.body):
            kind, name = stored_kind(each), self._name(each)
            if each in self._shared:
                word = each.offset + (kind is Kind.REAL) * program.working_numbers[Kind.INT]
                self.lines.append(f"  auto* const {name} = team.buffer<{STORED[kind]}>({word});")
            else:
                self.lines.append(f"  {STORED[kind]} {name}[{each.size}] = {{}};")

    def _block(self, block: Block, indent: str) -> None:
        if self._runner != "team":
            super()._block(block, indent)
            return
        for has_split, run in groupby(block, self._split.has_split):
            steps = list(run)
            before, led, after = (
                (steps, [], []) if has_split else _around_writes(steps, self._shared)
            )
            super()._block(before, indent)
            if led:
                self._by_leader(led, indent)
            super()._block(after, indent)

    def _by_leader(self, block: Block, indent: str) -> None:
        constants: Block = [n for n in block if isinstance(n, Value) and n.op is Op.CONST]
        rest = [step for step in block if not (isinstance(step, Value) and step.op is Op.CONST)]
        inside = Counter(operands(rest))
        told = {self._name(n): type_of(n) for n in results(rest) if self._uses[n] > inside[n]}
        self.bank_words = max(self.bank_words, len(told) + 1)
        super()._block(constants, indent)
        self._add(indent, "team.sync();", "if (team.is_leader()) {")
        self._runner = "thread"
        self._block(rest, indent + "  ")
        self._runner = "team"
        self._add(indent, *(f"  team.put({n}, {name});" for n, name in enumerate(["fault", *told])))
        self._add(indent, "}", "team.sync();", "fault = team.get<int>(0);")
        for word, (name, type_name) in enumerate(told.items(), 1):
            self._add(indent, f"const {type_name} {name} = team.get<{type_name}>({word});")
        self._add(indent, "team.change_banks();")

    def _add(self, indent: str, *lines: str) -> None:
        self.lines += [indent + each for each in lines]

    def _loop(self, loop: Loop, indent: str) -> None:
        if loop not in self._splits:
            super()._loop(loop, indent)
        elif self._splits[loop].parts:
            self._in_parts(loop, indent)
        else:
            self._add(indent, "__syncwarp();")
            self._reduce(loop, "0", self._name(loop.count), indent)
            for name, type_name, how, initial in self._variables(loop):
                self._add(indent, f"{name} = {how}::of<{type_name}>({initial}, {name});")
            self._add(indent, "__syncwarp();")

    def _variables(self, loop: Loop) -> list[tuple[str, str, str, str]]:
        """Each one's name, type, reduction and initial value. A fault is kept as they are."""
        found = [
            (self._name(n.current), type_of(n.current), how.name.title(), self._name(n.initial))
            for n, how in zip(loop.carried, self._splits[loop].reductions, strict=True)
        ]
        may_fault = bool(accesses(loop.body, Op.FAULT, Op.CHECKED))
        return [*found, *[("fault", "int", "Greatest", "fault")] * may_fault]

    def _in_parts(self, loop: Loop, indent: str) -> None:
        split, variables = self._splits[loop], self._variables(loop)
        self.bank_words = max(self.bank_words, split.parts * len(variables))
        if self._all_read and not self._shared.isdisjoint(buffers(loop.body, Op.STORE)):
            self._add(indent, "team.sync();")
        self._add(
            indent,
            f"for (long long part = team.warp(); part < {split.parts}; part += team.warps()) {{",
            f"  const {type_of(loop.counter)} first = part * {split.span};",
            f"  const {type_of(loop.counter)} end = "
            f"part == {split.parts - 1} ? {self._name(loop.count)} : first + {split.span};",
        )
        self._reduce(loop, "first", "end", indent + "  ")
        for place, (name, *_) in enumerate(variables):
            self._add(indent, f"  if (lane() == 0) team.put({place * split.parts} + part, {name});")
        self._add(indent, "}", "team.sync();")
        for place, (name, type_name, how, initial) in enumerate(variables):
            total = f"team.total<{how}, {type_name}>({place * split.parts}, {split.parts})"
            declared = name if name == "fault" else f"const {type_name} {name}"
            self._add(indent, f"{declared} = {how}::of<{type_name}>({initial}, {total});")
        self._add(indent, "team.change_banks();")

    def _reduce(self, loop: Loop, first: str, end: str, indent: str) -> None:
        """Runs those passes in a warp. Every lane then has what they add to each variable."""
        split, counter, before = self._splits[loop], self._name(loop.counter), self._runner
        for each, how in zip(loop.carried, split.reductions, strict=True):
            start = _identity(how, each.current.kind)
            self._add(indent, f"{type_of(each.current)} {self._name(each.current)} = {start};")
        self._runner = "thread" if split.has_lanes else "warp"
        start, step = (
            (f"{first} + lane()", self._split.target.lanes) if split.has_lanes else (first, 1)
        )
        is_flat = not any(isinstance(each, Loop) for each in loop.body)
        header = (
            f"{type_of(loop.counter)} {counter} = {start}; {counter} < {end}; {counter} += {step}"
        )
        self._passes(loop, header, indent, 2 if is_flat and len(loop.body) < 200 else 1)
        self._runner = before
        for name, _, how_name, _ in self._variables(loop) * split.has_lanes:
            self._add(indent, f"{name} = across_lanes<{how_name}>({name});")

    def _statement(self, value: Value) -> str:
        text = super()._statement(value)
        if value.op is Op.STORE and self._runner == "warp" and value.detail in self._shared:
            return f"__syncwarp(); {text} __syncwarp();"  # all the lanes write the same
        return text

    def _expression(self, value: Value, args: list[str]) -> str:
        if fused := self._split.fused.get(value):
            return f"fma({', '.join(map(self._name, fused))})"
        if value.op is not Op.TABLE or value not in self._split.places:
            return super()._expression(value, args)
        terms = (
            str(weight) if term is None else f"{weight}ll * {self._name(term)}"
            for term, weight in self._split.places[value].items()
        )
        return f"__ldg({self._table(value)} + ({' + '.join(terms)}))"


def _identity(how: Reduction, kind: Kind) -> str:
    start = how.identity(kind)
    return literal(float(start), "number") if kind is Kind.REAL else f"{int(start) % 2**64}ULL"


def _shared_buffers(split: SplitProgram) -> set[Buffer]:
    """Those in the team's memory. Of any other, each thread has its own."""
    private = {buffer for each in split.splits.values() for buffer in each.private}
    shared = {each for each in buffers(split.program.body) if each.size > SMALL_BUFFER}
    shared = shared.union(*(buffers(loop.body, Op.STORE) for loop in split.splits)) - private
    while True:
        stretches = _stretches(split.program.body, split, shared)
        led = [step for steps, is_led in stretches if is_led for step in steps]
        if shared >= (written := set(buffers(led, Op.STORE))):
            return shared
        shared |= written


def _stretches(
    block: Block, split: SplitProgram, shared: set[Buffer]
) -> Iterator[tuple[Block, bool]]:
    """All that is outside the split loops, and whether the leader alone runs each stretch."""
    for has_split, run in groupby(block, split.has_split):
        if not has_split:
            yield from zip(_around_writes(list(run), shared), (False, True, False), strict=True)
            continue
        for step in run:
            if isinstance(step, Loop) and step not in split.splits:
                yield from _stretches(step.body, split, shared)


def _around_writes(block: Block, shared: set[Buffer]) -> tuple[Block, Block, Block]:
    """Cuts it before the first statement that writes to a shared buffer, and after the last."""
    writes = [
        place
        for place, step in enumerate(block)
        if any(
            isinstance(n, Value) and n.op is Op.STORE and n.detail in shared for n in walk([step])
        )
    ]
    first, end = (writes[0], writes[-1] + 1) if writes else (0, 0)
    return block[:first], block[first:end], block[end:]
