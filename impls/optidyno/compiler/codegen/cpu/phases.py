"""A split `Program` as LLVM IR: a function for each phase, and an entry point that runs them.

A phase is a top-level loop that is cut into parts, or the statements between two such loops. Each
point has a frame, which holds its genes, its buffers, and whatever one phase leaves for the next.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from llvmlite import ir

from optidyno.compiler.codegen.cpu import lanes
from optidyno.compiler.codegen.cpu.lane_loops import LaneLoops, Memory
from optidyno.compiler.codegen.cpu.lanes import BIT, I32, I64, POINTER
from optidyno.compiler.codegen.cpu.operations import ENTRY_POINT, ENTRY_TYPE, hand_over
from optidyno.compiler.codegen.cpu.threads import CONTROL, LINE, PHASE_TYPE, Threads
from optidyno.compiler.ir import LANES, Block, Kind, Loop, Op, Value, work_of
from optidyno.compiler.passes.dependence import made_in, operands
from optidyno.compiler.passes.splitting import SplitProgram

CONTROL_OFFSET = LINE
"""In the scratch memory, after the points' faults. The frames and the caller's memory follow."""

_WORD = 8
_WORTH_THREADS = 60_000  # operations in a phase, over all the points


@dataclass
class _Phase:
    steps: Block = field(default_factory=list)
    loop: Loop | None = None
    """Its only step, if that is cut into parts."""
    earlier: Loop | None = None
    """It begins by combining the parts of this loop."""


class Phases:
    """The phases of a program, and the layout of their memory."""

    def __init__(self, split: SplitProgram) -> None:
        self.split, self.all = split, [_Phase()]
        for step in split.program.body:
            if isinstance(step, Loop) and step in split.splits and split.splits[step].parts:
                self.all += [_Phase([step], step), _Phase(earlier=step)]
            else:
                self.all[-1].steps.append(step)
        kept = [*split.program.results, *(n for each in self.all for n in self.inputs(each))]
        self.slots = {value: _WORD * n for n, value in enumerate(dict.fromkeys(kept), 1)}
        """After the point's fault."""
        self.partials = _whole_lines(_WORD * (1 + len(self.slots)))
        counts = (each.parts * len(each.reductions) for each in split.splits.values())
        self.memory = Memory(split, self.partials + _whole_lines(_WORD * max(counts, default=0)))
        self.frame_bytes = _whole_lines(self.memory.frame_bytes) | LINE  # odd, for the cache's sets
        self.frames = CONTROL_OFFSET + _whole_lines(CONTROL.itemsize)
        self.own = self.frames + LANES * self.frame_bytes
        self.scratch_bytes = self.own + self.memory.own_bytes

    def inputs(self, phase: _Phase) -> list[Value]:
        """The values that it takes from earlier phases."""
        made = {each.current for each in phase.earlier.carried} if phase.earlier else set()
        for step in phase.steps:
            made |= made_in(step) if isinstance(step, Loop) else {step}
        terms = [n for access, place in self.split.places.items() if access in made for n in place]
        initials = [each.initial for each in phase.earlier.carried] if phase.earlier else []
        used = [*operands(phase.steps), *terms, *initials]
        return [
            n
            for n in dict.fromkeys(used)
            if n is not None and n not in made and n.op is not Op.CONST
        ]


