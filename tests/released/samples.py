"""The objects, files and seeded runs that are pinned, made through the public interface."""

import dataclasses
import hashlib
import json
import os
import platform
from contextlib import suppress

import numpy as np
import optuna
import pynvml

import optidyno
from optidyno import bayes, boolgp, de, meter, nemo
from tests.released import surface

BOX = [(-2.0, 2.0)] * 3
SPACE = {"tile": [8, 16, 32, 64], "unroll": range(1, 5), "size": nemo.Ordered(["s", "m", "l"])}
PREFER = [("time", 0.2), "power"]
ARGS = {
    "list": [1.0, 0.5, -1.0],
    "int": np.array([1, 0, -1]),
    "float32": np.array([1, 0.1, -1], np.float32),
    "float64": np.array([1, 0.1, -1]),
}
POINTS = np.random.default_rng(0).random((12, 2))
VALUES = np.where(POINTS[:, :1] > 0.85, np.nan, ((POINTS - 0.4) ** 2).sum(1, keepdims=True))
_TRUTH_TABLES = {
    "a.pla": ".i 3\n.o 2\n.ilb a b c\n.ob p q\n11- 10\n--1 01\n.e\n",
    "a.truth": "11101000\n",
    "a.csv": "a,b,out\n0,0,0\n0,1,1\n1,0,1\n",
}
_TUNING_TABLE = """tile,kind,time,power,status
8,a,2.5,90.5,ok
16,a,1.5,120.5,ok
8,b,1.6,100.5,ok
16,b,,,failed
"""


def distance(x, centre=(1.0, 0.5, -1.0)):
    return (x[0] - centre[0]) ** 2 + (x[1] - centre[1]) ** 2 + (x[2] - centre[2]) ** 2


def bowl(trial):
    return (trial.suggest_float("x", -2, 2) - 1) ** 2 + trial.suggest_int("n", 0, 9) / 10


def kernel(config):
    if config["tile"] * config["unroll"] > 128:
        raise RuntimeError("too many registers")
    work = config["tile"] * config["unroll"] + "sml".index(config["size"]) / 4
    return {"time": 1 + 64 / work + config["unroll"] / 16, "power": 50 + work}


def resume_de(path, method, centre, generations, func=distance):
    options = {"method": method, "backend": "numpy", "seed": 1, "polish": False, "population": 8}
    return de.minimize(
        func, BOX, args=(centre,), checkpoint=path, max_generations=generations, **options
    )


def online(cache):
    return nemo.Online("blur", SPACE, prefer=PREFER, max_evals=8, seed=1, repeats=2, cache=cache)


def online_file_name(key):
    """The name of `online`'s file in the cache, by the first release's rule."""
    machine = [platform.node(), platform.machine(), str(os.cpu_count())]
    with suppress(pynvml.NVMLError):
        pynvml.nvmlInit()
        cards = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
        machine += map(pynvml.nvmlDeviceGetName, cards)
    identity = json.dumps([machine, "blur", repr(key), list(SPACE)])
    return f"{hashlib.sha256(identity.encode()).hexdigest()[:24]}.jsonl"


def objects(folder):
    """One of everything public that a user might pickle, by name."""
    errors = [getattr(optidyno, n) for n in optidyno.__all__] + [nemo.WrongOutput]
    errors = [n for n in errors if isinstance(n, type) and issubclass(n, Exception)]
    with meter.Meter(gpu=None) as block:
        pass
    energy = meter.Energy(joules=2.5, idle_watts=70.0)
    found = {
        "stops": list(optidyno.Stop),
        "errors": [each("the cause") for each in errors],
        "meter-reading": meter.Reading(seconds=0.5, gpu=energy, cpu=block.cpu, calls=3),
        "meter-memory": meter.GpuMemory(before=2**21, peak=2**23),
        "meter-block": block,
    }
    return (
        found | _de_objects() | _boolgp_objects(folder) | _bayes_objects() | _nemo_objects(folder)
    )


