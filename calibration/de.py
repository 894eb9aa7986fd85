"""Differential evolution on real work, beside its peers and against its targets.

    python -m calibration.de FILE bbob nist dropin cluster runs fits

It takes the work from the asv suite. `nist` needs OPTIDYNO_DATA, and `runs` needs a GPU.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import optimize

from benchmarks import de_answers as suite
from benchmarks import de_problems as problems
from calibration.de_rivals import RIVALS, least_cost
from calibration.reporting import Rows, report
from optidyno import de
from optidyno.core.backend import why_missing
from optidyno.devices.cuda import driver
from optidyno.harness.bench.pools import one_thread_each

OURS = "optidyno"
_LEAST_SHARE, _LEAST_RATE, _MOST_FIT_SECONDS = 0.83, 1.5e10, 2.0
_LEAST_SPEEDUP, _MOST_OVERHEAD = 20, 0.2


def _contenders() -> list[str]:
    return [OURS, *(each for each in RIVALS if not why_missing(each.split()[0], "peers"))]


def _bbob_share(name: str, dim: int, case: tuple[int, int]) -> float:
    import ioh

    if name == OURS:
        return suite.Bbob().share(*case, dim)
    problem, budget = ioh.get_problem(*case, dim), dim * problems.BBOB_EVALUATIONS_PER_VARIABLE
    target = problem.optimum.y + 0.9 * problems.BBOB_TARGETS[-1]
    best = least_cost(
        name, lambda rows: problem(rows.tolist()), [(-5, 5)] * dim, case[1], budget, target
    )
    return problems.bbob_share(best - problem.optimum.y)


def bbob() -> Rows:
    """SciPy runs only at D=10: it is far behind, and takes the longest."""
    cases = list(product(suite.Bbob.functions, range(1, suite.Bbob.instances + 1)))
    with one_thread_each() as pool:
        for dim in suite.Bbob.params[0]:
            names = [each for each in _contenders() if each != "scipy" or dim == 10]
            shares = {n: list(pool.map(partial(_bbob_share, n, dim), cases)) for n in names}
            means = {name: statistics.fmean(each) for name, each in shares.items()}
            is_met = max(means, key=means.__getitem__) == OURS and (
                dim != 10 or means[OURS] >= _LEAST_SHARE
            )
            yield {"dim": dim, "share": means, "is_met": is_met, "runs": shares}


def _is_certified(name: str, case: tuple[str, int]) -> bool:
    fit = problems.nist_fit(problems.nist_folder(), case[0])
    if name == OURS:
        return fit.is_solved_by(de.minimize(fit.residual, fit.bounds, seed=case[1]).value)
    return fit.is_solved_by(
        least_cost(name, lambda rows: list(map(fit.residual, rows)), fit.bounds, case[1], None)
    )


def nist() -> Rows:
    if problems.nist_folder() is None:
        raise SystemExit("NIST's files were not found; set OPTIDYNO_DATA")
    cases = list(product(suite.Nist.names, range(suite.Nist.seeds)))
    with one_thread_each() as pool:
        found = {n: list(pool.map(partial(_is_certified, n), cases)) for n in _contenders()}
    counts = {name: sum(each) for name, each in found.items()}
    yield {"of": len(cases), "solved": counts, "is_met": all(found[OURS]), "runs": found}


def _timed(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.perf_counter()
    result = work()
    return time.perf_counter() - started, result


def dropin() -> Rows:
    """The first seed is the process's first call, and is reported apart."""
    inside = [0.0]

    def uncompilable(x: Any) -> Any:
        started = time.perf_counter()
        cost = optimize.rosen(x)
        inside[0] += time.perf_counter() - started
        return cost

    def measure(module: Any, func: Any, seed: int) -> tuple[float, Any]:
        inside[0] = 0
        seconds, result = _timed(
            lambda: module.differential_evolution(func, [(-5, 10)] * 10, rng=seed)
        )
        return seconds - inside[0], result

    for func, seeds in (
        (optimize.rosen, range(1)),
        (optimize.rosen, range(1, 4)),
        (uncompilable, range(3)),
    ):
        pairs = [[measure(module, func, seed) for module in (de, optimize)] for seed in seeds]
        ours, theirs = (
            sum(n[0] for n in side) / sum(n[1].nfev for n in side)
            for side in zip(*pairs, strict=True)
        )
        least = _LEAST_SPEEDUP if func is optimize.rosen else 1 / _MOST_OVERHEAD
        yield {
            "objective": func.__name__,
            "seconds_each": {OURS: ours, "scipy": theirs},
            "ratio": theirs / ours,
            "is_same_result": all(np.array_equal(a.x, b.x) for (_, a), (_, b) in pairs),
            "is_met": None if len(seeds) == 1 else theirs / ours >= least,
        }


def _backend() -> str:
    return "numba" if driver.why_no_gpu() else "cupy"


def cluster() -> Rows:
    work = suite.Cluster()
    results = [work.run(_backend(), seed) for seed in range(work.seeds)]
    found = [each.stop == "target" for each in results]
    figures = {
        name: [getattr(n, name) for n in results]
        for name in ("seconds", "compile_seconds", "evaluations")
    }
    yield {"backend": _backend(), "found": found, **figures, "is_met": sum(found) >= 4}


def runs() -> Rows:
    work = suite.GpuManyRuns()
    work.setup("cupy")
    rates = {OURS: 1 / statistics.median(work.track_time("cupy")["samples"])}
    if not why_missing("evosax", "peers"):
        from optidyno.harness.bench.peers import evosax

        rates["evosax, 256 runs"] = evosax.rate_of_many(
            runs=256, population=256, dim=30, generations=100
        )
    yield {"evaluations_per_second": rates, "is_met": rates[OURS] >= _LEAST_RATE}


def fits() -> Rows:
    work, backend = suite.CpuFits() if driver.why_no_gpu() else suite.GpuFits(), _backend()
    work.setup(backend)
    calls = [_timed(partial(work.run, backend, seed)) for seed in range(work.seeds + 1)]
    sample = work.curves[:50]
    seconds, theirs = _timed(
        lambda: [
            optimize.differential_evolution(
                problems.decay_residual, problems.DECAY_BOUNDS, (each,), rng=0
            ).fun
            for each in sample
        ]
    )
    usual, ours = statistics.median(each for each, _ in calls[1:]), calls[0][1]
    yield {
        "backend": backend,
        "fits": work.fits,
        "seconds": usual,
        "first_call_seconds": calls[0][0],
        "share_under_the_noise": float(np.mean(ours.value <= work.noise)),
        "share_converged": float(np.mean(ours.stop == "converged")),
        "worst_ratio_to_scipys_residual": float(np.max(ours.value[: len(sample)] / theirs)),
        "fits_per_second": {OURS: work.fits / usual, "scipy": len(sample) / seconds},
        "is_met": usual <= _MOST_FIT_SECONDS if backend == "cupy" else None,
    }


PARTS = {each.__name__: each for each in (bbob, nist, dropin, cluster, runs, fits)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="for the results, as JSON")
    parser.add_argument("parts", nargs="+", choices=PARTS)
    arguments = parser.parse_args()
    report(arguments.file, {part: PARTS[part] for part in arguments.parts})