def _whole_lines(size: int) -> int:
    return -(-size // LINE) * LINE


def to_llvm(phases: Phases, gene_size: int, item_size: int) -> str:
    """Genes and costs have `gene_size` bytes, and the arithmetic between has `item_size`."""
    module, program = ir.Module(), phases.split.program
    threads, entry = (
        Threads(module, phases.frame_bytes),
        ir.Function(module, ENTRY_TYPE, ENTRY_POINT),
    )
    rows, count, costs, reals, ints, scratch = entry.args
    code = ir.IRBuilder(entry.append_basic_block())
    gene, number = lanes.real_type(gene_size), lanes.real_type(item_size)
    control, frames, own = (
        lanes.at(code, scratch, each) for each in (CONTROL_OFFSET, phases.frames, phases.own)
    )

    def each_frame() -> Iterator[tuple[Any, Any]]:
        with lanes.repeat(code, count) as point:
            yield point, lanes.at(code, frames, code.mul(point, I64(phases.frame_bytes)))

    for point, frame in each_frame():
        code.store(I32(0), frame)
        row = code.load(lanes.at(code, rows, point, I64), typ=POINTER)
        with lanes.repeat(code, I64(program.dim)) as place:
            value = code.fpext(code.load(lanes.at(code, row, place, gene), typ=gene), number)
            code.store(value, lanes.at(code, phases.memory.start(code, frame, None), place, number))
    for phase in phases.all:
        function = _PhaseWriter(module, phases, phase, item_size).function
        least = I64(int(_WORTH_THREADS / max(work_of(phase.steps), 1)) + (not phase.loop))
        described = {"frames": frames, "reals": reals, "ints": ints, "points": count}
        described |= {"phase": code.ptrtoint(function, I64)}
        described |= {
            "units": code.mul(
                count, I64(phases.split.splits[phase.loop].parts if phase.loop else 1)
            )
        }
        threads.call(code, control, own, code.icmp_signed(">", count, least), **described)
    has_fault = lanes.variable(code, BIT(0))
    for point, frame in each_frame():
        first = lanes.at(code, costs, point, gene)
        for place, each in enumerate(program.results):
            result = code.load(lanes.at(code, frame, phases.slots[each]), typ=number)
            code.store(code.fptrunc(result, gene), lanes.at(code, first, place * LANES, gene))
        code.store(fault := code.load(frame, typ=I32), lanes.at(code, scratch, point, I32))
        code.store(code.or_(code.load(has_fault), code.icmp_signed("!=", fault, I32(0))), has_fault)
    with code.if_then(code.load(has_fault), likely=False):
        hand_over(code, entry.args)
    code.ret_void()
    return str(module)


class _PhaseWriter(LaneLoops):
    def __init__(self, module: Any, phases: Phases, phase: _Phase, item_size: int) -> None:
        self.function = ir.Function(module, PHASE_TYPE, module.get_unique_name("phase"))
        frame, part, reals, ints, own = self.function.args
        for pointer in (reals, ints, own):
            pointer.add_attribute("noalias")
        code = ir.IRBuilder(self.function.append_basic_block())
        super().__init__(code, phases.memory, item_size, self.function.args)
        self._phases = phases
        code.store(self._wide(code.load_atomic(frame, "monotonic", 4, typ=I32)), self._faults)
        for each in phases.inputs(phase):
            self._values[each] = code.load(self._slot(each), typ=self._types[each.kind])
        taken = set(self._values)
        if phase.loop:
            self._part(phase.loop, part)
        else:
            if phase.earlier:
                self._combine_parts(phase.earlier)
            self._block(phase.steps)
            for each in phases.slots:
                is_made = each in self._values or each in self._variables or each.op is Op.CONST
                if is_made and each not in taken:
                    code.store(self._get(each), self._slot(each))
        fault = lanes.lane(code, code.load(self._faults), 0)
        with code.if_then(code.icmp_signed("!=", fault, I32(0)), likely=False):
            code.atomic_rmw("xchg", frame, fault, "monotonic")
        code.ret_void()

    def _slot(self, value: Value) -> Any:
        return lanes.at(self._code, self._frame, self._phases.slots[value])

    def _partial(self, loop: Loop, variable: int, part: Any) -> Any:
        first = self._phases.partials + _WORD * variable * self._splits[loop].parts
        return lanes.at(self._code, lanes.at(self._code, self._frame, first), part, I64)

    def _part(self, loop: Loop, part: Any) -> None:
        code, split = self._code, self._splits[loop]
        assert loop.count
        first = code.mul(part, I64(split.span))
        is_last = code.icmp_signed("==", part, I64(split.parts - 1))
        end = code.select(is_last, self._get(loop.count), code.add(first, I64(split.span)))
        for variable, result in enumerate(self._reduce(loop, first, end)):
            code.store(result, self._partial(loop, variable, part))

    def _combine_parts(self, loop: Loop) -> None:
        code, split = self._code, self._splits[loop]
        for variable, (each, how) in enumerate(zip(loop.carried, split.reductions, strict=True)):
            kind: Kind = each.current.kind
            total = self._variables[each.current] = self._variable(self._get(each.initial))
            with lanes.repeat(code, I64(split.parts)) as part:
                result = code.load(self._partial(loop, variable, part), typ=self._types[kind])
                code.store(self._combined(how, kind, code.load(total), result), total)
