"""What the wave's kernel needs beyond Numba: chiefly a matrix product whose sums go in order."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from optidyno.compiler.codegen.cpu import lanes
from optidyno.compiler.codegen.cpu.lanes import I64
from optidyno.de.search.cma.space import TILE
from optidyno.devices.cpu import jit

_ROWS = 4
_VECTOR = ir.VectorType(ir.DoubleType(), TILE)


@jit.internal
def multiply(
    product: Any, left: Any, strides: tuple[int, int], right: Any, rows: int, terms: int
) -> None:
    """The first `rows` of left @ right, rounded up to four. `strides` are those of `left`."""
    width = right.shape[1]
    for row in range(0, rows, _ROWS):
        for column in range(0, width, TILE):
            _tile(product, left, right, (row, column, width, terms, strides[0], strides[1]))


@intrinsic
def store_rounded(typing: Any, array: Any, start: Any, quad: Any) -> Any:
    """Four float64 numbers, in an array of either precision."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, code, args[0]).data
        kind = lanes.like(args[2], context.get_value_type(array.dtype))
        address = code.bitcast(code.gep(data, [args[1]]), kind.as_pointer())
        code.store(code.fptrunc(args[2], kind), address, align=4)

    return types.void(array, types.int64, quad), write


@intrinsic
def _tile(typing: Any, product: Any, left: Any, right: Any, sizes: Any) -> Any:
    """Four rows by `TILE` columns, which stay in registers."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> None:
        product, left, right = (
            context.make_array(kind)(context, code, array).data
            for kind, array in zip(signature.args[:3], args, strict=False)
        )
        first, column, width, terms, row_stride, term_stride = cgutils.unpack_tuple(code, args[3])

        def vector_at(array: Any, row: Any) -> Any:
            address = code.gep(array, [code.add(code.mul(row, width), column)])
            return code.bitcast(address, _VECTOR.as_pointer())

        rows = [code.add(first, I64(each)) for each in range(_ROWS)]
        sums = [cgutils.alloca_once_value(code, lanes.constant(_VECTOR, 0.0)) for _ in rows]
        with cgutils.for_range(code, terms) as term:
            vector = code.load(vector_at(right, term.index), align=8)
            for row, total in zip(rows, sums, strict=True):
                place = code.add(code.mul(row, row_stride), code.mul(term.index, term_stride))
                factor = lanes.splat(code, code.load(code.gep(left, [place])), TILE)
                code.store(code.fadd(code.load(total), code.fmul(factor, vector)), total)
        for row, total in zip(rows, sums, strict=True):
            code.store(code.load(total), vector_at(product, row), align=8)

    return types.void(product, left, right, types.UniTuple(types.int64, 6)), write
