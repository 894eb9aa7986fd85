"""Meanings written out again, apart from the package, for the tests to hold it to."""

import itertools

import numpy as np
from hypothesis import strategies as st

from optidyno.boolgp import Circuit, Problem
from optidyno.boolgp.evolution import checkpoint
from optidyno.boolgp.problems.spec import Formula, Spec
from optidyno.core.run.checkpoint import Checkpoint

ALL_GATES = "and,or,nand,nor,xor,xnor,not,if"
MEANINGS = {
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "nand": lambda a, b: not (a and b),
    "nor": lambda a, b: not (a or b),
    "xor": lambda a, b: a != b,
    "xnor": lambda a, b: a == b,
    "not": lambda a: not a,
    "if": lambda a, b, c: b if a else c,
}


def value_of(program, names, case):
    stack = []
    for word in program.split():
        if word in MEANINGS:
            count = MEANINGS[word].__code__.co_argcount
            stack[-count:] = [bool(MEANINGS[word](*stack[-count:]))]
        else:
            stack.append(bool(case[names.index(word)]))
    return stack[0]


def every_case(inputs):
    """Input 0 changes fastest."""
    return np.array(list(itertools.product((0, 1), repeat=inputs)))[:, ::-1]


def number(bits):
    return bits.astype(np.int64) @ (1 << np.arange(bits.shape[1]))


def programs(names):
    def combine(inner):
        return st.one_of(
            st.tuples(*[inner] * meaning.__code__.co_argcount, st.just(gate)).map(" ".join)
            for gate, meaning in MEANINGS.items()
        )

    return st.recursive(st.sampled_from(names), combine, max_leaves=40)


def multiplexer_program(address_bits):
    choices = [f"d{place}" for place in range(2**address_bits)]
    for bit in range(address_bits):
        pairs = zip(choices[1::2], choices[::2], strict=True)
        choices = [f"a{bit} {odd} and a{bit} not {even} and or" for odd, even in pairs]
    return choices[0]


def with_one_mistake(program, names, case):
    """Wrong on the case with that number, and no other."""
    literals = [name if case >> place & 1 else f"{name} not" for place, name in enumerate(names)]
    return f"{program} {' '.join(literals)} {'and ' * (len(names) - 1)}xor"


def summary(result):
    """All of a result that a seed must fix."""
    fields = "solution value stop generations operations counterexamples evolved_nodes evaluations"
    return [getattr(result, name) for name in fields.split()]


def saved_state(path, problem):
    file = Checkpoint(path, checkpoint.FORMAT)
    return checkpoint.to_state(file, file.read(), problem)


def formula_problem(program, inputs):
    """Its cases are sampled at random, so a rare one is met only as a counterexample."""
    names = tuple(f"x{place}" for place in range(inputs))
    netlist = Circuit.from_programs([program, "x0 x0 xnor"], names)._netlist
    return Problem("formula", names, ("y",), Spec.of_formula(Formula(netlist)))
