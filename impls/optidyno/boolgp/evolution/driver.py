"""One call of `evolve`: a search or a construction, then shrinking, then a proof or a measure."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from optidyno.boolgp import construction, draws
from optidyno.boolgp.backends import selection
from optidyno.boolgp.circuit import Circuit
from optidyno.boolgp.circuits import gate_sets
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.construction import Start
from optidyno.boolgp.evolution import parts
from optidyno.boolgp.evolution.checkpoint import State
from optidyno.boolgp.evolution.error_rate import ErrorRate
from optidyno.boolgp.evolution.plan import Plan
from optidyno.boolgp.evolution.search import Evolution
from optidyno.boolgp.evolution.tiers import Tiers
from optidyno.boolgp.problems.problem import spec_of
from optidyno.boolgp.problems.spec import Spec, Table
from optidyno.boolgp.progress import Progress
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.result import Result
from optidyno.core import rng
from optidyno.core.errors import InvalidInput
from optidyno.core.result import Stop
from optidyno.core.run.clock import Halt
from optidyno.core.run.loop import Loop

_CUT_SHORT = (Stop.INTERRUPTED, Stop.CALLBACK, Stop.MAX_SECONDS)


def run(
    loop: Loop,
    state: State,
    prover: Prover,
    tiers: Tiers,
    plan: Plan,
    watcher: Callable[[Progress], object] | None,
) -> Result:
    """`watcher` is `evolve`'s `progress` function."""
    loop.clock.start()
    problem, whole, target = state.problem, spec_of(state.problem), loop.controls.target
    root = rng.root_key(loop.seed) % 2**64
    search_key, holdout_key, shrink_key, value_key = (draws.draw(root, n) for n in range(4))
    spec, held_out = _hold_out(whole, state.settings.holdout, holdout_key)
    error_rate = ErrorRate(whole, value_key, state.parts, is_quick=target is None)
    search = Evolution(loop, spec, state, search_key, prover, tiers, error_rate, watcher, plan)
    stop = search.run()

    start = Start(parts.join(state.parts, spec.inputs, state.settings.gates), "evolution")
    kept, others = None, list[Start]()
    if stop == Stop.STALLED and plan.constructs:
        others, stop = _construct(search, spec, shrink_key)
    if others:
        kept, start = spec, others[0]
    elif held_out and loop.is_on_target:  # other answers on held-out rows could miss the target
        kept = whole.as_answered_by(start.netlist)
    else:
        kept = spec if stop == Stop.SOLVED else spec.as_answered_by(start.netlist)
    (netlist, origin), chains, proof = start, 1, None
    is_tiered = selection.is_tiered(loop.controls.backend, prover.backend)
    backend = "numpy" if is_tiered else prover.backend.name  # where nothing was evolved
    if kept and plan.effort and netlist.gates and stop not in _CUT_SHORT:
        with loop.clock.timing("compile"):
            from optidyno.boolgp.evolution.shrinking import shrink
        netlist, origin, chains, proof, annealer = shrink(search, kept, start, others, shrink_key)
        backend = annealer if is_tiered else backend

    value, proof = _assess(search, netlist, stop == Stop.SOLVED, proof, value_key)
    is_on_target = target is not None and value <= target
    if proof or is_on_target:
        stop = Stop.SOLVED if proof else Stop.TARGET
    elif stop == Stop.SOLVED:  # on all but held-out rows
        stop = Stop.TARGET if target is None else Stop.STALLED
    remark = "Proved right." if proof else f"NOT SOLVED: {100 * value:.3g}% of it is wrong."
    shared = loop.outcome(stop)
    shared["seconds"], shared["fell_short"] = search.progress().seconds, not (proof or is_on_target)
    # Each value becomes the worst from then on: a program that wins on a sample may be worse.
    values = np.maximum.accumulate(shared["history"].value[::-1])[::-1]
    shared["history"] = shared["history"]._replace(value=values) if len(values) else None
    return Result(
        solution=Circuit(problem.name, problem.inputs, problem.outputs, netlist, remark),
        backend=tiers.name or backend,
        proof=proof,
        origin=origin,
        chains=chains,
        generations=loop.tally.generations,
        operations=state.operations,
        counterexamples=state.counterexamples,
        splits=len(state.parts) - spec.outputs,
        evolved_nodes=sum(len(part.program) for part in state.parts),
        shrink_seconds=loop.clock.set_aside["shrink"],
        holdout_accuracy=1 - held_out.packed.share_wrong(netlist) if held_out else None,
        interrupted=loop.clock.is_interrupted,
        **shared,
    )


def _hold_out(spec: Spec, share: float, key: int) -> tuple[Spec, Table | None]:
    """What to learn from, and the rows that are kept back."""
    if not share:
        return spec, None
    if spec.table is None:
        raise InvalidInput("holdout needs a table of rows, and this problem is a formula")
    rows = spec.table.distinct
    if not 0 < (count := round(share * rows)) < rows:
        unit = "rows" if rows == len(spec.table) else "cases"
        raise InvalidInput(f"holdout={share} of {rows:,} {unit} leaves none to test or to learn on")
    kept, held = spec.table.hold_out(count, key)
    return replace(spec, table=kept, formula=None), held


def _construct(search: Evolution, spec: Spec, key: int) -> tuple[list[Start], Stop]:
    """Right circuits, the smallest first, and how the search has then ended."""
    clock, gates, found, stop = search.loop.clock, search.plan.cost.gates, [], Stop.STALLED
    try:
        with clock.timing("shrink"):
            for each in construction.starts(spec, key, clock.halt_if_due):
                if netlist := gate_sets.expressed(each.netlist, gates) if gates else each.netlist:
                    # Shrinking does better from the gates that the construction chose.
                    kept = each if search.plan.effort else each._replace(netlist=netlist)
                    found.append((len(netlist.gates), kept))
    except Halt as halt:
        stop = halt.stop
    found.sort(key=lambda each: each[0])
    return [each for _, each in found], Stop.SOLVED if found else stop


def _assess(
    search: Evolution, netlist: Netlist, is_proved: bool, proof: str | None, key: int
) -> tuple[float, str | None]:
    """The share of wrong answers, and the method of proof if there are none.

    `is_proved` says that the search proved each part, and shrinking each change. With a
    `proof`, a formula's circuit has been proved whole already.
    """
    spec, value = spec_of(search.work.problem), 0.0
    if spec.table is not None:
        value = spec.table.packed.share_wrong(netlist)
    elif not is_proved:
        rate = ErrorRate(spec, key)
        value, note = rate.of(netlist), f"estimated from {rate.cases:,} cases"
        search.loop.notes.append(f"The share of wrong answers is {note}.")
    search.record(value)
    search.report("prove", len(netlist.gates))
    if value or spec.table is not None:
        return value, None if value else "exhaustive"
    if proof:
        return 0.0, proof
    assert spec.formula
    miter = spec.formula.miter(netlist)
    try:
        case, method = search.prover.fully(miter)
    except Halt:  # a quick proof is still worth its moment
        case, method = replace(search.prover, pause=lambda: None).quickly(miter, key)
    if case is not None:
        raise RuntimeError(f"optidyno has a fault: a circuit it proved is wrong on case {case}")
    return 0.0, method
