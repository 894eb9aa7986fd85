"""LLVM IR for one point, in which the passes of a split loop take the SIMD lanes in turn."""

from typing import Any

from llvmlite import ir

from optidyno.compiler.codegen.cpu import lanes
from optidyno.compiler.codegen.cpu.lanes import I64
from optidyno.compiler.codegen.cpu.operations import Operations
from optidyno.compiler.ir import Buffer, Kind, Loop, Op, Value
from optidyno.compiler.passes.placement import stored_kind
from optidyno.compiler.passes.reductions import Reduction
from optidyno.compiler.passes.splitting import SplitProgram

_WORD = 8


class Memory:
    """Where the genes and the buffers are: in the point's frame, or in the thread's own memory."""

    def __init__(self, split: SplitProgram, first: int) -> None:
        """They begin so many bytes into the frame."""
        self.split, room = split, split.program.working_numbers
        self._genes, ints = first, first + _WORD * split.program.dim
        self._pools = {Kind.INT: ints, Kind.REAL: ints + _WORD * room[Kind.INT]}
        self.frame_bytes = self._pools[Kind.REAL] + _WORD * room[Kind.REAL]
        self._own: dict[Buffer, int] = {}
        self.own_bytes = 0
        for buffer in dict.fromkeys(n for each in split.splits.values() for n in each.private):
            self._own[buffer] = self.own_bytes
            self.own_bytes += _WORD * split.target.lanes * buffer.size

    def start(self, code: Any, frame: Any, buffer: Buffer | None, own: Any = None) -> Any:
        """With no buffer, of the genes."""
        if buffer is None:
            return lanes.at(code, frame, self._genes)
        if buffer in self._own:
            return lanes.at(code, own, self._own[buffer])
        return lanes.at(code, frame, self._pools[stored_kind(buffer)] + _WORD * buffer.offset)


