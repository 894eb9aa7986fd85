"""`auto` begins on the reference and may change to Numba at any point, which changes no result."""

import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno import boolgp
from optidyno.boolgp.backends import warmups
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.shrinking.graphs import Graph, Graphs
from optidyno.boolgp.shrinking.hashing import compiled, reference
from tests.boolgp import helpers
from tests.boolgp.shrinking.circuits import COSTS, built_in, outcome, random_circuit

RARE = helpers.with_one_mistake("x0 x1 and", [f"x{n}" for n in range(14)], 0x1FF0)
EVOLUTIONS = {
    "parts": (boolgp.adder(2), {"population": 64, "patience": 4, "method": "evolution"}),
    "pinned": (helpers.formula_problem(RARE, 14), {"population": 32, "cases": 64, "patience": 99}),
}


def due_after(monkeypatch, warmup, refusals):
    """The kernel is due once it has been asked for so many times."""
    asked = itertools.count()
    monkeypatch.setattr(warmup, "is_due", lambda ahead: next(asked) >= refusals)
    monkeypatch.setattr(warmup, "lose", lambda seconds: None)


def evolved(name, **options):
    problem, settings = EVOLUTIONS[name]
    return boolgp.evolve(
        problem, **{"seed": 1, "max_generations": 24, "shrink": 0} | settings | options
    )


@pytest.mark.parametrize("refusals", [1, 2, 3, 7, 12, 20, math.inf])
@pytest.mark.parametrize("name", EVOLUTIONS)
def test_evolution_changes_over_at_any_generation(name, refusals, monkeypatch):
    expected = evolved(name, backend="numba")
    due_after(monkeypatch, warmups.EVOLUTION, refusals)
    result = evolved(name)
    assert helpers.summary(result) == helpers.summary(expected)
    assert result.backend == ("numpy" if refusals == math.inf else "numba")
    assert expected.counterexamples if name == "pinned" else expected.splits


@pytest.mark.parametrize("refusals", [(3, 0), (math.inf, 1), (math.inf, 4), (0, math.inf)])
def test_a_checkpoint_goes_from_either_tier_to_either(refusals, monkeypatch, tmp_path):
    expected, seen = evolved("pinned", backend="numba"), []
    for count, most in zip(refusals, (10, 24), strict=True):
        due_after(monkeypatch, warmups.EVOLUTION, count)
        options = {"checkpoint": tmp_path / "run", "progress": seen.append}
        result = evolved("pinned", max_generations=most, **options)
    assert helpers.summary(result) == helpers.summary(expected)
    assert {10, 24} <= {each.generations for each in seen}


@pytest.mark.parametrize("refusals", [1, 2, 3, math.inf])
@pytest.mark.parametrize(
    ("inputs", "options"),
    [(5, COSTS[0]), (5, COSTS[3]), (13, COSTS[6]), (6, {"max_depth": 9}), (24, COSTS[1])],
)
def test_shrinking_changes_over_at_any_step(inputs, options, refusals, monkeypatch):
    circuit = random_circuit(inputs, inputs, 16 if inputs < 20 else 40)
    options = options | {"seed": 1, "max_evals": 1100 if inputs < 20 else 2200, "chains": 1}
    expected = boolgp.shrink(circuit, backend="numba", **options)
    due_after(monkeypatch, warmups.ANNEALING, refusals)
    result = boolgp.shrink(circuit, **options)
    assert outcome(result) == outcome(expected)
    assert result.backend == ("numpy" if refusals == math.inf else "numba")


@pytest.mark.parametrize("method", ["evolution", "construction"])
@pytest.mark.parametrize("refusals", [2, math.inf])
def test_evolve_shrinks_alike_on_either_tier(method, refusals, monkeypatch):
    options = {"seed": 1, "method": method, "population": 64, "shrink": 0.05}
    expected = boolgp.evolve(boolgp.majority(3), backend="numba", **options)
    due_after(monkeypatch, warmups.EVOLUTION, math.inf)
    due_after(monkeypatch, warmups.ANNEALING, refusals)
    result = boolgp.evolve(boolgp.majority(3), **options)
    assert helpers.summary(result) == helpers.summary(expected)
    has_annealer_s_name = method == "construction" and refusals < math.inf
    assert result.backend == ("numba" if has_annealer_s_name else "numpy")


def test_what_must_not_wait_for_the_kernel(monkeypatch):
    """A named backend, a published method, and a run whose time limit the reference would use."""
    for each in (warmups.EVOLUTION, warmups.ANNEALING):
        monkeypatch.setattr(each, "is_due", lambda ahead: ahead == math.inf)
    for options in ({"backend": "numba"}, {"interpreter": "branching"}, {"max_seconds": 0.1}):
        assert evolved("parts", **options).backend == "numba"
    circuit = built_in(boolgp.adder(2))
    for options in ({"backend": "numba"}, {"max_seconds": 0.1}):
        assert boolgp.shrink(circuit, max_evals=300, **options).backend == "numba"
    assert boolgp.shrink(circuit, max_evals=300, max_seconds=1e4).backend == "numpy"
    assert boolgp.score(["a0"], boolgp.multiplexer(6), repeats=2).backend == "numba"
    assert boolgp.score(["a0"], boolgp.multiplexer(6)).backend == "numpy"


def test_a_small_first_run_loads_no_compiler(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    script = """if True:
        import sys
        from optidyno import boolgp
        problem = boolgp.parity(2)
        result = boolgp.evolve(problem, seed=1)
        assert boolgp.shrink(result.solution, max_evals=300).backend == result.backend == "numpy"
        assert boolgp.count_errors(result.solution, problem) == 0
        assert boolgp.score("x0 x1 xor", problem).errors == [0]
        assert not {"numba", "llvmlite"} & set(sys.modules)
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@st.composite
def graphs(draw, inputs=3):
    """With wires, repeats and dead gates, and in any order."""
    size = draw(st.integers(0, 25))
    places = [*range(inputs + 2), *draw(st.permutations(range(inputs + 2, inputs + 2 + size)))]
    gates = np.zeros((len(places), 4), np.int32)

    def literal(end):
        return 2 * places[draw(st.integers(0, end - 1))] + draw(st.integers(0, 1))

    for end in range(inputs + 2, len(places)):
        code = draw(st.sampled_from([reference.WIRE, b.AND, b.NAND, b.XOR, b.IF_THEN]))
        first, second, last = literal(end), literal(end), literal(end)
        gates[places[end]] = first, second if code == b.IF_THEN else first, last, code
    outputs = [2 * places[-1], *(literal(len(places)) for _ in range(3))]
    return Graph(gates, np.array(outputs, np.int32))


@given(st.lists(graphs(), min_size=1, max_size=3), st.booleans(), st.booleans())
def test_compiled_hashing_is_the_reference_s(members, is_free, splits):
    expected = [reference.hashed(each, 3, is_free, splits) for each in members]
    for graph, wanted in zip(members, expected, strict=True):
        assert all(map(np.array_equal, compiled.hashed(graph, 3, is_free, splits), wanted))
    together = Graphs.of(expected)
    assert np.array_equal(compiled.counts(together, 3), reference.counts(together, 3))


@pytest.mark.parametrize("passes", [reference, compiled])
def test_a_loop_is_a_fault(passes):
    gates = np.array([(0, 0, 0, 0)] * 3 + [(0, 0, 8, b.AND), (0, 0, 6, b.AND)], np.int32)
    with pytest.raises(RuntimeError, match="combinational loop"):
        passes.hashed(Graph(gates, np.array([8], np.int32)), 1, True)
