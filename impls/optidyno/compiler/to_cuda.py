"""An objective as a CUDA device function: `real cost_of(x, reals, ints)`, one point to a thread.

Only numbers reach the generated text, never a name or a string from the user's program.
"""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.polynomials import BY_ITEM_SIZE
from optidyno.compiler.program import (
    FAULT_SLOT,
    Block,
    Kind,
    Loop,
    Program,
    Value,
    is_small_angle,
    walk,
)
from optidyno.compiler.refusal import Unsupported
from optidyno.errors import InvalidInput

# The driver sets this much aside for every thread that the GPU can hold.
MAX_WORKING_NUMBERS = 4096

_SIGNATURE = """__device__ __forceinline__ real cost_of(
    const real* __restrict__ x, const real* __restrict__ reals, long long* ints)"""
_INFIX = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "quot": "/",
    "rem": "%",
    "lt": "<",
    "le": "<=",
    "eq": "==",
    "ne": "!=",
    "and": "&",
    "or": "|",
    "xor": "^",
    "shl": "<<",
    "shr": ">>",
}
_UNROLL_FULLY = 1200  # operations; enough to hide latency without straining the instruction cache


@dataclass(frozen=True, eq=False)
class DeviceObjective:
    source: str
    reals: NDArray[Any]
    ints: NDArray[np.int64]
    faults: list[str]
    work: float
    """Roughly how many operations one evaluation takes."""


def from_program(program: Program, dtype: np.dtype[Any]) -> DeviceObjective:
    if sum(buffer.size for buffer in program.buffers) > MAX_WORKING_NUMBERS:
        raise Unsupported(f"needs working arrays of over {MAX_WORKING_NUMBERS:,} numbers in all")
    with np.errstate(over="ignore"):
        reals = program.reals.astype(dtype, copy=False)
    source = _prelude(dtype) + to_cuda(program)
    return DeviceObjective(source, reals, program.ints, program.faults, program.work)


def from_c(source: str, args: tuple[Any, ...], dim: int, dtype: np.dtype[Any]) -> DeviceObjective:
    """Wraps the user's `objective(const real* x, int dim, ...)`, with a parameter for each arg."""
    tables: dict[str, list[Any]] = {"reals": [0.0], "ints": [0]}
    passed = ["x", str(dim)]
    for position, arg in enumerate(args):
        data = np.asarray(arg)
        if data.dtype.kind not in "biuf":
            raise InvalidInput(
                f"args[{position}] of a CUDA C objective must be a number or an array"
            )
        name = "reals" if data.dtype.kind == "f" else "ints"
        passed.append(f"{'&' if data.ndim else ''}{name}[{len(tables[name])}]")
        tables[name] += data.ravel().tolist()
    # The user's names and macros must not reach the kernel around them.
    macros = re.findall(r"^\s*#\s*define\s+(\w+)", source, re.MULTILINE)
    lines = [
        '#include "c_constants.cuh"',
        "namespace user {",
        '#line 1 "objective"',
        source,
        '\n#line 1 "the call to objective"',
        "}",
        *(f"#undef {name}" for name in macros),
        f"{_SIGNATURE} {{ return user::objective({', '.join(passed)}); }}",
    ]
    text = "\n".join(lines)
    reals, ints = np.array(tables["reals"], dtype), np.array(tables["ints"], np.int64)
    return DeviceObjective(_prelude(dtype) + text, reals, ints, [], 30.0 * (dim + len(reals)))


def to_cuda(program: Program) -> str:
    return "\n".join(_Writer(program).lines)


def real_alias(dtype: np.dtype[Any]) -> str:
    return f"using real = {'float' if dtype.itemsize == 4 else 'double'};\n"


def _prelude(dtype: np.dtype[Any]) -> str:
    constants = BY_ITEM_SIZE[dtype.itemsize]
    return (
        f"{real_alias(dtype)}"
        f"#define PI_PARTS {', '.join(map(_real, constants.pi_parts))}\n"
        f"#define SINE_COEFFICIENTS {', '.join(map(_real, constants.sine))}\n"
        f"#define ROUNDER {_real(constants.rounder)}\n"
        '#include "maths.cuh"\n'
    )


