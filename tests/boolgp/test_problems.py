import numpy as np
import pytest

from optidyno import InvalidInput, boolgp
from optidyno.boolgp.circuits import words
from optidyno.boolgp.problems import builtin as problems
from tests.boolgp.helpers import number


def answers(problem, cases):
    found = problem._spec.formula.cases(words.pack(cases.T))
    return words.unpack(found.answers, len(cases)).T


def random_cases(problem):
    return np.random.default_rng(1).integers(0, 2, (500, len(problem.inputs)))


@pytest.mark.parametrize("bits", range(1, 8))
def test_a_multiplexer_has_its_address_bits_first_and_lowest_first(bits):
    problem = boolgp.multiplexer(bits + 2**bits)
    cases = random_cases(problem)
    chosen = cases[np.arange(len(cases)), bits + number(cases[:, :bits])]
    assert (answers(problem, cases)[:, 0] == chosen).all()
    assert problem.inputs[bits - 1 : bits + 1] == (f"a{bits - 1}", "d0")


@pytest.mark.parametrize("inputs", [1, 2, 5, 6, 41])
def test_parity_and_majority(inputs):
    cases = random_cases(boolgp.parity(inputs))
    assert (answers(boolgp.parity(inputs), cases)[:, 0] == cases.sum(1) % 2).all()
    assert (answers(boolgp.majority(inputs), cases)[:, 0] == (2 * cases.sum(1) > inputs)).all()


@pytest.mark.parametrize("bits", [1, 2, 3, 16])
def test_arithmetic(bits):
    cases = random_cases(boolgp.adder(bits))
    a, b = number(cases[:, :bits]), number(cases[:, bits:])
    assert (number(answers(boolgp.adder(bits), cases)) == a + b).all()
    assert (number(answers(boolgp.multiplier(bits), cases)) == a * b).all()
    assert ([a < b, a == b, a > b] == answers(boolgp.comparator(bits), cases).T).all()


def test_names_on_the_command_line():
    assert problems.by_name("MUX-11").name == problems.by_name("multiplexer11").name == "mux11"
    assert problems.by_name("adder") is None and problems.by_name("table3") is None


@pytest.mark.parametrize(
    ("make", "size", "message"),
    [
        (boolgp.multiplexer, 12, "one of 3, 6, 11, 20, 37, 70, 135"),
        (boolgp.parity, 0, "from 1 to 248"),
        (boolgp.adder, 10**9, "from 1 to 124"),
        (boolgp.multiplier, 2.5, "whole number"),
        (boolgp.majority, "5", "must be a number"),
    ],
)
def test_bad_sizes(make, size, message):
    with pytest.raises(InvalidInput, match=message):
        make(size)
