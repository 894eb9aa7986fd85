"""The autotuner under tight restrictions. Raise a class's `version` whenever its work changes."""

import math
import time
from functools import cache
from itertools import pairwise
from typing import Any

from .tracking import (
    ERROR_FLOOR,
    Suite,
    joules,
    part,
    samples,
    skip_if,
    skip_unless_long,
    skip_without,
    tracked,
    tracked_energy,
)

nemo = part("nemo")

NAMES = [f"w{axis}" for axis in range(10)]
TOTAL = " + ".join(NAMES)
SHARES = [(axis + 1) / 55 for axis in range(10)]
COUNTS = [1, 3, 5, 7, 9, 11, 13, 15, 17, 19]


def is_ascending(config: dict[str, float]) -> bool:
    return all(low < high for low, high in pairwise(config.values()))


# A parameter, the restriction, the point whose distance is the cost, and the nearest allowed one.
PROBLEMS: dict[str, tuple[Any, Any, list[Any], list[Any]]] = {
    "sum": ((0.0, 1.0), f"{TOTAL} <= 1", [each + 0.05 for each in SHARES], SHARES),
    "equality": ((0.0, 1.0), f"{TOTAL} == 1", SHARES, SHARES),
    "chain": (
        (0.0, 1.0),
        is_ascending,
        [0.3, 0.1, 0.5, 0.3, 0.6, 0.4, 0.8, 0.6, 0.9, 0.7],
        [0.2, 0.2, 0.4, 0.4, 0.5, 0.5, 0.7, 0.7, 0.8, 0.8],
    ),
    "integers": ((0, 100), f"{TOTAL} == 100", COUNTS, COUNTS),
}


@cache
def why_unsupported() -> str | None:
    """Earlier commits found no point in such a space, and took long over it."""
    try:
        nemo.tune(lambda config: 1, {"w": [4]}, prefer="cost", restrictions="sqrt(w) == 2")
        run("sum", 0, 1)
    except ValueError:
        return "this commit cannot search tight restrictions"
    return None


def run(problem: str, seed: int, budget: int) -> float:
    """The answer's distance from the best allowed point, as a share of a parameter's range."""
    kind, restriction, target, best = PROBLEMS[problem]
    found = nemo.tune(
        lambda config: math.dist(config.values(), target) ** 2,
        dict.fromkeys(NAMES, kind),
        prefer="cost",
        restrictions=restriction,
        max_evals=budget,
        seed=seed,
        noisy=False,
    )
    return float(math.dist(found.solution.values(), best) / kind[1])


class Tight(Suite):
    """Ten parameters, of which the restriction leaves less than a millionth."""

    title = "Tight restrictions"
    version, device, seeds, budget = "1", "cpu", 5, 100
    param_names = ("problem",)
    params = (list(PROBLEMS),)

    def setup(self, problem: str) -> None:
        if problem != "sum":
            skip_unless_long()
        skip_without("nemo", "model")
        skip_if(why_unsupported())
        run(problem, 0, 4)

    @tracked("answer's distance from the ideal", "error")
    def track_quality(self, problem: str) -> dict[str, Any]:
        errors = (run(problem, seed, self.budget) for seed in range(self.seeds))
        return samples(max(each, ERROR_FLOOR) for each in errors)

    @tracked("time", "seconds/evaluation")
    def track_time(self, problem: str) -> float:
        started = time.perf_counter()
        run(problem, 0, self.budget)
        return (time.perf_counter() - started) / self.budget

    @tracked_energy("cpu", "run")
    def track_cpu_energy(self, problem: str) -> float:
        return joules("cpu", lambda: run(problem, 0, self.budget))


GEMM: dict[str, Any] = {"KWG": [16, 32]}
GEMM |= dict.fromkeys(["STRM", "STRN", "SA", "SB"], range(2))
GEMM |= dict.fromkeys(["MWG", "NWG"], (16, 32, 64, 128))
GEMM |= dict.fromkeys(["MDIMC", "NDIMC", "MDIMA", "NDIMB"], (8, 16, 32))
GEMM |= dict.fromkeys(["VWM", "VWN"], (1, 2, 4, 8))
GEMM_CONDITIONS = [
    "MWG % (MDIMC * VWM) == 0 and NWG % (NDIMC * VWN) == 0",
    "MWG % (MDIMA * VWM) == 0 and NWG % (NDIMB * VWN) == 0",
    "KWG % ((MDIMC * NDIMC) / MDIMA) == 0 and KWG % ((MDIMC * NDIMC) / NDIMB) == 0",
    "not (MWG == 128 and NWG == 128 and MDIMC == 8 and NDIMC == 8)",
]


class Listing(Suite):
    """CLBlast's matrix product has 663,552 combinations, of which 116,928 are allowed."""

    title = "Listing a restricted space"
    version = "1"

    def setup(self) -> None:
        skip_without("nemo", "random")
        skip_if(why_unsupported())

    @tracked("time", "seconds")
    def track_time(self) -> float:
        options = {"restrictions": GEMM_CONDITIONS, "backend": "random", "max_evals": 1}
        started = time.perf_counter()
        nemo.tune(lambda config: 1, GEMM, prefer="cost", noisy=False, seed=0, **options)
        return time.perf_counter() - started