def _real(number: float) -> str:
    if math.isfinite(number):
        return f"real({number!r})"
    return "not_a_number()" if math.isnan(number) else f"({'-' if number < 0 else ''}infinity())"


def _type(value: Value) -> str:
    if value.kind is Kind.INT:  # 64-bit arithmetic costs a GPU at least twice as much
        return "int" if max(-value.low, value.high) < 2**31 - 1 else "long long"
    return "real" if value.kind is Kind.REAL else "bool"


class _Writer:
    def __init__(self, program: Program) -> None:
        self.lines = [_SIGNATURE + " {"]
        self._names: dict[object, str] = {}
        for buffer in program.buffers:
            element = ("bool", "long long", "real")[buffer.kind]
            self.lines.append(f"  {element} {self._name(buffer)}[{buffer.size}] = {{}};")
        self._block(program.body, "  ")
        self.lines += [f"  return {self._name(program.result)};", "}", ""]

    def _name(self, thing: object) -> str:
        return self._names.setdefault(thing, f"v{len(self._names)}")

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
                f"{indent}{_type(each.current)} {name(each.current)} = {name(each.initial)};"
            )
        tests = [f"{counter} < {name(loop.count)}"] if loop.count else []
        tests += [name(loop.running)] if loop.running else []
        lines.append(f"{indent}#pragma unroll {_unrolling(loop)}")
        start = f"{_type(loop.counter)} {counter} = 0"
        lines.append(f"{indent}for ({start}; {' && '.join(tests)}; ++{counter}) {{")
        self._block(loop.body, indent + "  ")
        # Through temporaries, since one variable's next value may be another's present one.
        for each in loop.carried:
            lines.append(f"{indent}  const auto {name(each)} = {name(each.following)};")
        for each in loop.carried:
            lines.append(f"{indent}  {name(each.current)} = {name(each)};")
        lines.append(indent + "}")

    def _statement(self, value: Value) -> str:
        args = [self._name(arg) for arg in value.args]
        if value.op == "store":
            return f"{self._name(value.detail)}[{args[0]}] = {args[1]};"
        if value.op == "fault":
            return f"if ({args[0]}) ints[{FAULT_SLOT}] = {value.detail};"
        return f"const {_type(value)} {self._name(value)} = {self._expression(value, args)};"

    def _expression(self, value: Value, args: list[str]) -> str:
        match value.op:
            case "const":
                return _real(value.detail) if value.kind is Kind.REAL else f"{int(value.detail)}LL"
            case "gene":
                return f"x[{args[0]}]"
            case "table":
                return f"__ldg({'reals' if value.kind is Kind.REAL else 'ints'} + {args[0]})"
            case "load":
                return f"{self._name(value.detail)}[{args[0]}]"
            case "call":
                is_quick = value.detail in ("sin", "cos") and is_small_angle(value.args[0])
                return f"{'small_' if is_quick else ''}{value.detail}({', '.join(args)})"
            case "convert":
                return args[0]
            case "select":
                return f"{args[0]} ? {args[1]} : {args[2]}"
            case "neg" | "not":
                return ("-" if value.op == "neg" else "!") + args[0]
        widen = "(long long)" if _type(value) == "long long" else ""
        return f"{widen}{args[0]} {_INFIX[value.op]} {args[1]}"


def _unrolling(loop: Loop) -> int:
    steps = list(walk(loop.body))
    if loop.count is None or loop.running or any(isinstance(step, Loop) for step in steps):
        return 1
    size = sum(20 if isinstance(step, Value) and step.op == "call" else 1 for step in steps)
    if loop.count.op == "const" and loop.count.detail * size <= _UNROLL_FULLY:
        return max(int(loop.count.detail), 1)
    return 4 if 4 * size <= _UNROLL_FULLY else 1
