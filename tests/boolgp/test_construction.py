"""Every exact table gets solved, and the result says how."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import InvalidInput, boolgp
from optidyno.boolgp import construction
from optidyno.boolgp import settings as search_settings
from optidyno.boolgp.circuits import gate_sets
from optidyno.boolgp.circuits import gates as g
from optidyno.boolgp.problems.spec import Spec, Table
from optidyno.harness.compare.workloads.boolgp import multiplexer_from_a_file
from tests.boolgp.helpers import every_case, number, summary
from tests.boolgp.shrinking.circuits import codes_of, is_equivalent, named, random_circuit


def sizes(spec):
    """The fewest gates by each construction, all of which must be right."""
    found = {}
    for netlist, origin in construction.starts(replace(spec, formula=None), 1, lambda: None):
        assert not spec.table.packed.mistakes(netlist).any(), origin
        found[origin] = min(found.get(origin, 10**9), len(netlist.gates))
    return found


def random_problem(inputs=8, outputs=2):
    answers = np.random.default_rng(0).integers(0, 2, (2**inputs, outputs))
    return boolgp.from_table(every_case(inputs), answers)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(1, 7), st.sampled_from([1, 0.8, 0.1]), st.booleans())
def test_every_construction_is_right(seed, inputs, share, is_of_a_sum):
    draws, cases = np.random.default_rng(seed), every_case(inputs).T.astype(bool)
    answers = draws.random((3, 2**inputs)) < draws.random((3, 1))
    if is_of_a_sum:
        levels = np.clip(draws.integers(-3, 4, inputs) @ cases + 3, 0, 7)
        answers = (levels >> np.arange(3)[:, None] & 1).astype(bool)
    cares = draws.random(answers.shape) < share
    assert sizes(Spec(inputs, 3, Table(cases, answers, cares)))


def test_each_kind_of_function_has_its_construction():
    cases = every_case(10)
    weights = [1.1, 2.2, 4.4, -0.7, -1.4, -2.8, 0.4, 0.8, 1.6, 0.3]
    levels = np.clip(np.floor(cases @ weights + 0.25), 0, 7).astype(int)
    neuron = boolgp.from_table(cases, levels[:, None] >> np.arange(3)[::-1] & 1)
    products = boolgp.from_table(cases, (cases[:, :5] & cases[:, 5:]).sum(1) % 2)
    for problem, origin in (
        (neuron, "weighted sum"),
        (products, "Davio diagram"),
        (boolgp.majority(15), "counters"),
    ):
        found = sizes(problem._spec)
        assert found[origin] < found["decision diagram"]


@settings(max_examples=12)
@given(st.randoms(use_true_random=False))
def test_arithmetic_is_found_whatever_its_ports_order_and_polarity(draws):
    cases = every_case(8)
    bits = cases[:, draws.sample(range(8), 8)] ^ [draws.randrange(2) for _ in range(8)]
    value = number(bits[:, :4]) * (number(bits[:, 4:]) - draws.randrange(3)) + draws.randrange(9)
    answers = value[:, None] >> np.array(draws.sample(range(7), 7)) & 1 ^ draws.randrange(2)
    assert sizes(boolgp.from_table(cases, answers)._spec)["polynomial"] < 200


def test_sifting_finds_the_order_of_an_adder():
    assert sizes(boolgp.adder(6)._spec)["decision diagram"] < 100


def test_a_few_rows_of_many_inputs():
    draws = np.random.default_rng(1)
    problem = boolgp.from_table(draws.integers(0, 2, (300, 100)), draws.integers(0, 2, (300, 2)))
    result = boolgp.evolve(problem, method="construction", shrink=0.002, seed=1)
    assert (result.origin, result.solved) == ("decision tree", True)
    assert boolgp.count_errors(result.solution, problem) == 0


@pytest.mark.parametrize("gates", [None, "nand", "if", "or,xnor"])
def test_a_stalled_search_ends_in_a_construction_of_its_gates(gates):
    result = boolgp.evolve(problem := random_problem(), gates=gates, seed=1, shrink=0.002)
    assert (result.stop, result.success, result.splits) == ("solved", True, 0)
    assert (
        result.origin != "evolution"
        and result.generations
        and boolgp.prove(result.solution, problem)
    )
    assert codes_of(result.solution) <= set(g.parse(gates or "and,or,nand,nor,xor"))


def test_gates_that_cannot_invert_make_what_they_can():
    options = {"method": "construction", "gates": "and,or", "seed": 1, "shrink": 0.01}
    assert boolgp.evolve(boolgp.majority(7), **options).solved
    assert boolgp.evolve(boolgp.parity(3), **options).stop == "stalled"


def test_evolution_alone_goes_on_from_where_auto_gave_up(tmp_path):
    options, problem = {"seed": 1, "shrink": 0}, random_problem(6, 1)
    assert boolgp.evolve(problem, checkpoint=tmp_path / "run", **options).origin != "evolution"
    resumed = boolgp.evolve(problem, method="evolution", checkpoint=tmp_path / "run", **options)
    assert summary(resumed) == summary(boolgp.evolve(problem, method="evolution", **options))
    assert resumed.solved and resumed.splits and resumed.origin == "evolution"


@pytest.mark.parametrize("options", [{"holdout": 0.2}, {"split": False}, {"target": 0.3}])
def test_a_rule_is_never_constructed(options):
    assert boolgp.evolve(random_problem(7, 1), seed=1, shrink=0, **options).origin == "evolution"


def test_contradictions_are_not_constructed():
    problem = boolgp.from_table([[0], [0]], [0, 1], noisy=True)
    with pytest.raises(InvalidInput, match="contradict"):
        boolgp.evolve(problem, method="construction")


@pytest.mark.parametrize("size", [11, 20, 37, 70])
def test_settings_follow_the_size_and_not_the_name(size):
    problems = multiplexer_from_a_file(size), boolgp.multiplexer(size)
    own, built_in = (search_settings.defaults(each._spec, None) for each in problems)
    assert {name for name in own if own[name] != built_in[name]} <= {"gates", "parsimony"}


def test_a_function_in_a_file_evolves_as_the_built_in_does():
    options = {"gates": "and,or,nand,nor", "parsimony": False, "max_generations": 3, "seed": 1}
    problems = multiplexer_from_a_file(20), boolgp.multiplexer(20)
    own, built_in = (boolgp.evolve(each, **options) for each in problems)
    assert (own.solution._netlist, own.operations) == (
        built_in.solution._netlist,
        built_in.operations,
    )


def test_wide_cubes_do_not_wait_for_evolution():
    result = boolgp.evolve(multiplexer_from_a_file(70), cost="ands", seed=1, shrink=0.01)
    assert (result.origin, result.generations, result.proof) == ("formula", 0, "sat")
    assert boolgp.prove(result.solution, boolgp.multiplexer(70))


def test_a_wide_cover_s_dont_cares_are_used(tmp_path):
    text = (
        ".i 24\n.o 1\n"
        + "1" * 24
        + " 1\n"
        + "".join(f"1{'-' * n}0{'-' * (22 - n)} -\n" for n in range(23))
    )
    (tmp_path / "free.pla").write_text(text)
    result = boolgp.evolve(boolgp.read(tmp_path / "free.pla"), method="construction", seed=1)
    assert result.solved and result.solution.gate_count == 0


@pytest.mark.parametrize("cost", ["ands", "gates"])
def test_evolve_honours_gates_with_either_cost(cost):
    result = boolgp.evolve(boolgp.adder(2), gates="nand", cost=cost, seed=1, shrink=0.05)
    assert result.solved and codes_of(result.solution) == {g.NAND}


def test_evolve_keeps_to_a_depth_that_is_given():
    options = {"method": "construction", "cost": "ands", "seed": 1, "shrink": 0.02}
    free, limited = (boolgp.evolve(boolgp.adder(5), max_depth=n, **options) for n in (None, 7))
    assert limited.solved and limited.solution.depth <= 7 < free.solution.depth


@given(st.integers(0, 10**6), st.sets(st.sampled_from(sorted(g.NAMES)), min_size=1))
def test_a_netlist_in_other_gates(seed, codes):
    circuit = random_circuit(seed, 5, 25)
    if (netlist := gate_sets.expressed(circuit._netlist, codes)) is None:
        assert not gate_sets.is_complete(codes)
    else:
        assert is_equivalent(named(netlist), circuit) and codes_of(named(netlist)) <= codes


@pytest.mark.parametrize(("name", "record"), [("ex10", 10), ("ex16", 18)])
def test_reaches_the_contests_best(shared_data, name, record):
    result = boolgp.evolve(boolgp.read(shared_data / f"truth/{name}.truth"), cost="ands", seed=1)
    assert result.solved and result.solution.and_count == record


@pytest.mark.parametrize("name", ["truth/ex08.truth", "truth/ex68.truth", "pla/vg2.pla"])
def test_tables_that_evolution_cannot_solve(shared_data, name):
    assert boolgp.evolve(boolgp.read(shared_data / name), seed=1, shrink=0).solved
