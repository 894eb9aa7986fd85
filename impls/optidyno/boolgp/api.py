"""`boolgp.evolve`."""

import math
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from optidyno import checks, files, rng
from optidyno.boolgp import checkpoint as checkpoints
from optidyno.boolgp import draws, finishing, parts, selection, settings, words
from optidyno.boolgp.circuit import Circuit
from optidyno.boolgp.clock import Clock
from optidyno.boolgp.problem import Problem, spec_of
from optidyno.boolgp.progress import Progress, Report, reporter
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.result import Result
from optidyno.boolgp.search import Search
from optidyno.boolgp.shrink import COSTS
from optidyno.boolgp.spec import Spec, Table
from optidyno.boolgp.state import State
from optidyno.errors import InvalidInput
from optidyno.result import Stop

_MAX_GENERATIONS = 100_000
_TYPICAL_GENERATIONS = 100
_SEARCH_KEY, _HOLDOUT_KEY, _SHRINK_KEY, _VERDICT_KEY = range(4)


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
        split: Whether a stalled table is split on an input. By default, unless rows are held out.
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
    clock = Clock(math.inf if max_seconds is None else checks.real("max_seconds", max_seconds, 0))
    limit = checks.count(
        "max_generations", _MAX_GENERATIONS if max_generations is None else max_generations
    )
    effort = float(shrink) if isinstance(shrink, bool) else checks.real("shrink", shrink, 0, 1e6)
    cost = checks.one_of("cost", cost, COSTS)
    whole, notes = spec_of(problem), list[str]()
    path = None if checkpoint is None else checks.path("checkpoint", checkpoint)
    with clock.timing("compile"):
        state = _begin(problem, {k: v for k, v in given.items() if v is not None}, seed, path)
        key = rng.root_key(state.seed) % 2**64
        spec, held_out = _hold_out(whole, state.settings.holdout, draws.draw(key, _HOLDOUT_KEY))
        engine = selection.engine(interpreter, word_bits, threads, device)
        chosen = selection.backend(backend, engine, _typical_work(spec, state, limit), notes)
    prover = Prover(chosen, engine, clock.pause)

    def seconds() -> float:
        return state.seconds + clock.seconds - clock.set_aside["shrink"]

    with reporter(progress) as show, clock.catching_ctrl_c():

        def report(stage: str, **details: Any) -> None:
            counts: dict[str, Any] = {
                "generations": state.generations,
                "operations": state.operations,
            }
            try:
                show(Progress(stage=stage, seconds=seconds(), **counts, **details))
            except KeyboardInterrupt:
                clock.is_interrupted = True

        stop = Search(
            *(spec, state, draws.draw(key, _SEARCH_KEY), prover, clock, limit),
            lambda output, errors, cases: report(
                "search", output=problem.outputs[output], errors=errors, cases=cases
            ),
            (lambda: checkpoints.save(path, problem, state, seconds())) if path else None,
        ).run()
        netlist = parts.join(state.parts, spec.inputs, state.settings.gates)
        kept = spec if stop == Stop.SOLVED else spec.as_answered_by(netlist)
        if effort and kept and netlist.gates and stop not in (Stop.INTERRUPTED, Stop.MAX_SECONDS):
            netlist, was_cut_short = finishing.shrink(
                *(netlist, kept, state.settings.gates if cost == "gates" else None, effort),
                *(prover, clock, draws.draw(key, _SHRINK_KEY)),
                lambda size: report("shrink", gates=size),
            )
            if was_cut_short:
                notes.append(
                    "Shrinking was cut short, so the circuit may be larger than it need be."
                )
        verdict = finishing.judge(
            netlist, whole, stop == Stop.SOLVED, prover, draws.draw(key, _VERDICT_KEY)
        )

    if verdict.proof or stop == Stop.SOLVED:
        stop = Stop.SOLVED if verdict.proof else Stop.TARGET
    remark = (
        "Proved right." if verdict.proof else f"NOT SOLVED: {verdict.value:.3g} of it is wrong."
    )
    return Result(
        solution=Circuit(problem.name, problem.inputs, problem.outputs, netlist, remark),
        value=verdict.value,
        evaluations=state.generations * state.settings.population,
        seconds=seconds(),
        stop=stop,
        backend=chosen.name,
        seed=state.seed,
        compile_seconds=clock.set_aside["compile"],
        notes=(*notes, *filter(None, [verdict.note])),
        proof=verdict.proof,
        generations=state.generations,
        operations=state.operations,
        counterexamples=state.counterexamples,
        evolved_nodes=sum(len(part.program) for part in state.parts),
        shrink_seconds=clock.set_aside["shrink"],
        holdout_accuracy=1 - finishing.share_wrong(netlist, held_out.packed) if held_out else None,
    )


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


def _hold_out(spec: Spec, share: float, key: int) -> tuple[Spec, Table | None]:
    if not share:
        return spec, None
    if spec.table is None:
        raise InvalidInput("holdout needs a table of rows, and this problem is a formula")
    rows = len(spec.table)
    if not 0 < (count := round(share * rows)) < rows:
        raise InvalidInput(f"holdout={share} of {rows:,} rows leaves none to test or to learn on")
    order = words.shuffled(key, rows)
    kept, held = (spec.table.take(each) for each in (order[count:], order[:count]))
    return replace(spec, table=kept, formula=None), held


def _typical_work(spec: Spec, state: State, max_generations: int) -> float:
    chosen = state.settings
    cases = chosen.cases if spec.table is None else min(chosen.cases, len(spec.table))
    generations = min(_TYPICAL_GENERATIONS * spec.outputs, max_generations)
    return generations * chosen.population * chosen.max_nodes / 2 * cases
