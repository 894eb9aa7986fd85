"""What `triton.autotune` does, in the interpreter and on a GPU."""

import pytest

from optidyno import InvalidInput, nemo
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


def test_it_chooses_as_triton_does_and_once_for_each_key(device):
    def tuned(autotune):
        bench = Bench(lambda named: 1 + abs(named["BLOCK"] - 64))
        kernel = autotune(configs(32, 64, 128), ["n"], do_bench=bench)(
            bench.watch(triton.jit(double))
        )
        for n, dtype in [(SIZE, torch.float32), (100, torch.float32), (SIZE, torch.float16)]:
            out, x = launch(kernel, device, n, dtype=dtype)
            assert torch.equal(out, 2 * x)
            count = len(bench.timed)
            launch(kernel, device, n, dtype=dtype)
            assert len(bench.timed) == count
        return kernel

    ours, theirs = tuned(nemo.autotune), tuned(triton.autotune)
    assert isinstance(ours, type(theirs)) and ours.configs == theirs.configs
    assert ours.cache == theirs.cache and len(ours.cache) == 3
    assert ours.best_config == theirs.best_config == configs(64)[0]
    times = {config: each[0] for config, each in theirs.configs_timings.items()}
    assert {config: each[0] for config, each in ours.configs_timings.items()} == pytest.approx(
        times
    )


def test_its_own_timing_tells_a_slow_configuration(device):
    n = 2**9 if device == "cpu" else 2**24
    kernel = nemo.autotune(configs(8, 512, 16), ["n"])(triton.jit(double))
    out, x = launch(kernel, device, n)
    assert torch.equal(out, 2 * x) and kernel.best_config.kwargs == {"BLOCK": 512}
    (result,) = kernel.results.values()
    assert result.units["time"] == "s" and 0 < result.value < 1


@pytest.mark.parametrize("is_cached", [False, True])
@pytest.mark.parametrize(("option", "kept"), [("reset_to_zero", 0), ("restore_value", 5)])
def test_an_update_in_place_is_made_once(device, option, kept, is_cached):
    for _ in range(1 + is_cached):
        kernel = nemo.autotune(configs(128, 256), ["n"], **{option: ["out"]})(triton.jit(add_to))
        out, x = launch(kernel, device, out=torch.full((SIZE,), 5.0, device=device))
        assert torch.equal(out, x + kept)
    assert bool(kernel.results) != is_cached


def test_the_hooks_come_in_triton_s_order(device):
    events = []

    def before(named, reset_only=False):
        assert named["n"] == SIZE and "BLOCK" in named
        events.append("reset" if reset_only else "before")

    def after(named, exception):
        events.append("failed" if exception else "after")

    own = {"pre_hook": lambda named: events.append(f"own {named['BLOCK']}")}
    given = [*configs(64, **own), triton.Config({"BLOCK": 128, "HOW": 3})]
    kernel = nemo.autotune(given, ["n"], pre_hook=before, post_hook=after, workers=1)
    launch(kernel(triton.jit(double)), device)
    assert events[:3] == ["own 64", "before", "after"] and events[-2:] == ["reset", "own 64"]
    assert events.count("before") == events.count("after") + events.count("failed")
    assert "failed" in events


def test_an_error_in_a_hook_is_raised(device):
    kernel = nemo.autotune(configs(64, 128), ["n"], pre_hook=lambda n, **_: 1 / (n["BLOCK"] - 64))
    with pytest.raises(ZeroDivisionError):
        launch(kernel(triton.jit(double)), device)


def test_configs_that_differ_only_in_a_hook_or_leave_a_parameter_out(device):
    hooked = []
    given = [
        *configs(64),
        *configs(64, pre_hook=hooked.append),
        triton.Config({"BLOCK": 64, "HOW": 2}),
    ]

    def bench(call, quantiles):
        hooked.clear()
        call()
        return 2 - len(hooked)

    kernel = nemo.autotune(given, ["n"], do_bench=bench)(triton.jit(double))
    launch(kernel, device)
    assert kernel.best_config is given[1] and set(kernel.configs_timings) == set(given)


