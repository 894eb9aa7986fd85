"""The operations and loops of a `Program` as LLVM IR, whatever it is that the lanes stand for."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

from optidyno.compiler.codegen.cpu import lanes
from optidyno.compiler.codegen.cpu.lanes import BIT, I32, I64, POINTER
from optidyno.compiler.codegen.cpu.vector_math import VectorMath
from optidyno.compiler.ir import (
    CALLBACK_SLOT,
    RUN,
    Block,
    Buffer,
    Kind,
    Loop,
    Op,
    Value,
    is_small_angle,
)

ENTRY_POINT = "evaluate"
ENTRY_TYPE = ir.FunctionType(ir.VoidType(), [POINTER, I64, *[POINTER] * 4])
"""As `Evaluator` describes it."""

_COMPARISONS = {Op.LT: "<", Op.LE: "<=", Op.EQ: "==", Op.NE: "!="}
_REAL_OPS = {Op.ADD: "fadd", Op.SUB: "fsub", Op.MUL: "fmul", Op.DIV: "fdiv", Op.NEG: "fneg"}
_INT_OPS = {Op.QUOT: "sdiv", Op.REM: "srem", Op.AND: "and_", Op.OR: "or_", Op.NOT: "not_"}
_INT_OPS |= {Op.SHR: "ashr"} | {
    op: op.name.lower() for op in (Op.ADD, Op.SUB, Op.MUL, Op.XOR, Op.SHL)
}


def hand_over(code: Any, arguments: tuple[Any, ...]) -> None:
    """Has Python fill in the costs of the points whose faults begin the scratch memory.

    The arguments are the entry point's.
    """
    slot = code.gep(arguments[4], [I64(CALLBACK_SLOT)], source_etype=I64)
    code.call(code.inttoptr(code.load(slot, typ=I64), ENTRY_TYPE.as_pointer()), arguments)


class Operations(ABC):
    """Writes one function. A value in `_varying` is a vector, and any other a scalar."""

    def __init__(
        self, code: Any, lane_count: int, item_size: int, reals: Any, ints: Any, count: Any
    ) -> None:
        """`count` is any argument that is never negative."""
        self._code, self._lanes, self._item_size = code, lane_count, item_size
        self._reals, self._ints, self._math = reals, ints, VectorMath(code, item_size)
        self._hidden_zero = code.lshr(count, I64(63))  # LLVM cannot tell that it is zero
        self._types = {Kind.BOOL: BIT, Kind.INT: I64, Kind.REAL: lanes.real_type(item_size)}
        self._varying: set[Value] = set()
        self._values: dict[Value, Any] = {}
        self._variables: dict[Value, Any] = {}
        self._faults = self._variable(lanes.constant(ir.VectorType(I32, lane_count), 0))

    @abstractmethod
    def _load(self, access: Value) -> Any:
        """From x, or from a buffer in its stored type."""

    @abstractmethod
    def _store(self, access: Value, stored: Any) -> None: ...

    def _sound_lanes(self) -> Any:
        """Those with no fault so far. The others hold nonsense, on which a loop might never end."""
        faults = self._code.load(self._faults)
        return self._code.icmp_signed("==", faults, lanes.constant(faults.type, 0))

    def _stored_type(self, buffer: Buffer | None) -> Any:
        return self._types[max(buffer.kind, Kind.INT) if buffer else Kind.REAL]

    def _variable(self, initial: Any) -> Any:
        return lanes.variable(self._code, initial)

    def _goes_on(self, loop: Loop) -> Any:
        if loop.running is None:
            return BIT(1)
        running = self._wide(self._get(loop.running))
        return lanes.any_lane(self._code, self._code.and_(running, self._sound_lanes()))

    def _get(self, value: Value) -> Any:
        if value in self._variables:
            return self._code.load(self._variables[value])
        return self._values[value]

    def _wide(self, operand: Any) -> Any:
        return lanes.splat(self._code, operand, self._lanes)

    def _get_for(self, user: Value, value: Value) -> Any:
        return self._wide(self._get(value)) if user in self._varying else self._get(value)

    def _block(self, block: Block) -> None:
        for step in block:
            if isinstance(step, Loop):
                self._loop(step)
            else:
                self._values[step] = self._operation(step)

    def _loop(self, loop: Loop) -> None:
        code = self._code
        for each in loop.carried:
            self._variables[each.current] = self._variable(
                self._get_for(each.current, each.initial)
            )
        count = None if loop.count is None else self._get(loop.count)
        with (
            self._runs(loop, count) as (first, end),
            lanes.repeat(code, end, first, lambda: self._goes_on(loop)) as counter,
        ):
            self._values[loop.counter] = counter
            self._block(loop.body)
            following = [self._get_for(each.current, each.following) for each in loop.carried]
            for each, value in zip(loop.carried, following, strict=True):
                code.store(value, self._variables[each.current])

    @contextmanager
    def _runs(self, loop: Loop, count: Any) -> Iterator[tuple[Any, Any]]:
        """Gives the first pass and the end of each run of a long sum, or of the whole loop."""
        code = self._code
        if not loop.has_runs:
            yield I64(0), count
            return
        sums = [self._variables[each.current] for each in loop.carried]
        with lanes.repeat(code, count, step=RUN) as first:
            earlier = [code.load(each) for each in sums]
            for each, total in zip(sums, earlier, strict=True):
                code.store(lanes.constant(total.type, 0), each)
            yield first, lanes.intrinsic(code, "smin", code.add(first, I64(RUN)), count)
            for each, total in zip(sums, earlier, strict=True):
                code.store(code.fadd(total, code.load(each)), each)

    def _operation(self, value: Value) -> Any:
        code, op = self._code, value.op
        if op is Op.CONST:
            return self._types[value.kind](value.detail)
        if op is Op.PARAMETER:
            return self._table(Kind.REAL, value.detail, I64(0))
        if op in (Op.GENE, Op.LOAD):
            loaded = self._load(value)
            is_flag = value.kind is Kind.BOOL
            return code.trunc(loaded, lanes.like(loaded, BIT)) if is_flag else loaded
        if op is Op.STORE:
            kind, operand = value.detail.kind, self._get(value.args[1])
            return self._store(value, self._convert(operand, kind, max(kind, Kind.INT)))
        args = [self._get_for(value, arg) for arg in value.args]
        on_reals = value.args[-1].kind is Kind.REAL
        if op is Op.TABLE:
            return self._table(value.kind, value.detail.offset, args[0])
        if op in (Op.FAULT, Op.CHECKED):
            faults = code.load(self._faults)
            number = lanes.constant(faults.type, value.detail)
            is_first = code.and_(self._wide(args[-1]), self._sound_lanes())
            code.store(code.select(is_first, number, faults), self._faults)
            return args[0]
        if op is Op.CALL:
            return self._math.call(value.detail, args, is_small_angle(value.args[0]))
        if op is Op.FMA:
            return lanes.intrinsic(code, "fma", *args)
        if op is Op.CONVERT:
            return self._convert(args[0], value.args[0].kind, value.kind)
        if op is Op.SELECT:
            return code.select(self._get(value.args[0]), *args[1:])
        if op in _COMPARISONS and on_reals:
            return (code.fcmp_unordered if op is Op.NE else code.fcmp_ordered)(
                _COMPARISONS[op], *args
            )
        if op in _COMPARISONS:
            return code.icmp_signed(_COMPARISONS[op], *args)
        result = getattr(code, (_REAL_OPS if on_reals else _INT_OPS)[op])(*args)
        if op is Op.MUL and not on_reals and lanes.is_vector(result):
            # LLVM 22 on x86 can miscompile a long right shift of a product of 16-bit numbers, as
            # in `a * b // -2`. Adding a zero that it cannot see hides the product.
            return code.add(result, self._wide(self._hidden_zero))
        return result

    def _convert(self, operand: Any, source: Kind, target: Kind) -> Any:
        code, wanted = self._code, lanes.like(operand, self._types[target])
        if source is target:
            return operand
        if source is Kind.REAL:  # the plain conversion is undefined for NaN
            name = f"llvm.fptosi.sat.{lanes.suffix(wanted)}.{lanes.suffix(operand.type)}"
            return lanes.call(code, name, wanted, operand)
        if target is Kind.INT:
            return code.zext(operand, wanted)
        return (code.uitofp if source is Kind.BOOL else code.sitofp)(operand, wanted)

    def _table(self, kind: Kind, offset: int, place: Any) -> Any:
        code, element = self._code, self._types[kind]
        table = code.gep(
            self._reals if kind is Kind.REAL else self._ints, [I64(offset)], source_etype=element
        )

        def read(lane: int) -> Any:
            return code.load(
                code.gep(table, [lanes.lane(code, place, lane)], source_etype=element), typ=element
            )

        return (
            lanes.lane_by_lane(code, element, self._lanes, read)
            if lanes.is_vector(place)
            else read(0)
        )
