"""What Numba lacks for the CPU kernel: vectors of four genes, atomics and calls by address.

Numba's own vectoriser would spend most of a 30-gene row on overlap checks and leftovers.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from optidyno.compiler.codegen.cpu import lanes
from optidyno.compiler.codegen.cpu.lanes import I32, I64

Typed = tuple[Any, Callable[..., Any]]
"""What an intrinsic gives Numba: its signature, and a function that writes its code."""


class Quad(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Quad({element})")


@register_model(Quad)
class _QuadModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, quad: Quad) -> None:
        super().__init__(
            manager, quad, ir.VectorType(manager.lookup(quad.element).get_value_type(), 4)
        )


def _element_address(context: Any, code: Any, signature: Any, args: Any) -> Any:
    kind, data = signature.args[0], args[0]
    if not isinstance(kind, types.CPointer):
        data = context.make_array(kind)(context, code, data).data
    return code.gep(data, [args[1]])


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Typed:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        quad = context.get_value_type(signature.return_type)
        address = code.bitcast(_element_address(context, code, signature, args), quad.as_pointer())
        return code.load(address, align=4)

    return Quad(array.dtype)(array, types.int64), write


@intrinsic
def store(typing: Any, array: Any, start: Any, quad: Any) -> Typed:
    def write(context: Any, code: Any, signature: Any, args: Any) -> None:
        address = _element_address(context, code, signature, args)
        code.store(args[2], code.bitcast(address, args[2].type.as_pointer()), align=4)

    return types.void(array, types.int64, quad), write


def _define_operator(function: Any, instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, a: Any, b: Any) -> Typed:
        def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
            return getattr(code, instruction)(*(lanes.splat(code, arg, 4) for arg in args))

        return b(a, b), write

    @overload(function)
    def resolve(a, b):  # type: ignore[no-untyped-def]  # Numba wants it to match the lambda
        return (lambda a, b: apply(a, b)) if isinstance(b, Quad) and a in (b, b.element) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")


@intrinsic
def clip(typing: Any, quad: Any, lower: Any, upper: Any) -> Typed:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        for test, bound in ((">", args[1]), ("<", args[2])):
            value = code.select(code.fcmp_ordered(test, value, bound), value, bound)
        return value

    return quad(quad, lower, upper), write


@intrinsic
def repair(typing: Any, quad: Any, parent: Any, lower: Any, upper: Any) -> Typed:
    """A gene that is outside goes halfway from the parent's to the bound; NaN, to the lower one."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        value, parent, lower, upper = args
        half, is_above = lanes.constant(value.type, 0.5), code.fcmp_ordered(">", value, upper)
        bound = code.select(is_above, upper, lower)
        back = code.fadd(bound, code.fsub(code.fmul(parent, half), code.fmul(bound, half)))
        return code.select(code.or_(is_above, code.fcmp_unordered("<", value, lower)), back, value)

    return quad(quad, parent, lower, upper), write


def _integers_like(quad: Any) -> Any:
    """As wide as the genes, so that a comparison's result needs no resizing."""
    return ir.VectorType(I64 if isinstance(quad.type.element, ir.DoubleType) else I32, 4)


def _spread(code: Any, number: Any, vector: Any) -> Any:
    return lanes.splat(code, number if vector.element == I64 else code.trunc(number, I32), 4)


@intrinsic
def cross_by_draws(
    typing: Any, mutant: Any, parent: Any, word: Any, rate: Any, forced: Any
) -> Typed:
    """The mutant's gene where its 16 bits of `word` are below `rate`, and in lane `forced`."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        mutant, parent, word, rate, forced = args
        integers = _integers_like(mutant)
        draws = code.zext(code.bitcast(word, ir.VectorType(ir.IntType(16), 4)), integers)
        is_drawn = code.icmp_signed("<", draws, _spread(code, rate, integers))
        is_forced = code.icmp_signed("==", integers([0, 1, 2, 3]), _spread(code, forced, integers))
        return code.select(code.or_(is_drawn, is_forced), mutant, parent)

    return mutant(mutant, parent, types.uint64, types.int64, types.int64), write


@intrinsic
def cross_by_run(
    typing: Any, mutant: Any, parent: Any, start: Any, end: Any, wrapped_end: Any
) -> Typed:
    """The mutant's gene in the lanes from `start` up to `end`, and those before `wrapped_end`."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        integers = _integers_like(args[0])
        before_start, before_end, before_wrapped_end = (
            code.icmp_signed("<", integers([0, 1, 2, 3]), _spread(code, limit, integers))
            for limit in args[2:]
        )
        in_run = code.or_(code.and_(code.not_(before_start), before_end), before_wrapped_end)
        return code.select(in_run, args[0], args[1])

    return mutant(mutant, parent, types.int64, types.int64, types.int64), write


