"""`boolgp.evolve`: its arguments, and the state that a run starts from."""

import math
from collections.abc import Iterable
from typing import Any, Unpack

from optidyno.boolgp import settings
from optidyno.boolgp.backends import selection, warmups
from optidyno.boolgp.backends.job import is_published
from optidyno.boolgp.circuits import gates as gate_names
from optidyno.boolgp.evolution import checkpoint, driver
from optidyno.boolgp.evolution.checkpoint import State
from optidyno.boolgp.evolution.parts import Part
from optidyno.boolgp.evolution.plan import METHODS, Plan
from optidyno.boolgp.evolution.tiers import Tiers
from optidyno.boolgp.problems.problem import Problem, spec_of
from optidyno.boolgp.problems.spec import Table
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.result import Result
from optidyno.boolgp.settings import TOURNAMENT, Settings
from optidyno.boolgp.shrinking.costs import UNITS, Cost
from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.core.run.controls import Controls, RunControls, takes
from optidyno.core.run.loop import Limits, Loop

_MAX_GENERATIONS = 100_000
_TYPICAL_GENERATIONS = 100
_GENERATIONS_ON_A_SMALL_BUDGET = 16


@takes(RunControls)
def evolve(
    problem: Problem,
    *,
    method: str = "auto",
    gates: str | Iterable[str] | None = None,
    max_generations: int | None = None,
    shrink: float = 1.0,
    cost: str = "gates",
    holdout: float | None = None,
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
    **controls: Unpack[RunControls],
) -> Result:
    """Evolve a circuit for a problem, prove it, and shrink it. Ctrl-C returns the best so far.

    Settings left as None depend on the problem, or come from the checkpoint.

    Args:
        problem: From `read`, `from_table` or a built-in such as `multiplexer`.
        method: "evolution" alone, as published; "construction", which builds a right circuit and
            shrinks that; or "auto", which constructs one where evolution stalls or would be slow.
        gates: Any of and, or, nand, nor, xor, xnor, not and if.
        max_generations: Over all outputs and resumes. Without `max_evals`, 100,000 by default.
        shrink: The effort spent on evolving for size. 0 only merges and prunes gates.
        cost: What shrinking counts: "gates", or any other cost of `shrink`.
        holdout: The share of a table's rows to keep back, and to report the accuracy on.
        population: A multiple of 4.
        cases: The size of a sample, a multiple of 32. A table with no more is used whole.
        sampler: "splitmix", or the published "park-miller".
        max_nodes: In a program, leaves included.
        max_depth: The most gates between a leaf and the root. If given, shrinking keeps to it too.
        initial_depth: The least and most depth of the first programs.
        crossover: The share of children made by subtree crossover.
        subtree_mutation: The share with a new subtree. The rest have one node changed.
        parsimony: Whether a tie in a tournament goes to the program with fewer nodes.
        patience: The generations without fewer errors after which a population has stalled.
        split: Whether to split on an input after a stall. Either value rules out construction.
            By default "evolution" splits, unless rows are held out or contradict each other.
        interpreter: "tuned", or the published "branching" or "branchless".
        word_bits: 1, 32 or 64 cases at a time, for a published interpreter on the numba backend.
        threads: For the numba backend.
        max_evals: Programs evaluated, in whole generations, those before a checkpoint included.
        max_seconds: For this call's search, proofs and shrinking.
        target: Stop once at most this share of the whole circuit's answers is wrong.
        progress: Whether to show a bar, or else a function that is given each step's `Progress`.
    """
    arguments = dict(locals())
    given = {k: v for k, v in arguments.items() if k in Settings.__annotations__ and v is not None}
    effort = float(shrink) if isinstance(shrink, bool) else checks.real("shrink", shrink, 0, 1e6)
    cost, method = checks.one_of("cost", cost, UNITS), checks.one_of("method", method, METHODS)
    watcher = controls.pop("progress") if callable(controls.get("progress")) else None
    checked = Controls.of({**controls, "progress": False} if watcher else controls)
    is_budgeted = max_generations is not None or checked.max_evals is not None
    loop = Loop(checked, checkpoint.FORMAT)
    loop.limits = Limits.of(checked, max_generations if is_budgeted else _MAX_GENERATIONS)
    state = _begin(loop, problem, given)
    chosen, spec = state.settings, spec_of(problem)
    usual = gate_names.parse(settings.defaults(spec, 0)["gates"])
    has_gates = cost == "gates" or gates is not None or (cost == "ands" and chosen.gates != usual)
    counted = Cost.of(
        cost,
        chosen.gates if has_gates else None,
        None if max_depth is None else chosen.max_depth,
    )
    plan = Plan.of(method, spec, chosen, split, is_budgeted, checked.target, counted, effort)
    engine = selection.engine(interpreter, word_bits, threads, checked.device)
    programs, cases = _typical_work(state, loop, plan.generations)
    work = programs * chosen.max_nodes / 2 * cases
    backend = selection.backend(checked.backend, engine, work, loop.notes)
    forecast = math.inf
    if selection.is_tiered(checked.backend, backend) and not is_published(chosen, engine):
        forecast = warmups.seconds_to_evolve(programs, chosen.max_nodes, cases)
    tiers = Tiers(backend, warmups.Changeover(warmups.EVOLUTION, loop, forecast), loop.clock)
    with loop.showing(), loop.clock.catching_ctrl_c():
        prover = Prover(backend, engine, loop.clock.halt_if_due)
        return driver.run(loop, state, prover, tiers, plan, watcher)


