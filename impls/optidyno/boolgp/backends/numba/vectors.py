"""Gates on whole rows, as explicit vectors. LLVM fits them to the CPU's widest registers.

Numba's own vectoriser would check each pair of rows for overlap, at every gate.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from optidyno.compiler.codegen.cpu import lanes
from optidyno.compiler.codegen.cpu.lanes import I32

_MOST_LANES = 16  # 512 bits


def _on_rows(combine: Callable[..., Any], rows: int) -> Any:
    """An intrinsic of (tile, columns, home, operands).

    `columns` is a literal. The first `rows` operands are row numbers, and the rest are masks.
    """

    @intrinsic(prefer_literal=True)
    def apply(typing: Any, tile: Any, columns: Any, home: Any, operands: Any) -> Any:
        if not isinstance(columns, types.IntegerLiteral):
            return None
        width = columns.literal_value
        vector = ir.VectorType(I32, min(width, _MOST_LANES))

        def write(context: Any, code: Any, signature: Any, args: Any) -> None:
            data = context.make_array(tile)(context, code, args[0]).data
            given = [code.extract_value(args[3], place) for place in range(len(operands))]
            masks = [lanes.splat(code, mask, vector.count) for mask in given[rows:]]

            def address(row: Any, column: int) -> Any:
                start = code.mul(code.zext(row, lanes.I64), lanes.I64(width))
                word = code.gep(data, [code.add(start, lanes.I64(column))])
                return code.bitcast(word, vector.as_pointer())

            for column in range(0, width, vector.count):
                values = [code.load(address(row, column), align=4) for row in given[:rows]]
                code.store(combine(code, *values, *masks), address(args[2], column), align=4)

        return types.void(tile, columns, types.uint32, operands), write

    return apply


def _and_or(code: Any, a: Any, b: Any, before: Any, after: Any) -> Any:
    """AND, inverted by `before` on the way in and by `after` on the way out."""
    return code.xor(code.and_(code.xor(a, before), code.xor(b, before)), after)


def _symmetric(code: Any, a: Any, b: Any, differing: Any, keep: Any, flip: Any) -> Any:
    """`differing` where the operands differ, or else that changed by (a & keep) ^ flip."""
    change = code.xor(code.and_(a, keep), flip)
    return code.xor(differing, code.and_(code.not_(code.xor(a, b)), change))


def _choice(code: Any, condition: Any, then: Any, otherwise: Any) -> Any:
    return code.or_(code.and_(condition, then), code.and_(code.not_(condition), otherwise))


and_or_gate = _on_rows(_and_or, rows=2)
symmetric_gate = _on_rows(_symmetric, rows=2)
if_gate = _on_rows(_choice, rows=3)
