"""DEAP's trees, on Python's big integers so that they too run all the cases at once."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import contender


def _evaluate(
    prepare: Callable[[Any, Any], Any],
    programs: Any,
    inputs: Any,
    cases: Any,
    answers: Any,
    repeats: int,
) -> list[int]:
    """`prepare` takes a tree and its primitives, and gives a function of the inputs."""
    from deap import gp

    ones, primitives = 2 ** len(cases) - 1, gp.PrimitiveSet("main", len(inputs))
    gates = {
        "and": operator.and_,
        "or": operator.or_,
        "nand": lambda a, b: a & b ^ ones,  # faster than ~, which makes negative numbers
        "nor": lambda a, b: (a | b) ^ ones,
    }
    for name, function in gates.items():
        primitives.addPrimitive(function, 2, name=f"{name}_")
    nodes = {name: primitives.mapping[f"{name}_"] for name in gates}
    nodes |= {name: primitives.mapping[f"ARG{n}"] for n, name in enumerate(inputs)}
    # Backwards, reverse Polish is prefix with its operands swapped, which these gates ignore.
    trees = [gp.PrimitiveTree(nodes[word] for word in each.split()[::-1]) for each in programs]
    functions = [prepare(tree, primitives) for tree in trees]
    wanted, *columns = (int.from_bytes(np.packbits(n).tobytes()) for n in (answers, *cases.T))
    for _ in range(repeats):
        errors = [(each(*columns) ^ wanted).bit_count() for each in functions]
    return errors


def _compiled_once(tree: Any, primitives: Any) -> Any:
    from deap import gp

    return gp.compile(tree, primitives)


def _compiled_each_time(tree: Any, primitives: Any) -> Any:
    """As DEAP's examples do, since each program of a search is new."""
    return lambda *columns: _compiled_once(tree, primitives)(*columns)


def _interpreted(tree: Any, primitives: Any) -> Any:
    def run(*columns: int) -> int:
        leaves, gates = dict(zip(primitives.arguments, columns, strict=True)), primitives.context
        stack: list[int] = []
        for node in reversed(tree):
            if node.arity:
                stack[-1] = gates[node.name](stack.pop(), stack[-1])
            else:
                stack.append(leaves[node.name])
        return stack[0]

    return run


for _name, _prepare in {
    "deap": _compiled_each_time,
    "deap (compiling not timed)": _compiled_once,
    "deap (trees interpreted)": _interpreted,
}.items():
    contender("boolgp.evaluate", _name, needs=("deap",))(partial(_evaluate, _prepare))