def _begin(loop: Loop, problem: Problem, given: dict[str, Any]) -> State:
    """The checkpoint's state, or a new one."""
    spec = spec_of(problem)
    if spec.table is not None and spec.has_contradictions:
        given = _for_noise(loop, spec.table, given)
    if loop.checkpoint and loop.saved:
        state = checkpoint.to_state(loop.checkpoint, loop.saved, problem)
        saved = settings.to_arguments(state.settings)
        for name, value in settings.to_arguments(settings.check(saved | given)).items():
            if value != saved[name]:
                raise loop.checkpoint.refusal(
                    f"was made with {name}={saved[name]}, not {value}; "
                    "leave that setting out to resume, or name another file"
                )
        return state
    defaults, budget = settings.defaults(spec, given.get("holdout")), loop.limits.evaluations
    if "population" not in given and budget < defaults["population"]:
        size = TOURNAMENT * math.ceil(budget / _GENERATIONS_ON_A_SMALL_BUDGET / TOURNAMENT)
        defaults["population"] = size
        loop.notes.append(f"The population was cut to {size:,} to fit max_evals.")
    chosen = settings.check(defaults | given)
    if budget < chosen.population:
        raise InvalidInput(
            f"max_evals={budget} is less than one population, of {chosen.population:,}; raise it"
            + ", or lower population" * (budget >= TOURNAMENT)
        )
    return State(problem, chosen, [Part(output) for output in range(spec.outputs)])


def _for_noise(loop: Loop, table: Table, given: dict[str, Any]) -> dict[str, Any]:
    """The settings for rows that contradict each other, which no split could set apart."""
    if given.get("split"):
        raise InvalidInput("split fits every row, and these contradict each other; leave it off")
    least = f"{100 * table.least_wrong / table.cares.sum():.3g}%"
    loop.notes.append(f"Rows contradict each other, so any circuit has at least {least} wrong.")
    return given | {"split": False}


def _typical_work(state: State, loop: Loop, most: float) -> tuple[float, int]:
    """A guess at the programs, and the cases for each, for the choice of a backend."""
    spec, chosen = spec_of(state.problem), state.settings
    cases = chosen.cases if spec.table is None else min(chosen.cases, len(spec.table))
    each = min(_TYPICAL_GENERATIONS, 2**spec.inputs)
    generations = min(each * spec.outputs, loop.limits.generations, most)
    return min(generations * chosen.population, loop.limits.evaluations), cases
