"""What `nemo.autotune` adds: spaces, references, failures and the cache."""

import math
import subprocess
import sys
from pathlib import Path

import pytest

from optidyno import BackendUnavailable, InvalidInput, ObjectiveError, nemo
from tests.nemo.autotuning.kernels import (
    SIZE,
    Bench,
    add_to,
    configs,
    double,
    launch,
    tl,
    torch,
    triton,
)


def twice(named):
    return {"out": 2 * named["x"]}


def statuses(kernel, name):
    (result,) = kernel.results.values()
    return {each.config[name]: each.status for each in result.trials}


def wide(out, x, n, BLOCK: tl.constexpr, A: tl.constexpr, B: tl.constexpr, C: tl.constexpr):
    tl.static_assert(A * B <= 512)
    places = tl.arange(0, BLOCK)
    tl.store(out + places, tl.load(x + places, mask=places < n), mask=places < n)


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_a_large_space_is_searched_in_part_and_a_second_key_in_less(device):
    sizes = [2**n for n in range(1, 8)]
    bench = Bench(lambda named: 1 + math.dist([math.log2(named[n]) for n in "ABC"], (5, 4, 2)))
    space = {"BLOCK": [SIZE], "A": sizes, "B": sizes, "C": sizes}
    kernel = nemo.autotune(space=space, key=["n"], do_bench=bench, seed=1, workers=1)
    kernel = kernel(bench.watch(triton.jit(wide)))
    launch(kernel, device), launch(kernel, device, 200)
    first, second = kernel.results.values()
    assert first.solution == second.solution == second.trials[0].config
    assert kernel.best_config.kwargs == {"BLOCK": SIZE, "A": 32, "B": 16, "C": 4}
    assert (first.evaluations, second.evaluations) == (64, 32)
    assert 0 < sum(each.status == "failed" for each in first.trials) < 0.2 * 64  # 31% of all do


def test_a_space_has_options_and_its_restrictions_see_the_key(device):
    bench, space = (
        Bench(lambda named: 1 / named["BLOCK"]),
        {"BLOCK": [32, 64, 128], "num_warps": [2]},
    )
    kernel = nemo.autotune(space=space, key=["n"], restrictions="BLOCK <= n", do_bench=bench)
    kernel = kernel(bench.watch(triton.jit(double)))
    for n, block in [(100, 64), (SIZE, 128), (40, 32)]:
        out, x = launch(kernel, device, n)
        assert torch.equal(out, 2 * x) and [kernel.best_config] == configs(block, num_warps=2)
    assert len(kernel.warmup(out, x, 100, grid=(1,))) == 2
    with pytest.raises(InvalidInput, match="no configuration meets"):
        launch(kernel, device, 8)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.int32])
def test_what_is_wrong_or_does_not_compile_is_never_chosen(device, dtype):
    bench, space = Bench(lambda named: 9 - named["HOW"]), {"BLOCK": [128], "HOW": [0, 1, 2, 3]}
    kernel = nemo.autotune(space=space, key=["n"], reference=twice, do_bench=bench)
    kernel = kernel(bench.watch(triton.jit(double)))
    right = 2 * torch.arange(1, SIZE + 1, device=device).to(dtype)
    out, _ = launch(kernel, device, out=right.clone(), dtype=dtype)  # right by chance beforehand
    assert statuses(kernel, "HOW") == {0: "ok", 1: "wrong", 2: "wrong", 3: "failed"}
    assert torch.equal(out, right)


def test_what_an_earlier_launch_wrote_hides_nothing(device):
    kernel = nemo.autotune(space={"BLOCK": [128], "HOW": [0, 1]}, key=["n"], reference=twice)
    launch(kernel := kernel(triton.jit(double)), device)
    assert statuses(kernel, "HOW") == {0: "ok", 1: "wrong"}


def test_a_reference_of_an_update_in_place(device):
    options = {
        "restore_value": ["out"],
        "reference": lambda n: {"out": n["out"] + n["x"]},
        "atol": 0,
    }
    kernel = nemo.autotune(space={"BLOCK": [128], "HOW": [0, 1]}, key=["n"], **options)
    kernel = kernel(triton.jit(add_to))
    out, x = launch(kernel, device, out=torch.full((SIZE,), 5.0, device=device))
    assert statuses(kernel, "HOW") == {0: "ok", 1: "wrong"} and torch.equal(out, x + 5)