def _de_objects():
    seen, options = [], {"backend": "numpy", "seed": 1, "max_evals": 300}
    result = de.minimize(distance, BOX, history=True, callback=seen.append, **options)
    many = de.minimize_many(distance, BOX, runs=2, **options)
    return {
        "de-result": result,
        "de-result-without-history": de.minimize(distance, BOX, method="rand1bin", **options),
        "de-history": result.history,
        "de-progress": seen[-1],
        "de-results": many,
        "de-results-row": many[1],
        "de-scipy-result": de.differential_evolution(distance, BOX, rng=1, maxiter=2, popsize=2),
        "de-problems": [getattr(de.problems, n) for n in de.problems.__all__ if n != "Problem"],
    }


def _boolgp_objects(folder):
    seen, problem = [], boolgp.adder(2)
    result = boolgp.evolve(problem, seed=1, population=256, shrink=0.05, callback=seen.append)
    wrong = boolgp.Circuit.from_programs("x0 x1 and", ["x0", "x1"])
    return {
        "boolgp-result": result,
        "boolgp-circuit": result.solution,
        "boolgp-progress": seen[0],
        "boolgp-proofs": [
            boolgp.prove(result.solution, problem),
            boolgp.prove(wrong, boolgp.parity(2)),
        ],
        "boolgp-scores": boolgp.score(["x0 x1 and", "x0 x1 xor"], boolgp.parity(2), seed=1),
        "boolgp-problem-searched": problem,
    } | boolgp_problems(folder)


def boolgp_problems(folder):
    for name, text in _TRUTH_TABLES.items():
        (folder / name).write_text(text)
    families = (boolgp.parity, boolgp.majority, boolgp.comparator, boolgp.adder, boolgp.multiplier)
    return {
        "boolgp-problems": [boolgp.multiplexer(6), *(each(2) for each in families)],
        "boolgp-problem-wide": boolgp.multiplexer(37),
        "boolgp-problems-read": [
            *(boolgp.read(folder / name) for name in ("a.pla", "a.truth", "a.csv")),
            boolgp.from_table([[0, 0], [0, 1], [1, 1]], [1, 0, 1]),
        ],
    }


def _bayes_objects():
    seen, model = [], bayes.Model([False, False])
    model.update(POINTS, VALUES)
    found = {
        "bayes-result": bayes.minimize(distance, BOX, max_evals=12, seed=1, callback=seen.append),
        "bayes-progress": seen[-1],
        "bayes-model-new": bayes.Model([False, True], warp=False),
        "bayes-model": model,
        "bayes-improvement": model.improvement(0, 0.05),
    }
    for name in ["auto", *(each.name for each in optidyno.backends("bayes") if not each.why_not())]:
        sampler = bayes.GPSampler(backend=name, seed=1, n_startup_trials=5)
        study = optuna.create_study(sampler=sampler, study_name="pinned")
        study.optimize(bowl, n_trials=6)
        found[f"bayes-sampler-{name}"] = sampler
        found.setdefault("bayes-study", study)
    return found


def _nemo_objects(folder):
    start = {"tile": 64, "unroll": 1, "size": "s"}
    result = nemo.tune(kernel, SPACE, prefer=PREFER, max_evals=14, seed=1, start=start)
    (folder / "tuning.csv").write_text(_TUNING_TABLE)
    table = nemo.read(folder / "tuning.csv")
    nemo.tune(table, prefer=PREFER, seed=1)
    output = nemo.Output(np.arange(3.0), np.zeros(3))
    return {
        "nemo-result": result,
        "nemo-trials": list(result.trials),
        "nemo-preferences": [
            nemo.Prefer("time", 0.2),
            nemo.Prefer("f", kind="range", maximise=True),
        ],
        "nemo-space": SPACE,
        "nemo-table": table,
        "nemo-command": nemo.Command("echo time={tile} power=1", build="true", check="true"),
        "nemo-output": output,
        "nemo-kernel": nemo.Kernel("__global__ void k(double*) {}", "k", [output], grid=1, block=1),
        "nemo-online-new": online(False),
        "nemo-online-tuned": tuned(online(False)),
    } | {f"nemo-problem-{name}": each for name, each in nemo.problems.PUBLISHED.items()}


def tuned(tuner, key=None):
    while tuner.result(key) is None:
        config = tuner.ask(key)
        tuner.tell(kernel(config) if config["tile"] < 64 else None)
    return tuner


