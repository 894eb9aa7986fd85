"""`boolgp.evolve`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from optidyno.boolgp import settings
from optidyno.boolgp.backends import selection
from optidyno.boolgp.evolution import checkpoint as checkpoints
from optidyno.boolgp.evolution import parts
from optidyno.boolgp.evolution.driver import Driver
from optidyno.boolgp.evolution.state import State
from optidyno.boolgp.problems.problem import Problem, spec_of
from optidyno.boolgp.problems.spec import Spec
from optidyno.boolgp.progress import Report, reporter
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.result import Result
from optidyno.boolgp.shrinking import COSTS
from optidyno.core import checks, files, rng
from optidyno.core.clock import Clock
from optidyno.core.errors import InvalidInput

_MAX_GENERATIONS = 100_000
_TYPICAL_GENERATIONS = 100


def evolve(
    problem: Problem,
    *,
    backend: str = "auto",
    seed: int | None = None,
    gates: str | Iterable[str] | None = None,
    max_generations: int | None = None,
    max_seconds: float | None = None,
    shrink: float = 1.0,
    cost: str = "gates",
    holdout: float | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    callback: Report | None = None,
    progress: bool | Report | None = None,
    population: int | None = None,
    cases: int | None = None,
    sampler: str | None = None,
    max_nodes: int | None = None,
    max_depth: int | None = None,
    initial_depth: int | tuple[int, int] | None = None,
    crossover: float | None = None,
    subtree_mutation: float | None = None,
    parsimony: bool | None = None,
    patience: int | None = None,
    split: bool | None = None,
    interpreter: str = "tuned",
    word_bits: int | None = None,
    threads: int | None = None,
    device: str | None = None,
) -> Result:
    """Evolve a circuit for a problem, prove it, and shrink it. Ctrl-C returns the best so far.

    Args:
        problem: From `read`, `from_table` or a built-in such as `multiplexer`.
        backend: "auto", or a name from `optidyno.backends("boolgp")`, which never falls back.
        seed: With none, one is drawn and reported. One seed gives one run on every backend.
        gates: Any of and, or, nand, nor, xor, xnor, not and if.
        max_generations: Over all outputs, and those before a checkpoint too. 100,000 by default.
        max_seconds: For this call's search, proofs and shrinking.
        shrink: The effort spent on evolving for size. 0 only merges and prunes gates.
        cost: What shrinking counts: "gates", or "ands" for AND gates with free inverters.
        holdout: The share of a table's rows to keep back, and to report the accuracy on.
        checkpoint: A file to save to, each minute and at the end. If it exists, the run resumes.
        callback: Takes a `Progress` after each generation, and returns True to stop the run.
        progress: A bar, or a function that takes a `Progress`. By default, a bar on a terminal.
        population: A multiple of 4.
        cases: The size of a sample, a multiple of 32. A table with no more is used whole.
        sampler: "splitmix", or the published "park-miller".
        max_nodes: In a program, leaves included.
        max_depth: The most gates between a leaf and the root.
        initial_depth: The least and most depth of the first programs.
        crossover: The share of children made by subtree crossover.
        subtree_mutation: The share with a new subtree. The rest have one node changed.
        parsimony: Whether a tie in a tournament goes to the program with fewer nodes.
        patience: The generations without fewer errors after which a population has stalled.
        split: Whether to split on an input after a stall. By default, unless rows are held out.
        interpreter: "tuned", or the published "branching" or "branchless".
        word_bits: 1, 32 or 64 cases at a time, for a published interpreter on the numba backend.
        threads: For the numba backend.
        device: "cpu", "cuda" or "cuda:N".

    Settings left as None depend on the problem, or come from the checkpoint.
    """
    given = {
        "gates": gates,
        "population": population,
        "cases": cases,
        "sampler": sampler,
        "max_nodes": max_nodes,
        "max_depth": max_depth,
        "initial_depth": initial_depth,
        "crossover": crossover,
        "subtree_mutation": subtree_mutation,
        "parsimony": parsimony,
        "patience": patience,
        "split": split,
        "holdout": holdout,
    }
    clock = Clock(checks.max_seconds(max_seconds))
    limit = checks.count(
        "max_generations", _MAX_GENERATIONS if max_generations is None else max_generations
    )
    effort = float(shrink) if isinstance(shrink, bool) else checks.real("shrink", shrink, 0, 1e6)
    cost = checks.one_of("cost", cost, COSTS)
    checks.callback(callback)
    spec, notes = spec_of(problem), list[str]()
    path = None if checkpoint is None else checks.path("checkpoint", checkpoint)
    with clock.timing("compile"):
        state = _begin(problem, {k: v for k, v in given.items() if v is not None}, seed, path)
        engine = selection.engine(interpreter, word_bits, threads, device)
        chosen = selection.backend(backend, engine, _typical_work(spec, state, limit), notes)
    with reporter(progress) as show, clock.catching_ctrl_c():
        return Driver(
            problem=problem,
            state=state,
            prover=Prover(chosen, engine, clock.halt_if_due),
            clock=clock,
            max_generations=limit,
            effort=effort,
            cost=cost,
            path=path,
            callback=callback,
            show=show,
            notes=notes,
        ).run()


def _begin(problem: Problem, given: dict[str, Any], seed: Any, path: Path | None) -> State:
    spec = spec_of(problem)
    if path is not None:
        files.check_writable(path)
    if path is None or not path.exists():
        chosen = settings.check(settings.defaults(spec, given.get("holdout")) | given)
        return State(chosen, rng.choose_seed(seed), [parts.Part(n) for n in range(spec.outputs)])
    state = checkpoints.load(path, problem)
    saved = settings.to_arguments(state.settings)
    asked = settings.to_arguments(settings.check(saved | given))
    asked["seed"], saved["seed"] = state.seed if seed is None else rng.choose_seed(seed), state.seed
    for name, value in asked.items():
        if value != saved[name]:
            raise InvalidInput(
                f"{path} was made with {name}={saved[name]}, not {value}; "
                "leave that setting out to resume, or name another file"
            )
    return state


def _typical_work(spec: Spec, state: State, max_generations: int) -> float:
    chosen = state.settings
    cases = chosen.cases if spec.table is None else min(chosen.cases, len(spec.table))
    generations = min(_TYPICAL_GENERATIONS * spec.outputs, max_generations)
    return generations * chosen.population * chosen.max_nodes / 2 * cases