@intrinsic
def fetch_and_add(typing: Any, array: Any, index: Any, amount: Any) -> Typed:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.atomic_rmw(
            "add", _element_address(context, code, signature, args), args[2], "acq_rel"
        )

    return types.int64(array, types.int64, types.int64), write


@intrinsic
def exchange(typing: Any, array: Any, index: Any, value: Any) -> Typed:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.atomic_rmw(
            "xchg", _element_address(context, code, signature, args), args[2], "seq_cst"
        )

    return types.int64(array, types.int64, types.int64), write


@intrinsic
def words_at(typing: Any, address: Any) -> Typed:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.inttoptr(args[0], I64.as_pointer())

    return types.CPointer(types.int64)(types.int64), write


@intrinsic
def pause(typing: Any) -> Typed:
    """In a loop that waits, this leaves the core to its other hardware thread."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> None:
        if code.module.triple.startswith("x86_64"):
            kind = ir.FunctionType(ir.VoidType(), [])
            code.call(cgutils.get_or_insert_function(code.module, kind, "llvm.x86.sse2.pause"), [])

    return types.void(), write


@intrinsic
def atomic_read(typing: Any, array: Any, index: Any) -> Typed:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.load_atomic(_element_address(context, code, signature, args), "acquire", 8)

    return types.int64(array, types.int64), write


@intrinsic
def address_of(typing: Any, array: Any, index: Any) -> Typed:
    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        return code.ptrtoint(_element_address(context, code, signature, args), I64)

    return types.int64(array, types.int64), write


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Typed:
    def write(context: Any, code: Any, signature: Any, args: Any) -> None:
        address = _element_address(context, code, signature, args)
        for_reading, into_every_cache, as_data = I32(0), I32(3), I32(1)
        kind = ir.FunctionType(ir.VoidType(), [address.type, I32, I32, I32])
        function = cgutils.get_or_insert_function(code.module, kind, "llvm.prefetch.p0")
        code.call(function, [address, for_reading, into_every_cache, as_data])

    return types.void(array, types.int64), write


@intrinsic
def call_address(typing: Any, address: Any, words: Any) -> Typed:
    """Call a C function with a tuple of 64-bit words. A cached kernel can so run any objective.

    The result means something only if the function returns such a word.
    """

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        unpacked = [code.extract_value(args[1], n) for n in range(len(words))]
        function = ir.FunctionType(I64, [I64] * len(words))
        return code.call(code.inttoptr(args[0], function.as_pointer()), unpacked)

    return types.int64(types.int64, words), write


@intrinsic
def choose(typing: Any, condition: Any, a: Any, b: Any) -> Typed:
    """With no branch, for a condition that the processor could not predict."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        chosen = code.select(*args)
        chosen.set_metadata("unpredictable", code.module.add_metadata([]))
        return chosen

    kind = types.unliteral(a)
    return kind(types.boolean, kind, kind), write


@intrinsic
def call_for(typing: Any, address: Any, word: Any, example: Any) -> Typed:
    """Call a C function of one 64-bit word, whose result is of the example's type."""

    def write(context: Any, code: Any, signature: Any, args: Any) -> Any:
        function = ir.FunctionType(args[2].type, [I64])
        return code.call(code.inttoptr(args[0], function.as_pointer()), [args[1]])

    return example(types.int64, types.int64, example), write
