"""Every backend, interpreter and word gives the same run, bit for bit."""

import zipfile
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from optidyno import boolgp
from tests.boolgp import helpers
from tests.boolgp.helpers import ALL_GATES, every_case, summary

ROWS = np.random.default_rng(0).integers(0, 2, (333, 40))
PROBLEMS = {
    "mux6": boolgp.multiplexer(6),
    "mux11": boolgp.multiplexer(11),
    "mux20": boolgp.multiplexer(20),
    "mux37": boolgp.multiplexer(37),
    "mux135": boolgp.multiplexer(135),
    "adder2": boolgp.adder(2),
    "rare": helpers.formula_problem("x0 x1 x2 x3 x4 x5 x6 x7 and and and and and and xor", 17),
    "rows": boolgp.from_table(ROWS, ROWS[:, 3] ^ ROWS[:, 20] & ROWS[:, 39]),
    "one input": boolgp.from_table([[0], [1]], [1, 0]),
}
SMALL = {"population": 40, "max_generations": 6, "max_nodes": 60, "cases": 64}
RUNS = {
    "whole table": ("mux6", {}),
    "every gate": ("mux6", {"gates": ALL_GATES}),
    "only if": ("mux6", {"gates": "if", "max_depth": 3}),
    "one input": ("one input", {"gates": "and,xor"}),
    "several outputs, split": ("adder2", {"patience": 1, "max_generations": 25}),
    "ragged table": ("rows", {"cases": 352, "max_generations": 3}),
    "sampled table": ("rows", {"cases": 96}),
    "published table": ("mux11", {"sampler": "park-miller"}),
    "formula": ("mux20", {"cases": 96, "population": 300, "max_generations": 3}),
    "published formula": ("mux37", {"sampler": "park-miller"}),
    "wide": ("mux135", {"sampler": "park-miller", "subtree_mutation": 0.5}),
    "split formula": ("mux20", {"patience": 2, "max_generations": 12}),
    "tight limits": ("mux11", {"max_nodes": 9, "max_depth": 3, "crossover": 0.9}),
    "counterexamples": ("rare", {"cases": 32, "population": 200, "max_generations": 12}),
}
LARGER = {
    "37": ("mux37", {"population": 5000, "max_generations": 40}),
    "20": ("mux20", {"population": 20_000, "max_generations": 30}),
    "every gate": ("mux37", {"population": 1000, "max_generations": 40, "gates": ALL_GATES}),
    "xor": ("mux20", {"population": 1000, "max_generations": 30, "gates": "and,nor,xor,not"}),
    "deep": ("mux20", {"population": 400, "max_depth": 255, "max_nodes": 5000, "cases": 6400}),
    "batches": ("mux37", {"population": 8000, "max_generations": 3, "sampler": "park-miller"}),
    "table": ("mux11", {"population": 4096, "max_generations": 30, "parsimony": True}),
}


def run(folder, name, options, **engine):
    """The result, and the population that it ended with."""
    path = folder / f"{len(list(folder.iterdir()))}.ckpt"
    options = {"max_generations": 60} | options
    result = boolgp.evolve(PROBLEMS[name], seed=7, shrink=0, checkpoint=path, **options, **engine)
    with zipfile.ZipFile(path) as archive:
        return summary(result), archive.read("parents.bin")


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    @cache
    def answer(label):
        name, options = RUNS[label]
        return run(tmp_path_factory.mktemp("oracle"), name, SMALL | options, backend="scalar")

    return answer


@pytest.mark.parametrize("label", RUNS)
def test_the_same_run_as_one_case_at_a_time(label, on_words, oracle, tmp_path):
    name, options = RUNS[label]
    assert run(tmp_path, name, SMALL | options, backend=on_words) == oracle(label)


def test_the_oracle_met_a_counterexample(oracle):
    assert oracle("counterexamples")[0][5] > 0


@pytest.mark.parametrize("interpreter", ["branching", "branchless"])
@pytest.mark.parametrize("label", ["every gate", "published formula", "sampled table"])
def test_the_published_interpreters(label, interpreter, backend, oracle, tmp_path):
    name, options = RUNS[label]
    found = run(tmp_path, name, SMALL | options, backend=backend, interpreter=interpreter)
    assert found == oracle(label)