@pytest.mark.parametrize("is_a_space", [False, True])
def test_pruning(device, is_a_space):
    def early(given, named, **keywords):
        return [each for each in given if each.kwargs["BLOCK"] <= named["n"] // 2]

    pruning = {"early_config_prune": early, "perf_model": lambda BLOCK, **_: -BLOCK, "top_k": 2}
    blocks, bench = [16, 32, 64, 128, 256], Bench()
    given = {"space": {"BLOCK": blocks}} if is_a_space else {"configs": configs(*blocks)}
    kernel = nemo.autotune(**given, key=["n"], prune_configs_by=pruning, do_bench=bench)
    launch(kernel := kernel(bench.watch(triton.jit(double))), device)
    assert {each["BLOCK"] for each in bench.timed} == {64, 128}
    bench.timed.clear()
    launch(kernel, device, 40)
    assert not bench.timed and kernel.best_config.kwargs == {"BLOCK": 16}


def test_heuristics_inside_and_outside(device):
    even = triton.heuristics({"EVEN": lambda named: named["n"] % named["BLOCK"] == 0})
    bench = Bench()
    kernel = nemo.autotune(configs(32, 64), ["n"], do_bench=bench)(
        even(bench.watch(triton.jit(double)))
    )
    out, x = launch(triton.heuristics({"HOW": lambda named: 2})(kernel), device, 96)
    assert torch.allclose(out, 2.1 * x)
    assert {(each["BLOCK"], each["EVEN"]) for each in bench.timed} == {(32, True), (64, False)}


def test_a_warm_up_launches_nothing(device):
    kernel = nemo.autotune(configs(32, 64), ["n"])(triton.jit(double))
    out, x = torch.zeros(SIZE, device=device), torch.ones(SIZE, device=device)
    assert len(kernel.warmup(out, x, SIZE, grid=(8,))) == 2
    triton.heuristics({"HOW": lambda named: 0})(kernel).warmup(out, x, SIZE, grid=(8,))
    assert not out.any() and not kernel.cache


def test_one_config_is_not_timed(device):
    kernel = nemo.autotune(configs(64), ["n"], do_bench=None)(triton.jit(add_to))
    out, x = launch(kernel, device)
    assert torch.equal(out, x)


def test_a_type_as_a_parameter(device):
    def cast(out, x, n, BLOCK: tl.constexpr, KIND: tl.constexpr):
        places = tl.arange(0, BLOCK)
        tl.store(out + places, tl.load(x + places).to(KIND))

    given = [triton.Config({"BLOCK": SIZE, "KIND": each}) for each in (tl.float16, tl.int1)]
    for _ in range(2):
        kernel = nemo.autotune(given, ["n"], reference=lambda named: {"out": named["x"]})
        launch(kernel := kernel(triton.jit(cast)), device)
        assert kernel.best_config is given[0]
    assert not kernel.results


def test_misuse(device):
    with pytest.raises(ValueError, match="Conflicting meta-parameters: BLOCK"):
        launch(nemo.autotune(configs(32, 64), ["n"])(triton.jit(double)), device, BLOCK=32)
    with pytest.raises(InvalidInput, match=r"above @triton\.jit"):
        nemo.autotune(configs(32, 64), ["n"])(double)
    for options, message in [
        ({"configs": configs(32), "space": {"BLOCK": [32]}}, "either configs or a space"),
        ({"configs": [{"BLOCK": 32}]}, "triton.Config"),
        ({"configs": configs(32), "restrictions": "BLOCK > 1"}, "go with a space"),
        ({"configs": configs(32), "prefer": "speed"}, "not 'speed'"),
        ({"space": {"BLOCK": []}}, "has no values"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            nemo.autotune(**options, key=["n"])(triton.jit(double))
