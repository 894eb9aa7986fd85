"""Small helpers for writing LLVM vector code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from llvmlite import ir

BIT, BYTE, I32, I64 = ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64)
POINTER = ir.PointerType()


def real_type(item_size: int) -> Any:
    return ir.FloatType() if item_size == 4 else ir.DoubleType()


def is_vector(value: Any) -> bool:
    return isinstance(value.type, ir.VectorType)


def like(model: Any, element: Any) -> Any:
    """The type with `model`'s lanes and that element."""
    return ir.VectorType(element, model.type.count) if is_vector(model) else element


def constant(of_type: Any, number: float) -> Any:
    if isinstance(of_type, ir.VectorType):
        return ir.Constant(of_type, [ir.Constant(of_type.element, number)] * of_type.count)
    return ir.Constant(of_type, number)


def shuffle(code: Any, a: Any, b: Any, picks: Sequence[int]) -> Any:
    return code.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(picks)), list(picks)))


def splat(code: Any, value: Any, lanes: int) -> Any:
    if is_vector(value):
        return value
    blank = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    return shuffle(code, code.insert_element(blank, value, I32(0)), blank, [0] * lanes)


def lane(code: Any, value: Any, number: int) -> Any:
    return code.extract_element(value, I32(number)) if is_vector(value) else value


def lane_by_lane(code: Any, element: Any, lanes: int, make: Callable[[int], Any]) -> Any:
    vector = ir.Constant(ir.VectorType(element, lanes), ir.Undefined)
    for number in range(lanes):
        vector = code.insert_element(vector, make(number), I32(number))
    return vector


def any_lane(code: Any, flags: Any) -> Any:
    if not is_vector(flags):
        return flags
    packed = code.bitcast(flags, ir.IntType(flags.type.count))
    return code.icmp_unsigned("!=", packed, packed.type(0))


def call(code: Any, name: str, returns: Any, *args: Any) -> Any:
    """Call an outside function that has no effects."""
    function = code.module.globals.get(name)
    if function is None:
        function = ir.Function(code.module, ir.FunctionType(returns, [a.type for a in args]), name)
        function.attributes.add("readnone")
        function.attributes.add("nounwind")
    return code.call(function, args)


def suffix(of_type: Any) -> str:
    """How an intrinsic's name spells a type."""
    if isinstance(of_type, ir.VectorType):
        return f"v{of_type.count}{suffix(of_type.element)}"
    return str(of_type.intrinsic_name)


def intrinsic(code: Any, name: str, *args: Any) -> Any:
    return call(code, f"llvm.{name}.{suffix(args[0].type)}", args[0].type, *args)


def at(code: Any, start: Any, place: Any, element: Any = BYTE) -> Any:
    """The address so many elements on."""
    return code.gep(start, [I64(place) if isinstance(place, int) else place], source_etype=element)


def variable(code: Any, initial: Any) -> Any:
    with code.goto_entry_block():
        code.position_at_start(code.block)
        made = code.alloca(initial.type)
    code.store(initial, made)
    return made


@contextmanager
def repeat(
    code: Any, end: Any, first: Any = None, test: Callable[[], Any] | None = None, step: int = 1
) -> Iterator[Any]:
    """A loop, which gives its counter. It has no end if that is None, and stops if `test` fails."""
    held = variable(code, I64(0) if first is None else first)
    start, body, after = (code.append_basic_block() for _ in range(3))
    code.branch(start)
    code.position_at_end(start)
    counter = code.load(held)
    goes_on = BIT(1) if end is None else code.icmp_signed("<", counter, end)
    code.cbranch(code.and_(goes_on, test()) if test else goes_on, body, after)
    code.position_at_end(body)
    yield counter
    code.store(code.add(counter, I64(step), flags=["nsw"]), held)
    code.branch(start)
    code.position_at_end(after)


def numbers(lanes: int) -> Any:
    """Each lane's own."""
    return ir.Constant(ir.VectorType(I64, lanes), list(range(lanes)))


def from_lane(code: Any, first: Any, lanes: int) -> Any:
    """Flags for that lane and the later ones."""
    return code.icmp_signed(">=", numbers(lanes), splat(code, first, lanes))