@pytest.mark.parametrize("interpreter", ["branching", "branchless"])
@pytest.mark.parametrize("word_bits", [1, 32, 64])
def test_each_word(word_bits, interpreter, oracle, tmp_path):
    name, options = RUNS["ragged table"]
    engine = {"backend": "numba", "interpreter": interpreter, "word_bits": word_bits}
    assert run(tmp_path, name, SMALL | options, **engine) == oracle("ragged table")


@pytest.mark.parametrize(("threads", "cases"), [(1, 2048 + 96), (3, 8192)])
def test_wide_samples_on_any_number_of_threads(threads, cases, tmp_path):
    options = {"population": 600, "max_generations": 4, "cases": cases}
    found = run(tmp_path, "mux37", options, backend="numba", threads=threads)
    assert found == run(tmp_path, "mux37", options, backend="numpy")


@pytest.mark.parametrize("label", LARGER)
def test_larger_runs_on_the_gpu(label, gpu_backend, tmp_path):
    found = run(tmp_path, *LARGER[label], backend=gpu_backend)
    assert found == run(tmp_path, *LARGER[label], backend="numba")


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(helpers.programs(PROBLEMS["mux6"].inputs), min_size=1, max_size=9))
def test_errors_are_those_of_the_programs_meaning(backend, programs):
    problem = PROBLEMS["mux6"]
    expected = [
        sum(
            helpers.value_of(program, problem.inputs, case) != case[2 + case[0] + 2 * case[1]]
            for case in every_case(6)
        )
        for program in programs
    ]
    scores = boolgp.score(programs, problem, backend=backend)
    assert scores.errors.tolist() == expected
    assert scores.operations == 64 * sum(len(program.split()) for program in programs)


@pytest.mark.parametrize("interpreter", ["tuned", "branching", "branchless"])
def test_programs_200_levels_deep(backend, interpreter):
    right = helpers.multiplexer_program(2)
    tall = "d0 d1 xor " * 200 + right + " xor" * 200
    long = right + " not" * 201
    scores = boolgp.score([tall, long], PROBLEMS["mux6"], backend=backend, interpreter=interpreter)
    assert scores.errors.tolist() == [0, 64]


@pytest.mark.parametrize("case", [0, 2**20 - 1, 654_321])
def test_every_case_is_run(backend, case):
    problem = PROBLEMS["mux20"]
    program = helpers.with_one_mistake(helpers.multiplexer_program(4), problem.inputs, case)
    circuit = boolgp.Circuit.from_programs(program, problem.inputs)
    assert boolgp.count_errors(circuit, problem, backend=backend) == 1
    found = boolgp.prove(circuit, problem, backend=backend).counterexample
    assert list(found.values()) == [case >> place & 1 for place in range(20)]


@pytest.mark.parametrize("case", [2**37 - 1, 98_765_432_101])
def test_all_137_billion_cases_are_run_on_the_gpu(gpu_backend, case):
    problem = PROBLEMS["mux37"]
    program = helpers.with_one_mistake(helpers.multiplexer_program(5), problem.inputs, case)
    circuit = boolgp.Circuit.from_programs(program, problem.inputs)
    assert boolgp.count_errors(circuit, problem, backend=gpu_backend) == 1
    found = boolgp.prove(circuit, problem, backend=gpu_backend)
    assert found.counterexample == boolgp.prove(circuit, problem, method="sat").counterexample
    guess = boolgp.Circuit.from_programs("d0", problem.inputs)
    assert boolgp.count_errors(guess, problem, backend=gpu_backend) == 2**36 * 31 // 32


def test_a_run_resumes_on_another_backend(on_words, tmp_path):
    problem, path = PROBLEMS["rare"], tmp_path / "run.ckpt"
    options = {"population": 200, "cases": 32, "max_nodes": 60, "shrink": 0, "seed": 7}
    for backend, generations in (("numba", 5), (on_words, 11), ("numpy", 14), (on_words, 20)):
        result = boolgp.evolve(
            problem, backend=backend, max_generations=generations, checkpoint=path, **options
        )
    assert summary(result) == summary(boolgp.evolve(problem, max_generations=20, **options))
