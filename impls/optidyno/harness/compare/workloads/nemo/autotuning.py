"""Tuning a Triton kernel on the GPU, from a cold cache.

The runner times the first launch. It then times the choice in turn with the best few of the
recorded table, by Triton's `do_bench`, and the host's work for a launch once it is tuned.
"""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from optidyno import nemo
from optidyno.core.backend import why_missing
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.workload import Goal, Request, Run, Workload, timed

_SEEDS, _RIVALS, _ROUNDS = 5, 6, 5
_LAUNCHES, _BURSTS = 200, 9


def _recorded_best(name: str, shape: str) -> list[dict[str, int]]:
    trials = nemo.tune(
        nemo.problems.triton(name)[shape], prefer="time_ms", backend="exhaustive"
    ).trials
    good = sorted((n for n in trials if n.status == "ok"), key=lambda n: n.metrics["time_ms"])
    return [each.config for each in good[:_RIVALS]]


def _launch_seconds(launch: Callable[[], Any], synchronise: Callable[[], Any]) -> float:
    """In bursts that are too short to fill the GPU's queue."""

    def burst() -> float:
        synchronise()
        return timed(lambda: [launch() for _ in range(_LAUNCHES)])[0] / _LAUNCHES

    return min(burst() for _ in range(_BURSTS))


def _from_a_cold_cache(name: str, contender: Contender, seed: int) -> list[Run]:
    import torch
    import triton

    from optidyno.harness.compare.triton_kernels import SUBJECTS

    if seed >= contender.seed_share * _SEEDS:
        return []
    subject = SUBJECTS[name]
    call = subject.call(subject.shapes[0])
    with tempfile.TemporaryDirectory() as folder, triton.knobs.cache.scope():
        triton.knobs.cache.dir = folder
        kernel = triton.jit(subject.kernel.fn)  # anew, with nothing compiled

        def first_launch() -> Any:
            given = {"kernel": kernel, "configs": subject.triton_configs(), "key": subject.key}
            tuned = contender(**given, seed=seed, folder=folder)
            tuned[call.grid](*call.arguments)
            torch.cuda.synchronize()
            return tuned

        seconds, tuned = timed(first_launch)
    call.output.zero_()
    launch_seconds = _launch_seconds(
        lambda: tuned[call.grid](*call.arguments), torch.cuda.synchronize
    )
    if not call.is_right():
        raise BadAnswer("the tuned kernel's output is wrong")
    launch = partial(subject.kernel[call.grid], *call.arguments)
    configs = [tuned.best_config.all_kwargs(), *_recorded_best(name, subject.shapes[0])]
    rounds = [
        [triton.testing.do_bench(partial(launch, **n), return_mode="median") for n in configs]
        for _ in range(_ROUNDS)
    ]
    chosen, *rivals = map(statistics.median, zip(*rounds, strict=True))
    return [
        {
            "tuning_seconds": seconds,
            "over_best": chosen / min(rivals),
            "launch_seconds": launch_seconds,
        }
    ]


def plan(request: Request) -> Iterator[Workload]:
    """Only with --long, since Triton's tuner takes minutes."""
    near = Goal("within 3% of the best", "over_best", most=1.03)
    launch = Goal("a launch costs no more", "launch_seconds", 1, peer="triton")
    quick = Goal("a twentieth of the time", "tuning_seconds", 20, peer="triton")
    for name, size, goals in [("matmul", 768, [near, quick, launch]), ("attention", 240, [launch])]:
        if request.is_long:
            yield Workload(
                f"cold cache, Triton {name}, {size} configurations",
                ("nemo.autotune",),
                partial(_from_a_cold_cache, name),
                range(_SEEDS),
                device="cuda",
                is_timed=True,
                goals=goals,
                absent=why_missing("triton", "triton"),
            )
