"""An objective as a CUDA device function: `real cost_of(x, reals, ints)`, one point to a thread.

Only numbers reach the generated text, never a name or a string from the user's program.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.polynomials import BY_ITEM_SIZE
from optidyno.compiler.ir import (
    FAULT_SLOT,
    RUN,
    Block,
    Fault,
    Kind,
    Loop,
    Op,
    Program,
    Table,
    Value,
    is_small_angle,
    walk,
)
from optidyno.compiler.passes import precision
from optidyno.compiler.passes.placement import stored_kind
from optidyno.compiler.refusal import Unsupported
from optidyno.core.errors import ObjectiveError
from optidyno.devices.cuda.driver import Device

SMALL_BUFFER = 64  # entries; it has an array of its own, which may then go into registers

SIGNATURE = """__device__ __forceinline__ real cost_of(
    const real* __restrict__ x, const real* __restrict__ reals, long long* ints)"""
_INFIX = {Op.ADD: "+", Op.SUB: "-", Op.MUL: "*", Op.DIV: "/", Op.QUOT: "/", Op.REM: "%"}
_INFIX |= {Op.LT: "<", Op.LE: "<=", Op.EQ: "==", Op.NE: "!=", Op.AND: "&", Op.OR: "|", Op.XOR: "^"}
_INFIX |= {Op.SHL: "<<", Op.SHR: ">>"}
_RENAMED = {"to_float32": "float", "pow": "whole_pow"}
_MAY_WRAP = (Op.ADD, Op.SUB, Op.MUL, Op.SHL)
STORED = {Kind.INT: "long long", Kind.REAL: "number"}
_UNROLL_FULLY = 1200  # operations; enough to hide latency without straining the instruction cache


class NeedsCpu(ObjectiveError):
    """The GPU came to a point that only Python can evaluate."""


@dataclass(frozen=True, eq=False)
class DeviceObjective:
    source: str
    reals: NDArray[Any]
    ints: NDArray[np.int64]
    faults: list[Fault]
    work: float
    """Roughly how many operations one evaluation takes."""
    arithmetic: np.dtype[Any]
    working_bytes: int = 0
    device_tables: tuple[Table, ...] = ()
    """As `Program.device_tables`."""
    program: Program | None = None
    """None for CUDA C."""
    is_for_teams: bool = False
    """Its `cost_of` takes a `Team` first."""

    def check_room(self, device: Device) -> None:
        if not device.has_room_in_threads(self.working_bytes):
            needed = device.bytes_for_threads(self.working_bytes) / 2**30
            raise Unsupported(f"needs {needed:.1f} GiB of working arrays on the {device.name}")

    def raise_fault(self, number: int) -> None:
        """Whatever the kernel left in its fault slot."""
        if number:
            what, is_error = self.faults[number - 1]
            remedy = "gives the Python traceback" if is_error else "hands such points to Python"
            raise (ObjectiveError if is_error else NeedsCpu)(
                f'the objective {what} at a point inside the bounds; backend="numba" {remedy}'
            )


def from_program(
    program: Program, dtype: np.dtype[Any], arithmetic: np.dtype[Any]
) -> DeviceObjective:
    reals = precision.as_table(program.reals, dtype, arithmetic)
    size = program.working_bytes(arithmetic.itemsize)
    source = prelude(dtype) + to_cuda(program, is_wider=arithmetic != dtype)
    return DeviceObjective(
        source,
        reals,
        program.ints,
        program.faults,
        program.work,
        arithmetic,
        size,
        program.device_tables,
        program,
    )


def to_cuda(program: Program, is_wider: bool = False) -> str:
    """If `is_wider`, it computes in float64 though `real` is float32."""
    return "\n".join(Writer(program, is_wider).lines)


def real_alias(dtype: np.dtype[Any]) -> str:
    return f"using real = {'float' if dtype.itemsize == 4 else 'double'};\n"


def prelude(dtype: np.dtype[Any]) -> str:
    constants = BY_ITEM_SIZE[dtype.itemsize]
    return (
        f"{real_alias(dtype)}"
        f"#define PI_PARTS {', '.join(map(literal, constants.pi_parts))}\n"
        f"#define SINE_COEFFICIENTS {', '.join(map(literal, constants.sine))}\n"
        f"#define ROUNDER {literal(constants.rounder)}\n"
        '#include "maths.cuh"\n'
    )


def literal(number: float, type_name: str = "real") -> str:
    if math.isfinite(number):
        return f"{type_name}({number!r})"
    return "not_a_number()" if math.isnan(number) else f"({'-' if number < 0 else ''}infinity())"


def type_of(value: Value) -> str:
    if value.kind is Kind.INT:  # 64-bit arithmetic costs a GPU at least twice as much
        return "int" if max(-value.low, value.high) < 2**31 - 1 else "long long"
    return "number" if value.kind is Kind.REAL else "bool"


class Writer:
    """Writes `cost_of` into `lines`."""

    signature = SIGNATURE

    def __init__(self, program: Program, is_wider: bool, has_own_data: bool = False) -> None:
        """If it `has_own_data`, each call is given its varying tables, and gives back its fault."""
        more = ", const real* __restrict__ own, int& fault" * has_own_data
        more += ", real* outputs" * bool(program.outputs)
        self.lines = [
            f"{self.signature.removesuffix(')')}{more}) {{",
            f"  using number = {'double' if is_wider else 'real'};",
            "  const number* data = reinterpret_cast<const number*>(reals);",
            *["  int fault = 0;"] * (not has_own_data),
        ]
        self._has_own_data = has_own_data
        self._names: dict[object, str] = {}
        self._is_wider = is_wider
        self._declare_buffers(program)
        self._block(program.body, "  ")
        self.lines += [f"  outputs[{n}] = {self._name(v)};" for n, v in enumerate(program.outputs)]
        self.lines += [f"  if (fault) ints[{FAULT_SLOT}] = fault;"] * (not has_own_data)
        self.lines += [f"  return {self._name(program.result)};", "}", ""]

    def _declare_buffers(self, program: Program) -> None:
        buffers = dict.fromkeys(n.detail for n in program.values() if n.op in (Op.LOAD, Op.STORE))
        for kind, element in STORED.items():
            pool, own = f"{kind.name.lower()}_pool", [n for n in buffers if stored_kind(n) is kind]
            if any(each.size > SMALL_BUFFER for each in own):
                self.lines.append(f"  {element} {pool}[{program.working_numbers[kind]}] = {{}};")
            for each in own:
                if each.size > SMALL_BUFFER:
                    self.lines.append(f"  {element}* {self._name(each)} = {pool} + {each.offset};")
                else:
                    self.lines.append(f"  {element} {self._name(each)}[{each.size}] = {{}};")

    def _name(self, thing: object) -> str:
        return self._names.setdefault(thing, f"v{len(self._names)}")

    def _table(self, access: Value) -> str:
        if self._has_own_data and access.detail.varies:
            return "own"
        return "data" if access.kind is Kind.REAL else "ints"

    def _block(self, block: Block, indent: str) -> None:
        for step in block:
            if isinstance(step, Loop):
                self._loop(step, indent)
            else:
                self.lines.append(indent + self._statement(step))

    def _loop(self, loop: Loop, indent: str) -> None:
        name, lines, counter = self._name, self.lines, self._name(loop.counter)
        for each in loop.carried:
            lines.append(
                f"{indent}{type_of(each.current)} {name(each.current)} = {name(each.initial)};"
            )
        tests = [f"{counter} < {name(loop.count)}"] if loop.count else []
        tests += [name(loop.running), "!fault"] if loop.running else []
        start = f"{type_of(loop.counter)} {counter} = 0"
        if not loop.has_runs:
            self._passes(loop, f"{start}; {' && '.join(tests)}; ++{counter}", indent)
            return
        sums = [name(each.current) for each in loop.carried]
        lines.append(f"{indent}for ({start}; {tests[0]};) {{")
        lines += [f"{indent}  const number {n}_before = {n}; {n} = 0;" for n in sums]
        left = f"int left = min({name(loop.count)} - {counter} + 0ll, {RUN}ll)"
        self._passes(loop, f"{left}; left > 0; --left, ++{counter}", indent + "  ")
        lines += [*(f"{indent}  {n} += {n}_before;" for n in sums), indent + "}"]

    def _passes(self, loop: Loop, header: str, indent: str, unrolling: int = 0) -> None:
        name, lines = self._name, self.lines
        lines.append(f"{indent}#pragma unroll {unrolling or _unrolling(loop)}")
        lines.append(f"{indent}for ({header}) {{")
        self._block(loop.body, indent + "  ")
        # Through temporaries, since one variable's next value may be another's present one.
        for each in loop.carried:
            lines.append(f"{indent}  const auto {name(each)} = {name(each.following)};")
        for each in loop.carried:
            lines.append(f"{indent}  {name(each.current)} = {name(each)};")
        lines.append(indent + "}")

    def _statement(self, value: Value) -> str:
        args = [self._name(arg) for arg in value.args]
        if value.op is Op.STORE:
            return f"{self._name(value.detail)}[{args[0]}] = {args[1]};"
        is_check = value.op in (Op.FAULT, Op.CHECKED)
        check = f"if ({args[-1]} && !fault) fault = {value.detail};" if is_check else ""
        if value.op is Op.FAULT:
            return check
        return (
            f"const {type_of(value)} {self._name(value)} = {self._expression(value, args)};{check}"
        )

    def _expression(self, value: Value, args: list[str]) -> str:
        match value.op:
            case Op.CONST:
                if value.kind is Kind.REAL:
                    return literal(value.detail, "number")
                return f"(long long){int(value.detail) % 2**64}ULL"
            case Op.GENE:
                return f"x[{args[0]}]"
            case Op.PARAMETER:
                return f"__ldg(data + {value.detail})"
            case Op.TABLE:
                return f"__ldg({self._table(value)} + {value.detail.offset} + {args[0]})"
            case Op.LOAD:
                return f"{self._name(value.detail)}[{args[0]}]"
            case Op.CALL:
                is_quick = value.detail in ("sin", "cos") and is_small_angle(value.args[0])
                name = f"small_{value.detail}" if is_quick and not self._is_wider else value.detail
                return f"{_RENAMED.get(name, name)}({', '.join(args)})"
            case Op.FMA:
                return f"fma({', '.join(args)})"
            case Op.CONVERT | Op.CHECKED:
                return args[0]
            case Op.SELECT:
                return f"{args[0]} ? {args[1]} : {args[2]}"
            case Op.NEG | Op.NOT:
                return ("-" if value.op is Op.NEG else "!") + args[0]
        # C++ assumes that signed arithmetic never wraps round.
        sign = "unsigned " * (value.op in _MAY_WRAP and math.isinf(value.high - value.low))
        widen = f"({sign}long long)" if type_of(value) == "long long" else ""
        return f"{widen}{args[0]} {_INFIX[value.op]} {args[1]}"


def _unrolling(loop: Loop) -> int:
    steps = list(walk(loop.body))
    if loop.count is None or loop.running or any(isinstance(step, Loop) for step in steps):
        return 1
    size = sum(20 if isinstance(step, Value) and step.op is Op.CALL else 1 for step in steps)
    if loop.count.op is Op.CONST and loop.count.detail * size <= _UNROLL_FULLY:
        return max(int(loop.count.detail), 1)
    return 4 if 4 * size <= _UNROLL_FULLY else 1