@pytest.mark.parametrize(
    ("reference", "error", "message"),
    [
        (lambda named: 2 * named["x"], InvalidInput, "must return a dict"),
        (lambda named: {"n": 1}, InvalidInput, "no tensor"),
        (lambda named: {"out": named["x"][:5]}, InvalidInput, "shape"),
        (lambda named: {"out": named["x"]}, ObjectiveError, "of 256 elements are wrong"),
    ],
)
def test_a_reference_that_cannot_be_met(device, reference, error, message):
    out = torch.full((SIZE,), 5.0, device=device)
    with pytest.raises(error, match=message):
        kernel = nemo.autotune(configs(64, 128), ["n"], reference=reference)(triton.jit(double))
        launch(kernel, device, out=out)
    assert (out == 5).all()


def test_an_output_that_is_also_an_input(device):
    kernel = nemo.autotune(configs(64, 128), ["n"], reference=twice, restore_value=["x"])
    x = torch.ones(SIZE, device=device)
    kernel(triton.jit(double))[lambda meta: (SIZE // meta["BLOCK"],)](x, x, SIZE)
    assert (x == 2).all()
    kernel = nemo.autotune(configs(64, 128), ["n"], reference=twice, cache=False)
    with pytest.raises(ObjectiveError, match="name it in restore_value"):
        launch(kernel(triton.jit(double)), device, HOW=1)


def test_a_cached_choice_must_meet_today_s_reference(device):
    for factor, how, is_tuned in [(2, 0, True), (2, 0, False), (2.1, 2, True)]:
        reference = lambda named, factor=factor: {"out": factor * named["x"]}  # noqa: E731
        kernel = nemo.autotune(
            space={"BLOCK": [128], "HOW": [0, 2]}, key=["n"], reference=reference
        )
        launch(kernel := kernel(triton.jit(double)), device)
        assert kernel.best_config.kwargs["HOW"] == how and bool(kernel.results) == is_tuned


def test_a_lack_of_memory_is_not_kept_against_a_configuration(device):
    def allocate(*args, **named):
        if named["BLOCK"] == 64 and is_full:
            raise torch.OutOfMemoryError

    bench, is_full = Bench(), True
    (jitted := bench.watch(triton.jit(double))).add_pre_run_hook(allocate)
    kernel = nemo.autotune(configs(32, 64), ["n"], do_bench=bench)(jitted)
    with pytest.raises(torch.OutOfMemoryError):
        launch(kernel, device)
    is_full = False
    launch(kernel, device)
    assert kernel.best_config.kwargs == {"BLOCK": 64}


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_it_goes_past_its_budget_while_nothing_fits(device):
    def fit(*args, **named):
        if order.setdefault(named["HOW"], len(order)) != 100:
            raise triton.OutOfResources(2, 1, "shared memory")

    (jitted := triton.jit(double)).add_pre_run_hook(fit)
    space, order = {"BLOCK": [SIZE], "HOW": set(range(10, 150))}, {}
    launch(kernel := nemo.autotune(space=space, key=["n"], seed=1, cache=False)(jitted), device)
    assert order[kernel.best_config.kwargs["HOW"]] == 100
    with pytest.raises(triton.OutOfResources) as caught:
        launch(nemo.autotune(space=space, key=["n"], seed=1, max_evals=3)(jitted), device)
    assert "none of the 3 configurations" in caught.value.__notes__[0]


def calling(out, x, n, BLOCK: tl.constexpr):
    tl.store(out + tl.arange(0, BLOCK), called(tl.load(x + tl.arange(0, BLOCK))))  # noqa: F821


def test_a_change_to_a_kernel_that_it_calls_is_noticed(device, monkeypatch):
    def once(x):
        return tl.abs(x)

    def again(x):
        return tl.abs(x) + x

    for function, is_tuned in [(once, True), (once, False), (again, True)]:
        monkeypatch.setitem(globals(), "called", triton.jit(function))
        kernel = nemo.autotune(configs(SIZE, num_warps=1) + configs(SIZE), ["n"])
        launch(kernel := kernel(triton.jit(calling)), device)
        assert bool(kernel.results) == is_tuned


def test_if_nothing_works_triton_s_error_is_raised_and_not_kept(device):
    kernel = nemo.autotune(configs(64, 128), ["n"])(triton.jit(double))
    with pytest.raises(triton.TritonError, match="on purpose"):
        launch(kernel, device, HOW=3)
    out, x = launch(kernel, device)
    assert torch.equal(out, 2 * x) and set(statuses(kernel, "BLOCK").values()) == {"ok"}


def test_the_choice_is_kept_until_what_it_depends_on_changes(device, tmp_path, monkeypatch):
    def is_tuned(function=double, blocks=(32, 64, 128), n=SIZE, **options):
        bench = Bench()
        kernel = nemo.autotune(
            configs(*blocks), ["n"], do_bench=bench, **{"cache": tmp_path} | options
        )
        launch(kernel := kernel(bench.watch(triton.jit(function))), device, n)
        assert kernel.best_config.kwargs == {"BLOCK": 64}
        return bool(bench.timed)

    assert is_tuned() and not is_tuned() and not is_tuned(seed=5)
    for change in [{"function": add_to}, {"blocks": (16, 64)}, {"n": 128}, {"reference": twice}]:
        assert is_tuned(**change) and not is_tuned(**change)
    assert is_tuned(cache=False) and is_tuned(cache_results=False) and not is_tuned()
    monkeypatch.setattr(triton, "__version__", "another")
    assert is_tuned() and not is_tuned()
    for path in tmp_path.glob("*.jsonl"):
        assert nemo.read(path).metrics == ("time",)
        path.write_text("damaged\n")
    with pytest.warns(RuntimeWarning, match="without a cache"):
        assert is_tuned()
    with pytest.warns(RuntimeWarning, match="without a cache"):
        assert is_tuned(cache=path / "under a file")


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_two_may_tune_one_key_at_once(device):
    def tuned(bench):
        kernel = nemo.autotune(configs(32, 64), ["n"], do_bench=bench)
        launch(kernel := kernel(bench.watch(triton.jit(double))), device)
        return kernel.best_config.kwargs["BLOCK"]

    inner = []
    assert tuned(Bench(lambda named: inner.append(tuned(Bench())) or named["BLOCK"])) == 32
    assert set(inner) == {64} and tuned(Bench()) == 32


def test_ctrl_c_restores_the_arguments_and_loses_nothing(device):
    def milliseconds(named):
        if named["BLOCK"] == 128 and not stops:
            stops.append(named)
            raise KeyboardInterrupt
        return named["BLOCK"]

    stops, bench, out = [], Bench(milliseconds), torch.ones(SIZE, device=device)
    kernel = nemo.autotune(
        configs(32, 64, 128), ["n"], restore_value=["out"], do_bench=bench, workers=1
    )
    kernel = kernel(bench.watch(triton.jit(add_to)))
    with pytest.raises(KeyboardInterrupt):
        launch(kernel, device, out=out)
    assert (out == 1).all() and not kernel.cache
    launch(kernel, device)
    assert [each["BLOCK"] for each in bench.timed].count(64) == 1


def test_time_and_then_energy(device):
    kernel = nemo.autotune(configs(32, 1024, 2048), ["n"], prefer=["time:30%", "energy"])
    kernel = kernel(triton.jit(double))
    if device == "cpu":
        with pytest.raises(BackendUnavailable, match="no GPU is in use"):
            launch(kernel, device)
        return
    launch(kernel, device, 2**27)
    (result,) = kernel.results.values()
    assert {each.config["BLOCK"] for each in result.trials} == {1024, 2048}
    assert 60 < result.metrics["power"] < 1000
    assert result.metrics["energy"] == min(each.metrics["energy"] for each in result.trials)


FAULTING = """
import torch, triton, triton.language as tl
from optidyno import nemo

@nemo.autotune(space={"STRIDE": [1, 2**20]}, key=[], workers=1)
@triton.jit
def fill(out, STRIDE: tl.constexpr):
    tl.store(out + tl.arange(0, 64).to(tl.int64) * STRIDE * STRIDE, 1.0)

fill[(1,)](out := torch.zeros(64, device="cuda"))
print(fill.best_config.kwargs, int(out.sum()))
"""


def test_a_fault_is_named_and_the_next_process_goes_past_it(gpu, tmp_path):
    Path(script := tmp_path / "faulting.py").write_text(FAULTING)
    first, second = (
        subprocess.run([sys.executable, script], capture_output=True, text=True) for _ in "12"
    )
    assert "ObjectiveError" in first.stderr and f"STRIDE={2**20}" in first.stderr
    assert second.stdout == "{'STRIDE': 1} 64\n", second.stderr


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_hook_that_shapes_a_tensor_descriptor(device):
    from triton.tools.tensor_descriptor import TensorDescriptor

    def shape(named):
        named["source"].block_shape = named["target"].block_shape = [named["BLOCK"], 64]

    def copy(target, source, BLOCK: tl.constexpr):
        target.store([tl.program_id(0) * BLOCK, 0], source.load([tl.program_id(0) * BLOCK, 0]))

    x = torch.randn(1024, 64, device=device)
    out = torch.zeros_like(x)
    descriptors = [TensorDescriptor.from_tensor(n, [1, 64]) for n in (out, x)]
    kernel = nemo.autotune(configs(16, 32, 64, 128, pre_hook=shape), [])(triton.jit(copy))
    kernel[lambda meta: (1024 // meta["BLOCK"],)](*descriptors)
    assert torch.equal(out, x) and set(statuses(kernel, "BLOCK").values()) == {"ok"}
