"""How fast a costly objective is evaluated: on one core, on all of them, and on the GPU.

Each contender has the same time. Ours runs its whole default search in that time, while a peer only
evaluates random points, which is a limit on any optimiser that is built on it.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import Answer, BadAnswer
from optidyno.harness.compare.workload import (
    RATE,
    Request,
    Run,
    Workload,
    energy,
    faster,
    place,
    repeated,
    warm_up,
)

ONE_THREAD, NUMPY, JAX = "optidyno, one thread", "plain NumPy", "jax vmap"


class Problem(NamedTuple):
    """`objective(x, *args, xp=np)`, where `xp` is NumPy or a library like it."""

    objective: Callable[..., Any]
    bounds: list[tuple[float, float]]
    args: tuple[Any, ...]


def _two_peaks(p: Any, t: Any, y: Any, xp: Any = np) -> Any:
    first = p[0] * xp.exp(-0.5 * ((t - p[1]) / p[2]) ** 2)
    return xp.sum((first + p[3] * xp.exp(-0.5 * ((t - p[4]) / p[5]) ** 2) - y) ** 2)


def _sigmoid_loss(b: Any, rows: Any, signs: Any, xp: Any = np) -> Any:
    return xp.mean(1 / (1 + xp.exp(signs * (rows @ b))))


def _lennard_jones(x: Any, i: Any, j: Any, xp: Any = np) -> Any:
    atoms = x.reshape(-1, 3)
    squares = ((atoms[i] - atoms[j]) ** 2).sum(1)
    sixths = 1 / (squares * squares * squares)
    return 4 * xp.sum(sixths * sixths - sixths)


def peaks() -> Problem:
    """Least squares."""
    t, noise = np.linspace(0, 10, 200_000), np.random.default_rng(0).normal(0, 0.1, 200_000)
    y = 3 * np.exp(-0.5 * ((t - 3) / 0.4) ** 2) + 2 * np.exp(-0.5 * ((t - 7) / 0.8) ** 2) + noise
    return Problem(_two_peaks, [(0, 10), (0, 10), (0.05, 5)] * 2, (t, y))


def classifier() -> Problem:
    """A linear one, on noisy labels."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(50_000, 20))
    signs = np.sign(rows @ random.normal(size=20) + random.normal(size=len(rows)))
    return Problem(_sigmoid_loss, [(-5, 5)] * 20, (rows, signs))


def cluster() -> Problem:
    """Its least known energy is -397.49."""
    return Problem(_lennard_jones, [(-2.5, 2.5)] * 225, np.triu_indices(75, 1))


_PROBLEMS = {  # and how many times as fast as NumPy and as JAX ours should be
    "two peaks on 200,000 points": (peaks, 3, 4),
    "sigmoid loss on 50,000 × 20": (classifier, 3, 1.5),
    "Lennard-Jones cluster of 75 atoms": (cluster, None, 1.5),
}


def _rates(
    make: Callable[[], Problem], device: str, contender: Contender, seconds: float
) -> list[Run]:
    """Warm runs, timed by the runner. Compiled code cannot be counted, so each counts its own."""
    problem = make()

    def work(seed: int) -> Answer:
        offered = problem._asdict() | {"max_seconds": seconds, "device": device}
        return Answer.of(contender(**offered, seed=seed))

    first = warm_up(contender, partial(work, 0))
    calls, reading = repeated(work, device, seconds / 2)
    if not all(answer.evaluations for _, answer in calls):
        raise BadAnswer("it must say how many points it evaluated")
    shared = energy(reading, "evaluation", np.mean([n.evaluations for _, n in calls]).item())
    return [
        shared
        | {RATE: answer.evaluations / taken, "evaluations": answer.evaluations}
        | {"error": problem.objective(answer.point(len(problem.bounds)), *problem.args)}
        | {"compile_seconds": max(first - seconds, 0), "counted_by": "the contender"}
        for taken, answer in calls
    ]


def plan(request: Request) -> Iterator[Workload]:
    """The one case is how long a run lasts."""
    for name, (make, on_a_core, on_gpu) in {} if request.is_quick else _PROBLEMS.items():
        for where, device, goals, left_out in (
            (place("cpu"), "cpu", [faster(on_a_core, NUMPY)] if on_a_core else [], (ONE_THREAD,)),
            ("all CPU cores", "cpu", [faster(10, ONE_THREAD)], ()),
            (place("cuda"), "cuda", [faster(on_gpu, JAX)], ()),
        ):
            yield Workload(
                f"{where}, costly: {name}",
                ("de.costly",),
                partial(_rates, make, device),
                [request.seconds],
                device=device,
                is_timed=True,
                has_all_cores=where == "all CPU cores",
                goals=goals,
                leaves_out=left_out,
            )
