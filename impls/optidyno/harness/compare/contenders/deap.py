"""DEAP's genetic programming, on Python's big integers so that it too runs all cases at once.

It is timed on what it does for each new program: compile it, call it, and count its errors.
"""

import operator
import random
from collections.abc import Callable, Sequence

from deap import gp

from optidyno import boolgp


def prepare(
    programs: Sequence[str], problem: boolgp.Problem, cases: int
) -> Callable[[], list[int]]:
    """For a multiplexer. The function gives each program's errors."""
    ones, primitives = 2**cases - 1, gp.PrimitiveSet("main", len(problem.inputs))
    gates = {
        "and": operator.and_,
        "or": operator.or_,
        "nand": lambda a, b: a & b ^ ones,  # faster than ~, which makes negative numbers
        "nor": lambda a, b: (a | b) ^ ones,
    }
    for name, function in gates.items():
        primitives.addPrimitive(function, 2, name=f"{name}_")
    nodes = {name: primitives.mapping[f"{name}_"] for name in gates}
    nodes |= {name: primitives.mapping[f"ARG{n}"] for n, name in enumerate(problem.inputs)}
    # Backwards, reverse Polish is prefix with its operands swapped, which these gates ignore.
    trees = [gp.PrimitiveTree(nodes[word] for word in each.split()[::-1]) for each in programs]

    inputs = [random.Random(name).getrandbits(cases) for name in problem.inputs]
    bits = sum(name.startswith("a") for name in problem.inputs)
    choices = inputs[bits:]
    for bit in inputs[:bits]:
        pairs = zip(choices[1::2], choices[::2], strict=True)
        choices = [bit & odd | ~bit & even for odd, even in pairs]
    (answers,) = choices
    return lambda: [(gp.compile(tree, primitives)(*inputs) ^ answers).bit_count() for tree in trees]
