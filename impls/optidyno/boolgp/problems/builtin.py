"""The built-in problems. Numbers have their lowest bit first."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from optidyno.boolgp.circuits.gates import AND, IF, MAX_INPUTS, OR, XOR
from optidyno.boolgp.circuits.netlist import Builder
from optidyno.boolgp.problems.problem import Problem, numbered
from optidyno.boolgp.problems.spec import Formula, Spec
from optidyno.core import checks
from optidyno.core.errors import InvalidInput

_ADDRESS_BITS = {bits + 2**bits: bits for bits in range(1, 8)}
_MOST_MULTIPLIER_BITS = 16


def multiplexer(inputs: int) -> Problem:
    """Address bits a0, a1, ... choose which of the data bits d0, d1, ... is the output."""
    inputs = checks.count("inputs", inputs)
    if inputs not in _ADDRESS_BITS:
        sizes = ", ".join(map(str, _ADDRESS_BITS))
        raise InvalidInput(f"a multiplexer has one of {sizes} inputs, not {inputs}")
    builder, bits = Builder(inputs), _ADDRESS_BITS[inputs]
    choices = list(range(bits, inputs))
    for bit in range(bits):
        pairs = zip(choices[1::2], choices[::2], strict=True)
        choices = [builder.add(IF, bit, odd, even) for odd, even in pairs]
    names = numbered("a", bits) + numbered("d", 2**bits)
    # The published gates and tournaments. With IF, it would be no test.
    published = {"gates": "and,or,nand,nor", "parsimony": False}
    return _problem(f"mux{inputs}", names, ("y",), builder, choices, **published)


def parity(inputs: int) -> Problem:
    """1 when an odd number of the inputs are."""
    builder = Builder(inputs := checks.count("inputs", inputs, MAX_INPUTS))
    odd = builder.zero
    for signal in range(inputs):
        odd = builder.add(XOR, odd, signal)
    return _problem(f"parity{inputs}", numbered("x", inputs), ("y",), builder, [odd])


def majority(inputs: int) -> Problem:
    """1 when more than half of the inputs are."""
    builder = Builder(inputs := checks.count("inputs", inputs, MAX_INPUTS))
    at_least = [builder.one] + [builder.zero] * (inputs // 2 + 1)
    for signal in range(inputs):
        for count in range(len(at_least) - 1, 0, -1):
            reached = builder.add(AND, at_least[count - 1], signal)
            at_least[count] = builder.add(OR, at_least[count], reached)
    return _problem(f"majority{inputs}", numbered("x", inputs), ("y",), builder, at_least[-1:])


def comparator(bits: int) -> Problem:
    """Whether a is less than, equal to or greater than b: outputs lt, eq and gt."""
    builder, names, a, b = _two_numbers(bits, MAX_INPUTS // 2)
    less = greater = builder.zero
    for own, other in zip(a, b, strict=True):
        differs = builder.add(XOR, own, other)
        less = builder.add(IF, differs, other, less)
        greater = builder.add(IF, differs, own, greater)
    answers = [less, builder.negate(builder.add(OR, less, greater)), greater]
    return _problem(f"comparator{len(a)}", names, ("lt", "eq", "gt"), builder, answers)


def adder(bits: int) -> Problem:
    """a + b, in one more bit than each has: s0, s1, ..."""
    builder, names, a, b = _two_numbers(bits, MAX_INPUTS // 2)
    total = _add(builder, a, b)
    return _problem(f"adder{len(a)}", names, numbered("s", len(total)), builder, total)


def multiplier(bits: int) -> Problem:
    """a × b, in twice as many bits as each has: p0, p1, ..."""
    builder, names, a, b = _two_numbers(bits, _MOST_MULTIPLIER_BITS)
    product = [builder.zero] * len(a)
    for shift, factor in enumerate(b):
        product[shift:] = _add(builder, product[shift:], [builder.add(AND, n, factor) for n in a])
    return _problem(f"multiplier{len(a)}", names, numbered("p", len(product)), builder, product)


BUILT_IN: dict[str, Callable[[int], Problem]] = {
    each.__name__: each for each in (multiplexer, parity, majority, comparator, adder, multiplier)
} | {"mux": multiplexer}


def by_name(name: str) -> Problem | None:
    """Such as "mux11" or "adder4"."""
    match = re.fullmatch(r"([a-z]+)[-_]?([0-9]{1,9})", name.lower())
    return BUILT_IN[match[1]](int(match[2])) if match and match[1] in BUILT_IN else None


def _two_numbers(bits: int, most: int) -> tuple[Builder, tuple[str, ...], range, range]:
    bits = checks.count("bits", bits, most)
    names = numbered("a", bits) + numbered("b", bits)
    return Builder(2 * bits), names, range(bits), range(bits, 2 * bits)


def _add(builder: Builder, a: Sequence[int], b: Sequence[int]) -> list[int]:
    total, carry = [], builder.zero
    for own, other in zip(a, b, strict=True):
        differs = builder.add(XOR, own, other)
        total.append(builder.add(XOR, differs, carry))
        carry = builder.add(IF, differs, carry, own)
    return [*total, carry]


def _problem(
    name: str,
    inputs: tuple[str, ...],
    outputs: tuple[str, ...],
    builder: Builder,
    answers: list[int],
    **settings: Any,
) -> Problem:
    formula = Formula.of(builder.finish(answers))
    return Problem(name, inputs, outputs, Spec.of_formula(formula, **settings))
