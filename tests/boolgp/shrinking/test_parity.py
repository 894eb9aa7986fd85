"""Every backend makes the same moves. The numpy backend runs their definition."""

import copy

import numpy as np
import pytest

from optidyno import boolgp
from optidyno.boolgp.backends import BY_NAME
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.backends.annealing.cuda import run as gpu
from optidyno.boolgp.backends.job import Engine
from optidyno.boolgp.shrinking import windowed
from optidyno.devices.cuda import nvrtc
from tests.boolgp.shrinking.circuits import COSTS, built_in, outcome, random_circuit
from tests.devices.test_kernels_compile import H100, T4


def batches_of(monkeypatch, search):
    """Copies of those that a search gives its backend, as they were before annealing."""
    kept, make = [], b.Batch.__new__

    def noting(cls, *args, **named):
        kept.append(make(cls, *copy.deepcopy(args), **copy.deepcopy(named)))
        return make(cls, *args, **named)

    with monkeypatch.context() as patch:
        patch.setattr(b.Batch, "__new__", noting)
        search()
    return kept


def annealed(backend, given, chains, moves):
    per_chain = ("fields", "gates", "outputs", "arrivals", "deadlines", "samples")
    batch = given._replace(**{name: getattr(given, name)[:chains].copy() for name in per_chain})
    batch.fields[:, [b.MOVES, b.FIRST_HEAT]] = moves, 120
    with BY_NAME[backend].annealer(Engine()) as annealer:
        annealer.anneal(batch)
    rows = zip(batch.fields, batch.gates, batch.outputs, strict=True)
    circuits = [
        (gates[batch.inputs + 2 :][: own[b.SIZE]].tolist(), outputs[: own[b.OUTPUTS]].tolist())
        for own, gates, outputs in rows
    ]
    return batch.fields.tolist(), circuits, batch.samples.tolist()


def shrinking(inputs, **options):
    circuit = random_circuit(inputs, inputs, 60)
    if options.pop("is_shallow", False):
        options["max_depth"] = circuit.depth + 3
    return lambda: boolgp.shrink(circuit, seed=1, chains=2, max_evals=3000, **options)


def with_dont_cares():
    """Its one rare case is not in the first sample."""
    cases = np.random.default_rng(0).integers(0, 2, (3001, 16))
    answers = np.stack(
        [cases[:, :9].all(1) | (cases[:, 9] > cases[:, 10]), cases[:, 3:7].sum(1) > 2], 1
    )
    boolgp.evolve(boolgp.from_table(cases, answers), method="construction", shrink=0.001, seed=1)


SEARCHES = {
    **{"-".join(each.values()): shrinking(6, **each) for each in COSTS},
    "depth": shrinking(7, cost="ands+xors", is_shallow=True),
    "sample": shrinking(13),
    "cares": with_dont_cares,
    "windows": shrinking(24, cost="lut3"),
    "windows-depth": shrinking(24, cost="ands+xors", is_shallow=True),
}


@pytest.mark.parametrize("search", SEARCHES)
def test_a_batch_comes_out_as_the_definition_has_it(tuned, search, monkeypatch):
    batch = batches_of(monkeypatch, SEARCHES[search])[0]
    expected = annealed("numpy", batch, 2, 120)
    assert annealed(tuned, batch, 2, 120) == expected
    assert expected[1] != annealed(tuned, batch, 2, 1)[1]


@pytest.mark.parametrize("shared", [(True, True), (True, False), (False, False)], ids=str)
@pytest.mark.parametrize("search", SEARCHES)
def test_long_chains_on_a_gpu_in_each_layout(gpu_backend, search, shared, monkeypatch):
    choose, names = (
        gpu.choose_layout,
        dict(zip(("shared_lists", "shared_rows"), shared, strict=True)),
    )
    monkeypatch.setattr(gpu, "choose_layout", lambda *args: choose(*args)._replace(**names))
    batch = batches_of(monkeypatch, SEARCHES[search])[0]
    assert annealed(gpu_backend, batch, 8, 3000) == annealed("numba", batch, 8, 3000)


@pytest.mark.parametrize("bits", [3, 12])
def test_a_seed_and_a_budget_give_one_result(backend, bits):
    circuit, budget = built_in(boolgp.comparator(bits)), 400
    if BY_NAME[backend].on_gpu:
        circuit, budget = built_in(boolgp.multiplier(2 * bits // 3 + 3)), 10**6
    options = {"seed": 2, "chains": 3, "max_evals": budget}
    expected = boolgp.shrink(circuit, backend="numba", threads=1, **options)
    assert outcome(boolgp.shrink(circuit, backend=backend, **options)) == outcome(expected)
    assert expected.value < circuit.and_count


def test_threads_change_nothing(monkeypatch):
    monkeypatch.setattr(windowed, "_WINDOWS", 40)
    circuit = built_in(boolgp.multiplier(12))
    runs = (boolgp.shrink(circuit, seed=3, max_evals=10**5, threads=n) for n in (1, 3))
    assert outcome(next(runs)) == outcome(next(runs))


@pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason=str(nvrtc.why_no_compiler()))
def test_the_kernel_compiles_and_fits():
    layouts = [gpu.choose_layout(signals, 16, 100, H100) for signals in (150, 2000, 10_000)]
    assert [each[2:] for each in layouts] == [(True, True), (True, False), (False, False)]
    flags = "SHARED_LISTS SHARED_ROWS HAS_CARES IS_TIMED HAS_LOOKUPS"
    assert gpu.compile_kernel(T4, WORDS=24, **dict.fromkeys(flags.split(), 1)).startswith(
        b"\x7fELF"
    )
