"""A function's control flow, read from its bytecode by Numba's front end.

Bytecode needs no source file, so lambdas and functions typed at a prompt compile too.
"""

import dis
import types
import warnings
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from numba.core import analysis, ir
from numba.core.compiler import run_frontend

from optidyno.compiler.refusal import NeedsPython, Unsupported

RETURN = -1
"""The label that every `return` jumps to."""

YIELDED = "$yielded"
"""The hidden variable in which a generator's consumer gathers its items."""


@dataclass(frozen=True)
class LoopShape:
    blocks: frozenset[int]
    assigned: frozenset[str]
    iterator: str | None
    """The variable that a `for` loop runs over; None in a `while` loop."""
    finish: int | None
    """Where a `for` loop goes when its items run out."""
    leaves_early: bool


@dataclass(frozen=True)
class Flow:
    blocks: dict[int, Any]
    order: dict[int, int]
    """Each block ranks after all that lead to it, except by repeating a loop."""
    live: dict[int, set[str]]
    """The variables that may still be read, at the start of each block."""
    loops: dict[int, LoopShape]
    raising: frozenset[int]
    is_generator: bool


@lru_cache(maxsize=512)
def flow_of(code: types.CodeType) -> Flow:
    _check_bytecode(code)
    cells = tuple(types.CellType(None) for _ in code.co_freevars)
    try:
        with warnings.catch_warnings(action="ignore"):
            function = run_frontend(types.FunctionType(code, {}, closure=cells))
    except Exception as error:  # Numba raises several unrelated types here
        first_line = str(error).strip().partition("\n")[0].partition(". Raised from")[0]
        raise NeedsPython(f"uses Python that Numba cannot read: {first_line}") from None
    blocks = function.blocks
    _merge_split_headers(blocks)
    graph = analysis.compute_cfg_from_blocks(blocks)
    uses = analysis.compute_use_defs(blocks)
    live = analysis.compute_live_map(graph, blocks, uses.usemap, uses.defmap)
    raising = frozenset(
        label for label, block in blocks.items() if isinstance(block.terminator, ir.Raise)
    )
    # A `for` that always breaks never jumps back, so the graph does not show it as a loop.
    bodies = {label: {label} for label, block in blocks.items() if _find(block, "iternext")}
    bodies |= {header: loop.body for header, loop in graph.loops().items()}
    loops = {
        header: _loop_shape(header, body, blocks, uses.defmap, raising, function.is_generator)
        for header, body in bodies.items()
    }
    return Flow(
        blocks=blocks,
        order={label: rank for rank, label in enumerate(graph.topo_order())},
        live={label: names | {YIELDED} for label, names in live.items()},
        loops=loops,
        raising=raising,
        is_generator=function.is_generator,
    )


def _find(block: Any, op: str) -> Any:
    return next(iter(block.find_exprs(op)), None)


def _merge_split_headers(blocks: dict[int, Any]) -> None:
    """A long `for` loop starts with an extra instruction, which Numba makes a block of its own."""
    for block in list(blocks.values()):
        last = block.terminator
        if not isinstance(last, ir.Jump) or _find(block, "getiter"):
            continue
        arrivals = sum(last.target in other.terminator.get_targets() for other in blocks.values())
        if arrivals == 1 and _find(blocks[last.target], "iternext"):
            block.body[-1:] = blocks.pop(last.target).body


def _loop_shape(
    header: int, body: set[int], blocks: Any, defined: Any, raising: frozenset[int], yields: bool
) -> LoopShape:
    step = _find(blocks[header], "iternext")
    ways_out = [
        label
        for label in body
        for target in blocks[label].terminator.get_targets()
        if target not in body and target not in raising
    ]
    assigned = {name for label in body for name in defined[label]}
    return LoopShape(
        blocks=frozenset(body),
        assigned=frozenset(assigned | ({YIELDED} if yields else set())),
        iterator=None if step is None else step.value.name,
        finish=None if step is None else blocks[header].terminator.falsebr,
        leaves_early=step is None or ways_out != [header],
    )


def _check_bytecode(code: types.CodeType) -> None:
    captured: set[str] = set()
    last_generator: tuple[str, ...] = ()
    recent = ("", "")
    for instruction in dis.get_instructions(code):
        name, argument = instruction.opname, instruction.argval
        if name == "STORE_GLOBAL" or (name == "STORE_DEREF" and argument in code.co_freevars):
            raise NeedsPython(f"assigns to {argument}, which outlives the call")
        if name == "STORE_ATTR":
            raise NeedsPython(f"assigns to the attribute {argument}")
        if name == "CHECK_EXC_MATCH":
            raise NeedsPython("catches an exception")
        # An inner function gets a copy of each variable that it uses, where Python shares it.
        if name == "STORE_DEREF" and argument in captured:
            raise Unsupported(f"assigns to {argument} after making a function that uses it")
        if isinstance(argument, types.CodeType):
            last_generator = argument.co_freevars if argument.co_name == "<genexpr>" else ()
            if not argument.co_name.endswith(("comp>", "expr>")):  # these are used at once...
                captured.update(argument.co_freevars)
        if name.startswith("STORE") and recent == ("GET_ITER", "CALL"):  # ...unless stored
            captured.update(last_generator)
        if name != "PRECALL":
            recent = (recent[1], name)
