"""`boolgp.score`: the interpreters on their own, for other search loops and for benchmarks."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp import settings
from optidyno.boolgp.backends import selection, warmups
from optidyno.boolgp.backends.job import Job, is_published
from optidyno.boolgp.circuits import programs
from optidyno.boolgp.circuits.gates import AND, NAMES
from optidyno.boolgp.evolution.fitness_cases import Oracle
from optidyno.boolgp.evolution.parts import Part
from optidyno.boolgp.problems.problem import Problem, spec_of
from optidyno.boolgp.settings import MAX_NODES, TOURNAMENT
from optidyno.core import checks, rng
from optidyno.core.errors import InvalidInput


@dataclass(frozen=True, kw_only=True, eq=False)
class Scores:
    """What `score` returns."""

    errors: NDArray[np.uint32]
    """For each program, out of `cases`."""
    cases: int
    operations: int
    seconds: float
    """To draw the cases and run the programs, once they are on the device."""
    backend: str
    seed: int


def score(
    given: Iterable[str | bytes],
    problem: Problem,
    *,
    output: str | None = None,
    cases: int | None = None,
    sampler: str | None = None,
    repeats: int = 1,
    backend: str = "auto",
    seed: int | None = None,
    interpreter: str = "tuned",
    word_bits: int | None = None,
    threads: int | None = None,
    device: str | None = None,
) -> Scores:
    """Count the errors of reverse Polish programs, such as "a0 d1 and", as a generation would.

    `output` names the one to match, where there are several. `repeats` does the same work that many
    times, for timing. The rest are as for `evolve`.
    """
    spec, seed, repeats = spec_of(problem), rng.choose_seed(seed), checks.count("repeats", repeats)
    if output not in problem.outputs and (output is not None or spec.outputs > 1):
        raise InvalidInput(f"output must be one of {', '.join(problem.outputs)}, not {output!r}")
    listed = [given] if isinstance(given, str | bytes) else given
    parsed = [programs.parse(each, problem.inputs) for each in listed]
    if not parsed:
        raise InvalidInput("there are no programs to score")
    if (longest := max(map(len, parsed))) > MAX_NODES:
        raise InvalidInput(f"a program has {longest:,} nodes, and the limit is {MAX_NODES:,}")
    padded = parsed + [b"\0"] * (-len(parsed) % TOURNAMENT)
    used = np.flatnonzero(np.bincount(np.frombuffer(b"".join(parsed), np.uint8)))
    asked = {
        "gates": [NAMES[code] for code in NAMES if code == AND or code in used],
        "population": len(padded),
        "max_nodes": longest,
        **{k: v for k, v in {"cases": cases, "sampler": sampler}.items() if v is not None},
    }
    chosen, key = settings.check(settings.defaults(spec, 0) | asked), rng.root_key(seed) % 2**64
    part = Part(problem.outputs.index(output) if output else 0)
    fitness = Oracle.of(part, spec, chosen, key).fitness
    engine = selection.engine(interpreter, word_bits, threads, device)
    nodes = sum(map(len, parsed))
    operations = repeats * nodes * fitness.cases
    runner = selection.backend(backend, engine, operations, [])
    if repeats == 1 and not is_published(chosen, engine):  # or else the kernel is being timed
        forecast = warmups.seconds_to_evaluate(nodes, fitness.cases)
        runner = selection.for_one_call(backend, runner, warmups.EVOLUTION, forecast)
    errors, seconds = np.zeros(len(parsed), np.uint32), 0.0
    if fitness.cases:
        tallest = max(int(programs.heights(each).max()) for each in parsed)
        job = Job(settings=chosen, fitness=fitness, key=key, engine=engine, tallest_stack=tallest)
        with runner.start(job) as run:
            evaluate, started = run.load(padded), time.perf_counter()
            for _ in range(repeats):
                errors = evaluate()[: len(parsed)]
            seconds = time.perf_counter() - started
    return Scores(
        errors=errors,
        cases=fitness.cases,
        operations=operations,
        seconds=seconds,
        backend=runner.name,
        seed=seed,
    )
