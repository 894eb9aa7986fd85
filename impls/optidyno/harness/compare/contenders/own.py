"""optidyno, through its public names: with its defaults, and as each backend that is listed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import optidyno
from optidyno import bayes, boolgp, de, nemo
from optidyno.core.backend import DEVICES, benched
from optidyno.harness.compare import de_kernels
from optidyno.harness.compare.contender import Function, contender
from optidyno.harness.compare.contenders.optuna import optimize
from optidyno.harness.compare.counting import Answer
from optidyno.harness.compare.workloads.bayes import UNWARPED
from optidyno.harness.compare.workloads.costly import ONE_THREAD
from optidyno.harness.compare.workloads.throughput import CLASSIC, MUTATION, PROBLEM, RECOMBINATION
from optidyno.nemo.history import FAILED, Measurement

_ours = partial(contender, name="optidyno", is_peer=False)
_default = partial(_ours, compiles=True, build=de_kernels.build_default)
_minimize = partial(de.minimize, progress=False)
_RAND1BIN: dict[str, Any] = {
    "method": "rand1bin",
    "mutation": MUTATION,
    "recombination": RECOMBINATION,
}


def _each_backend(task: str, *devices: str) -> Callable[[Function], Function]:
    """The function takes the backend's name first."""
    system = task.partition(".")[0]

    def enter(function: Function) -> Function:
        for each in optidyno.backends(system):
            if able := tuple(n for n in devices if each.name in benched(system, n)):
                entry = _ours(task, name=each.name, devices=able, check=each.why_not)
                entry(partial(function, each.name))
        return function

    return enter


@_default("de.minimize", devices=DEVICES)
def minimize(func: Any, bounds: Any, max_evals: int, seed: int, device: str) -> Any:
    return de.minimize(func, bounds, max_evals=max_evals, seed=seed, device=device, progress=False)


@_ours("de.variant", name=CLASSIC, compiles=True, build=de_kernels.build_classic)
def classic(func: Any, bounds: Any, max_evals: int, seed: int, device: str) -> Any:
    return _minimize(func, bounds, method="rand1bin", max_evals=max_evals, seed=seed, device=device)


@_ours("de.no_budget")
def no_budget(func: Any, bounds: Any, seed: int) -> Any:
    return de.minimize(func, bounds, seed=seed, vectorized=True, progress=False)


@_default("de.costly", devices=DEVICES)
def costly(
    objective: Any, args: Any, bounds: Any, max_seconds: float, seed: int, device: str
) -> Any:
    return _minimize(
        objective, bounds, args=args, max_seconds=max_seconds, seed=seed, device=device
    )


@_default("de.costly", name=ONE_THREAD)
def on_one_thread(objective: Any, args: Any, bounds: Any, max_seconds: float, seed: int) -> Any:
    limits: Any = {"max_seconds": max_seconds, "threads": 1, "device": "cpu"}
    return _minimize(objective, bounds, args=args, seed=seed, **limits)


@_ours("de.scipy_function", compiles=True)
def scipy_function(func: Any, bounds: Any, seed: int) -> Any:
    return de.differential_evolution(func, bounds, rng=seed)


@_each_backend("de.rand1bin", *DEVICES)
def rand1bin(
    backend: str, generations: int, population: int, dim: int, device: str, **others: Any
) -> Any:
    size: Any = {"population": population, "max_evals": population * (generations + 1)}
    options = _RAND1BIN | size | others | {"device": device, "vectorized": True, "progress": False}
    return de.minimize(PROBLEM, PROBLEM.bounds(dim), backend=backend, **options)


@_ours("de.many_runs", devices=("cuda",))
def many_runs(
    runs: int, generations: int, population: int, dim: int, seed: int, dtype: str, device: str
) -> Any:
    size: Any = {"population": population, "max_evals": population * (generations + 1)}
    options = _RAND1BIN | size | {"dtype": dtype, "device": device, "progress": False}
    found = de.minimize_many(PROBLEM, PROBLEM.bounds(dim), runs=runs, seed=seed * runs, **options)
    return Answer(found.solution, None, int(found.evaluations.sum()))


@_each_backend("boolgp.evolve", "cuda")
def evolve(backend: str, problem: boolgp.Problem, **others: Any) -> Any:
    return boolgp.evolve(problem, method="evolution", backend=backend, progress=False, **others)


_ours("boolgp.evolve")(partial(evolve, "auto", device="cpu"))


@_each_backend("boolgp.evaluate", "cpu")
def evaluate(
    backend: str, programs: Any, inputs: Any, cases: Any, answers: Any, repeats: int
) -> Any:
    table = boolgp.from_table(cases, answers, inputs=inputs)
    return boolgp.score(programs, table, cases=len(cases), repeats=repeats, backend=backend).errors


@_each_backend("boolgp.count_errors", "cuda")
def count_errors(backend: str, circuit: boolgp.Circuit, problem: boolgp.Problem) -> int:
    return boolgp.count_errors(circuit, problem, backend=backend)


@_ours("boolgp.minimize")
def smallest_circuit(path: Path, **others: Any) -> boolgp.Result:
    if path.suffix in (".truth", ".pla"):
        return boolgp.evolve(
            boolgp.read(path), cost="ands", threads=1, device="cpu", progress=False, **others
        )
    return boolgp.shrink(boolgp.read_circuit(path), threads=1, progress=False, **others)


@_ours("boolgp.anneal", devices=DEVICES)
def anneal(netlist: boolgp.Circuit, device: str, **others: Any) -> boolgp.Result:
    return boolgp.shrink(netlist, device=device, progress=False, **others)


@_each_backend("bayes.sampler", *DEVICES)
def sampler(backend: str, seed: int) -> Any:
    return bayes.GPSampler(backend=backend, seed=seed)


@_each_backend("bayes.study", "cpu")
def study(backend: str, seed: int, **problem: Any) -> None:
    optimize(sampler(backend, seed), **problem)


@_ours("bayes.other_sampler", name=UNWARPED)
def unwarped(seed: int) -> Any:
    return bayes.GPSampler(backend="numba", seed=seed, warp=False)


@_ours("bayes.variant", name=UNWARPED)
def study_with_optuna_s_model(seed: int, **problem: Any) -> None:
    optimize(unwarped(seed), **problem)


@_each_backend("nemo.tune", "cpu")
def tune(backend: str, func: Any, space: Any, allowed: Any, **others: Any) -> None:
    is_listed = all(isinstance(each, list) for each in space.values())
    restrictions = [allowed] if is_listed else None
    nemo.tune(func, space, restrictions=restrictions, noisy=False, backend=backend, **others)


@_ours("nemo.fastest", seed_share=2 / 3)
@_ours("nemo.prior", seed_share=2 / 3)
def fastest(
    func: Any, space: Any, allowed: Any, prefer: Any, max_evals: int, seed: int, prior: Any = None
) -> None:
    rows = [
        (
            dict(zip(space, key, strict=True)),
            Measurement({prefer[0].metric: time}) if time else Measurement(status=FAILED),
        )
        for key, time in (prior or {}).items()
    ]
    options = {"prefer": prefer, "max_evals": max_evals, "seed": seed}
    tune("auto", func, space, allowed, prior=[nemo.Table(rows)] if rows else None, **options)


@_ours("nemo.autotune", devices=("cuda",))
def autotune(kernel: Any, configs: Any, key: Any, seed: int, folder: str) -> Any:
    return nemo.autotune(configs, key, seed=seed, cache=folder)(kernel)