def facts(thing):
    """All that can be read from an object through public attributes, as JSON."""
    if isinstance(thing, np.ndarray | np.generic):
        return thing.tolist()
    if isinstance(thing, BaseException):
        return [type(thing).__name__, str(thing)]
    if isinstance(thing, dict):
        return {name: facts(each) for name, each in thing.items()}
    if isinstance(thing, list | tuple | range):
        return [facts(each) for each in thing]
    if isinstance(thing, str | int | float | None):
        return thing
    if isinstance(thing, optuna.Study):
        return [[each.params, each.value] for each in thing.trials]
    names = {*surface.members(type(thing)), *getattr(thing, "__dict__", ())} - {"ideal"}
    if dataclasses.is_dataclass(thing):
        names |= {each.name for each in dataclasses.fields(thing)}
    values = {name: getattr(thing, name) for name in sorted(names) if not name.startswith("_")}
    shown = {k: v for k, v in values.items() if not callable(v) or isinstance(v, boolgp.Circuit)}
    if isinstance(thing, boolgp.Circuit):
        shown |= {"outputs of each case": thing(all_cases(len(thing.inputs)))}
    return facts(shown)


def all_cases(inputs):
    return np.arange(2**inputs)[:, None] >> np.arange(inputs) & 1


def _de_run(**options):
    problem = de.problems.rosenbrock  # sums and products only, which round alike on every CPU
    result = de.minimize(problem, problem.bounds(4), seed=7, **{"polish": False} | options)
    return [result.solution, result.value, result.evaluations, result.generations, result.stop]


def _de_many():
    problem = de.problems.rosenbrock
    options = {"runs": 3, "seed": 7, "max_evals": 600, "polish": False}
    results = de.minimize_many(problem, problem.bounds(4), **options)
    return [results.solution, results.evaluations, results.seed]


def _de_scipy():
    result = de.differential_evolution(distance, BOX, rng=7, maxiter=5, polish=False)
    return [result.x, result.nfev]


def _boolgp_run(problem, **options):
    result = boolgp.evolve(problem, seed=7, shrink=0, **options)
    counts = ("generations", "evaluations", "operations", "counterexamples", "evolved_nodes")
    return [getattr(result, name) for name in (*counts, "splits", "stop", "value")]


def _bayes_run():
    tried = []
    bayes.minimize(lambda x: tried.append(x.copy()) or distance(x), BOX, max_evals=13, seed=7)
    return tried


def _sampler_run():
    study = optuna.create_study(sampler=bayes.GPSampler(seed=7, n_startup_trials=6))
    study.optimize(bowl, n_trials=8)
    return [each.params for each in study.trials]


def _nemo_run(backend):
    """A long first design. After a short one, candidates tie, and BLAS's rounding picks one."""
    options = {"prefer": [("time_ms", 0.2), "power_w"], "max_evals": 40, "backend": backend}
    result = nemo.tune(nemo.problems.matmul(), seed=7, **options)
    return [list(each.config.values()) for each in result.trials[:20]]


def _nemo_repeats():
    result = nemo.tune(
        kernel, SPACE, prefer=PREFER, max_evals=16, seed=7, backend="simplex", noisy=True
    )
    return [[each.config, each.status, each.measurements] for each in result.trials]


RUNS = {
    "de-rand1bin": lambda: _de_run(method="rand1bin", max_evals=1500),
    "de-best1bin-numpy": lambda: _de_run(method="best1bin", max_evals=600, backend="numpy"),
    "de-auto": lambda: _de_run(max_evals=3000),
    "de-auto-numpy": lambda: _de_run(max_evals=1000, backend="numpy", x0=[0, 1, 2, 3]),
    "de-integers": lambda: _de_run(max_evals=500, backend="numpy", integrality=[1, 0, 0, 1]),
    "de-many": _de_many,
    "de-scipy": _de_scipy,
    "boolgp-mux6": lambda: _boolgp_run(boolgp.multiplexer(6), population=256),
    "boolgp-sampled": lambda: _boolgp_run(
        boolgp.comparator(4), population=64, patience=6, cases=32
    ),
    "bayes-minimize": _bayes_run,
    "bayes-sampler": _sampler_run,
    "nemo-repeats": _nemo_repeats,
} | {f"nemo-{n.name}": lambda n=n: _nemo_run(n.name) for n in optidyno.backends("nemo")}
"""Short seeded searches, each giving a record of where it went."""