class LaneLoops(Operations):
    """Outside a loop on the lanes every value is a scalar, and every lane has the same fault."""

    def __init__(self, code: Any, memory: Memory, item_size: int, arguments: Any) -> None:
        """The arguments are a phase's."""
        self._frame, part, reals, ints, self._own = arguments
        super().__init__(code, memory.split.target.lanes, item_size, reals, ints, part)
        self._memory, self._splits = memory, memory.split.splits
        self._places = memory.split.places
        self._first_pass: dict[Value, Any] = {}
        self._interleaved: list[Buffer] = []
        """Each lane has its own."""
        self._is_new: Any = None
        """In a short turn, the lanes whose pass has not been made before."""

    def _get(self, value: Value) -> Any:
        return self._operation(value) if value.op is Op.CONST else super()._get(value)

    def _sound_lanes(self) -> Any:
        sound = super()._sound_lanes()
        return sound if self._is_new is None else self._code.and_(sound, self._is_new)

    def _loop(self, loop: Loop) -> None:
        if loop not in self._splits:
            super()._loop(loop)
            return
        assert loop.count
        results = self._reduce(loop, I64(0), self._get(loop.count))
        for each, how, result in zip(
            loop.carried, self._splits[loop].reductions, results, strict=True
        ):
            total = self._combined(how, each.current.kind, self._get(each.initial), result)
            self._variables[each.current] = self._variable(total)

    def _reduce(self, loop: Loop, first: Any, end: Any) -> list[Any]:
        """Runs those passes, and gives what they add to each variable."""
        code, split = self._code, self._splits[loop]
        ways = list(zip(loop.carried, split.reductions, strict=True))
        for each, how in ways:
            start = self._types[each.current.kind](how.identity(each.current.kind))
            self._variables[each.current] = self._variable(
                self._wide(start) if split.has_lanes else start
            )
        if split.has_lanes:
            self._on_lanes(loop, first, end)
            faults = self._across(Reduction.GREATEST, Kind.INT, code.load(self._faults))
            code.store(self._wide(faults), self._faults)
        else:
            with lanes.repeat(code, end, first) as self._values[loop.counter]:
                self._block(loop.body)
                for each in loop.carried:
                    code.store(self._get(each.following), self._variables[each.current])
        return [self._across(how, n.current.kind, self._get(n.current)) for n, how in ways]

    def _on_lanes(self, loop: Loop, first: Any, end: Any) -> None:
        """A last, short turn overlaps the one before, so that no lane reads past the end."""
        code, split = self._code, self._splits[loop]
        self._varying, self._interleaved = split.varying, split.private
        spare = code.urem(code.sub(end, first), I64(self._lanes))
        with lanes.repeat(code, code.sub(end, spare), first, step=self._lanes) as start:
            self._turn(loop, start)
        with code.if_then(code.icmp_signed("!=", spare, I64(0))):
            self._is_new = lanes.from_lane(code, code.sub(I64(self._lanes), spare), self._lanes)
            self._turn(loop, code.sub(end, I64(self._lanes)))
        self._varying, self._interleaved, self._is_new = set(), [], None

    def _turn(self, loop: Loop, start: Any) -> None:
        """A pass for each lane."""
        code, self._first_pass = self._code, {loop.counter: start}
        self._values[loop.counter] = code.add(self._wide(start), lanes.numbers(self._lanes))
        self._block(loop.body)
        for each in loop.carried:
            following = self._get(each.following)
            if self._is_new is not None:
                following = code.select(self._is_new, following, self._get(each.current))
            code.store(following, self._variables[each.current])

    def _across(self, how: Reduction, kind: Kind, vector: Any) -> Any:
        """Combines the lanes, by halves."""
        while lanes.is_vector(vector) and (half := vector.type.count // 2):
            low, high = (
                lanes.shuffle(self._code, vector, vector, range(n, n + half)) for n in (0, half)
            )
            vector = self._combined(how, kind, low, high)
        return lanes.lane(self._code, vector, 0)

    def _combined(self, how: Reduction, kind: Kind, a: Any, b: Any) -> Any:
        code = self._code
        if how is Reduction.SUM:
            return (code.fadd if kind is Kind.REAL else code.add)(a, b)
        if kind is Kind.BOOL:
            return (code.and_ if how is Reduction.ALL else code.or_)(a, b)
        test = "<" if how is Reduction.LEAST else ">"
        if kind is Kind.INT:
            return code.select(code.icmp_signed(test, a, b), a, b)
        stays = code.or_(code.fcmp_ordered(test, a, b), code.fcmp_unordered("!=", a, a))
        return code.select(stays, a, b)

    def _operation(self, value: Value) -> Any:
        if operands := self._memory.split.fused.get(value):
            return lanes.intrinsic(self._code, "fma", *(self._get_for(value, n) for n in operands))
        if value.op is not Op.TABLE or value not in self._places:
            return super()._operation(value)
        table = self._reals if value.kind is Kind.REAL else self._ints
        return self._read(self._addresses(value, table, self._types[value.kind]), value)

    def _load(self, access: Value) -> Any:
        return self._read(self._in_buffer(access), access)

    def _store(self, access: Value, stored: Any) -> None:
        code, addresses = self._code, self._in_buffer(access)
        if self._is_new is not None and access.detail not in self._interleaved:
            stored = code.select(self._is_new, self._wide(stored), self._read(addresses, access))
        stored = self._wide(stored) if self._varying else stored
        if len(addresses) == 1:
            code.store(stored, addresses[0], align=self._item_size)
        for lane, address in enumerate(addresses * (len(addresses) > 1)):
            code.store(lanes.lane(code, stored, lane), address)

    def _in_buffer(self, access: Value) -> list[Any]:
        start = self._memory.start(self._code, self._frame, access.detail, self._own)
        return self._addresses(access, start, self._stored_type(access.detail))

    def _addresses(self, access: Value, start: Any, element: Any) -> list[Any]:
        """One for each lane, or only the first if their entries are the same or side by side."""
        code, entry = self._code, self._get(access.args[0])
        is_interleaved = access.detail in self._interleaved
        if access in self._places and not is_interleaved:
            entry = I64(0)
            for term, weight in self._places[access].items():
                operand = I64(1) if term is None else self._first_pass.get(term) or self._get(term)
                entry = code.add(entry, code.mul(operand, I64(weight)))
        places = [
            lanes.lane(code, entry, n) for n in range(self._lanes if lanes.is_vector(entry) else 1)
        ]
        if is_interleaved:
            places = [
                code.add(code.mul(n, I64(self._lanes)), I64(lane)) for lane, n in enumerate(places)
            ]
        return [lanes.at(code, start, each, element) for each in places]

    def _read(self, addresses: list[Any], access: Value) -> Any:
        code = self._code
        element = (
            self._types[access.kind] if access.op is Op.TABLE else self._stored_type(access.detail)
        )
        if len(addresses) > 1:
            return lanes.lane_by_lane(
                code, element, self._lanes, lambda n: code.load(addresses[n], typ=element)
            )
        is_wide = access in self._places or access.detail in self._interleaved
        wanted = ir.VectorType(element, self._lanes) if is_wide else element
        loaded = code.load(addresses[0], typ=wanted, align=self._item_size)
        return self._wide(loaded) if access in self._varying else loaded
