"""Maths functions on SIMD lanes. A call to the C library for each lane would cost 15 times more.

Sine, cosine and the exponential are written inline. The rest go to glibc's vector library where
there is one, and otherwise to the C library.
"""

import ctypes
import math
from functools import cache
from typing import Any

from llvmlite import binding, ir

from optidyno.compiler.codegen.cpu import c_library, lanes
from optidyno.compiler.codegen.polynomials import BY_ITEM_SIZE
from optidyno.compiler.ir import SMALL_ANGLE

_INSTRUCTIONS = ("sqrt", "fabs", "floor", "ceil", "trunc", "rint", "copysign")
_AVX2_BYTES = 32


class VectorMath:
    def __init__(self, code: Any, item_size: int) -> None:
        self._code = code
        self._item_size = item_size
        self._constants = BY_ITEM_SIZE[item_size]
        self._bits = ir.IntType(8 * item_size)

    def call(self, name: str, args: list[Any], small_angle: bool) -> Any:
        if name in _INSTRUCTIONS:
            return lanes.intrinsic(self._code, name, *args)
        if name == "to_float32":
            narrow = lanes.like(args[0], ir.FloatType())
            is_narrow = self._item_size == 4
            return (
                args[0]
                if is_narrow
                else self._code.fpext(self._code.fptrunc(args[0], narrow), args[0].type)
            )
        if not lanes.is_vector(args[0]):
            return self._c_library(name, args)
        if name == "exp":
            return self._exp(args[0])
        if name in ("sin", "cos"):
            return (self._small_wave if small_angle else self._wave)(name, args[0])
        return self._vector_library(name, args)

    def _c_name(self, name: str) -> str:
        return name + ("f" if self._item_size == 4 else "")

    def _c_library(self, name: str, args: list[Any]) -> Any:
        code, real = self._code, args[0].type
        if self._item_size == 4 and name in c_library.ONLY_DOUBLE:
            wide = code.fpext(args[0], ir.DoubleType())
            return code.fptrunc(lanes.call(code, name, wide.type, wide), real)
        return lanes.call(code, self._c_name(name), real, *args)

    def _vector_library(self, name: str, args: list[Any]) -> Any:
        code, vector = self._code, args[0].type
        width = _AVX2_BYTES // self._item_size
        symbol = f"_ZGVdN{width}{'v' * len(args)}_{self._c_name(name)}"
        if not load_from_libmvec(symbol):

            def one_lane(number: int) -> Any:
                return self._c_library(name, [lanes.lane(code, arg, number) for arg in args])

            return lanes.lane_by_lane(code, vector.element, vector.count, one_lane)
        parts = []
        for first in range(0, vector.count, width):
            pieces = [lanes.shuffle(code, arg, arg, range(first, first + width)) for arg in args]
            parts.append(lanes.call(code, symbol, pieces[0].type, *pieces))
        return lanes.lane_by_lane(
            code,
            vector.element,
            vector.count,
            lambda n: lanes.lane(code, parts[n // width], n % width),
        )

    def _fma(self, a: Any, b: Any, c: Any) -> Any:
        b, c = (lanes.constant(a.type, v) if isinstance(v, float) else v for v in (b, c))
        return lanes.intrinsic(self._code, "fma", a, b, c)

    def _polynomial(self, x: Any, coefficients: tuple[float, ...]) -> Any:
        total = lanes.constant(x.type, coefficients[0])
        for coefficient in coefficients[1:]:
            total = self._fma(total, x, coefficient)
        return total

    def _round(self, x: Any) -> tuple[Any, Any]:
        """The nearest integer, as a float and in the low bits of a word."""
        rounder = lanes.constant(x.type, self._constants.rounder)
        shifted = self._code.fadd(x, rounder)
        return self._code.fsub(shifted, rounder), self._code.bitcast(
            shifted, lanes.like(x, self._bits)
        )

    def _reduce(self, x: Any, multiple: Any, parts: tuple[float, ...]) -> Any:
        for part in parts:
            x = self._fma(multiple, -part, x)
        return x

    def _clamp(self, x: Any, limit: float) -> Any:
        """NaN passes through."""
        for test, bound in (("<", -limit), (">", limit)):
            edge = lanes.constant(x.type, bound)
            x = self._code.select(self._code.fcmp_ordered(test, x, edge), edge, x)
        return x

    def _small_wave(self, name: str, x: Any) -> Any:
        """sin(r + n pi) = (-1)^n sin r, and cos(r + (n - 1/2) pi) is the same."""
        code = self._code
        if name == "cos":
            multiple, parity = self._round(self._fma(x, 1 / math.pi, 0.5))
            multiple = code.fsub(multiple, lanes.constant(x.type, 0.5))
        else:
            multiple, parity = self._round(code.fmul(x, lanes.constant(x.type, 1 / math.pi)))
        r = self._reduce(x, multiple, self._constants.pi_parts)
        square = code.fmul(r, r)
        sine = self._fma(code.fmul(r, square), self._polynomial(square, self._constants.sine), r)
        sign = code.shl(parity, lanes.constant(parity.type, self._bits.width - 1))
        return code.bitcast(code.xor(code.bitcast(self._clamp(sine, 1.0), sign.type), sign), x.type)

    def _wave(self, name: str, x: Any) -> Any:
        code = self._code
        quick = self._small_wave(name, x)
        size = lanes.intrinsic(code, "fabs", x)
        is_large = code.fcmp_ordered(">=", size, lanes.constant(x.type, SMALL_ANGLE))
        before = code.block
        with code.if_then(lanes.any_lane(code, is_large), likely=False):
            # Small lanes keep the quick value, so that a cost never depends on its neighbours.
            mended, during = (
                code.select(is_large, self._vector_library(name, [x]), quick),
                code.block,
            )
        result = code.phi(x.type)
        result.add_incoming(quick, before)
        result.add_incoming(mended, during)
        return result

    def _exp(self, x: Any) -> Any:
        """exp(r + n ln 2) = 2^n exp r. 2^n goes in as two factors, so that neither overflows."""
        code, constants = self._code, self._constants
        x = self._clamp(x, float(constants.exponent_bias))
        multiple, word = self._round(code.fmul(x, lanes.constant(x.type, 1 / math.log(2))))
        r = self._reduce(x, multiple, constants.ln2_parts)
        result = self._polynomial(r, (*constants.exponential, 1.0, 1.0))

        def bits(number: int) -> Any:
            return lanes.constant(word.type, number)

        half = code.lshr(word, bits(1))  # what it carries above n falls off the top below
        for exponent in (half, code.sub(word, half)):
            biased = code.add(exponent, bits(constants.exponent_bias))
            result = code.fmul(
                result, code.bitcast(code.shl(biased, bits(constants.mantissa_bits)), x.type)
            )
        return result


@cache
def load_from_libmvec(symbol: str) -> bool:
    if not binding.get_host_cpu_features().get("avx2"):
        return False
    try:
        function = getattr(ctypes.CDLL("libmvec.so.1"), symbol)
    except (OSError, AttributeError):
        return False
    binding.add_symbol(symbol, ctypes.cast(function, ctypes.c_void_p).value)
    return True
