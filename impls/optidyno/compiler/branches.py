"""Joins the paths through a function: where two meet, a `select` picks each variable's value."""

from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from optidyno.compiler import arrays, scalars, shapes
from optidyno.compiler.arrays import Array
from optidyno.compiler.builder import Guard, builder
from optidyno.compiler.refusal import NeedsUnrolling
from optidyno.compiler.scalars import Scalar


@dataclass
class Path:
    guard: Guard
    variables: dict[str, Any]


def join(paths: list[Path]) -> Path:
    """At most one of the paths is the real one, for any x."""
    if len(paths) == 1:
        return paths[0]
    common = _common_length([path.guard for path in paths])
    variables = dict(paths[-1].variables)
    for path in reversed(paths[:-1]):
        taken = scalars.every(path.guard[common:])
        for name, thing in path.variables.items():
            variables[name] = choose(taken, thing, variables.get(name, thing))
    return Path(_union([path.guard for path in paths]), variables)


def choose(condition: Scalar, a: Any, b: Any) -> Any:
    if a is b:
        return a
    if scalars.is_scalar(a) and scalars.is_scalar(b):
        return scalars.select(condition, a, b)
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return tuple(choose(condition, p, q) for p, q in zip(a, b, strict=True))
    if _is_fixed_array(a) and _is_fixed_array(b) and a.shape == b.shape:
        chosen = shapes.apply(partial(scalars.select, condition), a, b)
        builder().births[id(chosen)] = (chosen, None)  # a write would have to reach a or b
        return chosen
    raise NeedsUnrolling("gives a variable unlike values on two sides of a branch")


def _is_fixed_array(thing: Any) -> bool:
    return arrays.is_array(thing) and not (
        isinstance(thing, Array) and (thing.put or thing.is_list)
    )


def _common_length(guards: list[Guard]) -> int:
    shared = [len(set(column)) == 1 for column in zip(*guards, strict=False)]
    return [*shared, False].index(False)


def _union(guards: list[Guard]) -> Guard:
    """Simplified, so that the guard after an `if` is the very one from before it."""
    waiting, settled = list(guards), list[Guard]()
    while waiting:
        guard = waiting.pop()
        if not guard:
            return guard
        stem, last = guard[:-1], guard[-1]
        sibling = (*stem, scalars.logical_not(last))
        if sibling in settled:
            settled.remove(sibling)
            waiting.append(stem)
        elif last in builder().alternatives:
            waiting.extend(stem + tail for tail in builder().alternatives[last])
        else:
            settled.append(guard)
    if len(settled) == 1:
        return settled[0]
    common = _common_length(settled)
    tails = [guard[common:] for guard in settled]
    either = reduce(partial(scalars.bitwise, "or"), map(scalars.every, tails))
    builder().alternatives[either] = tails
    return (*settled[0][:common], either)
