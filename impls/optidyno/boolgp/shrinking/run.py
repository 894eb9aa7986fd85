"""One call of `shrink`: the search in the run loop, and then a proof."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from optidyno.boolgp import construction, draws
from optidyno.boolgp.backends import selection, warmups
from optidyno.boolgp.backends.job import BoolBackend, Engine
from optidyno.boolgp.circuit import Circuit
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.construction import Start
from optidyno.boolgp.problems.spec import Formula, Spec
from optidyno.boolgp.progress import Progress
from optidyno.boolgp.result import Result
from optidyno.boolgp.shrinking import checkpoint, driver, graphs, schedule
from optidyno.boolgp.shrinking.costs import UNITS, Cost
from optidyno.boolgp.shrinking.graphs import Graph
from optidyno.boolgp.shrinking.population import Population
from optidyno.boolgp.shrinking.search import Annealing
from optidyno.boolgp.shrinking.task import Task, cost_in
from optidyno.core import rng
from optidyno.core.errors import InvalidInput
from optidyno.core.result import Stop
from optidyno.core.run.checkpoint import Record
from optidyno.core.run.clock import Halt
from optidyno.core.run.loop import Limits, Loop, Search, Step

_MOST_CHAINS = 4096  # unless more are asked for
_OPEN_CHAINS, _SWEEPS_PER_CHAIN = 2, 2**14
_MOST_TABULATED_BITS = 2**26


@dataclass
class _Shrinking(Search):
    loop: Loop
    annealing: Annealing
    identity: Record
    """What a checkpoint must share with this run."""

    def next_step(self) -> Step | Stop:
        self.loop.heeds_target = not self.annealing.is_too_deep
        self.loop.halt_if_satisfied()
        return self.annealing.next_step()

    def state(self) -> Record:
        return self.identity | checkpoint.to_record(self.annealing.population)

    def progress(self) -> Progress:
        tally, seconds, gates = self.loop.tally, self.loop.seconds, self.annealing.gates
        return Progress(
            stage="shrink",
            value=tally.value,
            evaluations=tally.evaluations,
            generations=tally.generations,
            operations=0,
            seconds=seconds,
            gates=gates,
        )


def run(
    loop: Loop,
    circuit: Circuit,
    cost: Cost,
    chains: int | None,
    backend: BoolBackend,
    engine: Engine,
) -> Result:
    given = circuit._netlist
    if (counted := graphs.in_gates_of(cost, given)) is None:
        raise InvalidInput(
            f"the gates cannot make {circuit.name}; add one that inverts, or AND or OR"
        )
    spec = Spec(given.inputs, len(given.outputs), formula=Formula.of(given))
    is_tiered = selection.is_tiered(loop.controls.backend, backend)
    forecast = _forecast(loop, counted, chains) if is_tiered else math.inf
    with driver.task_for(spec, cost, backend, engine, loop, forecast) as task:
        task = replace(task, most_moves=loop.controls.max_evals or task.most_moves)
        search = _begin(loop, task, counted, chains)
        annealing, loop.tally.value = search.annealing, cost_in(search.annealing.rank)
        stop = loop.run(search)
        (netlist, origin), excess, loop.tally.value = _better(cost, annealing.best(), counted)
        netlist = driver.in_chosen_gates(cost, netlist)
        proof = driver.prove(task, given, netlist)
    loop.notes += driver.note_on_depth(cost, netlist)
    shared = loop.outcome(stop)
    target = math.inf if loop.controls.target is None else loop.controls.target
    shared["fell_short"] = bool(excess) or loop.tally.value > target
    shared["history"] = shared["history"] if loop.tally.rows else None
    remark = f"{loop.tally.value:,} {UNITS[cost.name]}, proved equivalent to its source."
    return Result(
        solution=replace(circuit, _netlist=netlist, _remark=remark),
        backend=task.tiers.name,
        proof=proof,
        origin=origin,
        chains=annealing.population.chains,
        generations=loop.tally.generations,
        operations=0,
        counterexamples=annealing.population.mistakes.shape[1],
        splits=0,
        evolved_nodes=0,
        shrink_seconds=shared["seconds"],
        holdout_accuracy=None,
        interrupted=loop.clock.is_interrupted,
        **shared,
    )


def _forecast(loop: Loop, netlist: Netlist, chains: int | None) -> float:
    """The seconds that the search would take on the reference."""
    gates, moves = len(netlist.gates), loop.left
    if loop.limits.is_open:
        moves = schedule.moves_to_converge(gates, chains or _OPEN_CHAINS)
    # Hashing the circuit takes about as long as a few moves.
    return warmups.seconds_to_anneal(moves + 4, gates)


def _better(cost: Cost, found: Start, given: Netlist) -> tuple[Start, int, int]:
    """What was found if it beats what was given, with its depth past the limit and its cost."""

    def standing(netlist: Netlist) -> tuple[int, int, int]:
        excess = 0 if cost.max_depth is None else max(netlist.depth - cost.max_depth, 0)
        return excess, graphs.count(cost, netlist), len(netlist.gates)

    ours = standing(found.netlist)
    if cost.name == "ands" and not ours[0] and ours[1] < graphs.count(cost, given):
        return found, *ours[:2]  # which saves rebuilding a large netlist
    theirs = standing(given := graphs.as_counted(cost, given))
    return (found, *ours[:2]) if ours < theirs else (Start(given, "given"), *theirs[:2])


def _constructed(task: Task, key: int, most_gates: float) -> Iterable[Start]:
    """Other circuits of the same function, if its table is small."""
    spec = task.function.spec
    if spec.formula is None or spec.outputs << spec.inputs > _MOST_TABULATED_BITS:
        return []
    spec = replace(Spec.of_formula(spec.formula), formula=None)
    return construction.starts(spec, key, task.pause, most_gates) if spec.table is not None else []


def _fingerprint(task: Task) -> str:
    """Of the wiring, since no sample tells every two functions apart. Checkpoints hold it."""
    assert task.function.spec.formula
    netlist = task.function.spec.formula.netlist
    wiring = (number for code, operands in netlist.gates for number in (code, *operands))
    numbers = np.array([netlist.inputs, *wiring, *netlist.outputs], "<i8")
    return hashlib.sha256(numbers.tobytes()).hexdigest()


def _default_chains(limits: Limits, task: Task, graph: Graph) -> int:
    """Only a run that is timed, and so cannot repeat by its seed alone, goes by the backend."""
    if limits.evaluations == math.inf:
        return _OPEN_CHAINS if limits.is_open else driver.capacity(task, graph)
    affordable = limits.evaluations // (_SWEEPS_PER_CHAIN * max(task.size(graph), 1))
    return int(min(max(affordable, 1), _MOST_CHAINS))


def _begin(loop: Loop, task: Task, netlist: Netlist, chains: int | None) -> _Shrinking:
    cost, root, limits = task.cost, rng.root_key(loop.seed) % 2**64, loop.limits
    graph = task.to_graph(netlist)
    assert graph
    identity: Record = {"cost": cost.name, "max_depth": cost.max_depth}
    if loop.checkpoint:
        identity |= {"gates_allowed": list(cost.gates or ()), "circuit": _fingerprint(task)}
    if loop.checkpoint and loop.saved:
        loop.checkpoint.require_same(loop.saved, identity | ({"chains": chains} if chains else {}))
        with loop.checkpoint.reading():
            population = checkpoint.to_population(loop.saved, task)
            if driver.differs(netlist, task.to_netlist(population.best)):
                raise ValueError("its circuit has another function")
    else:
        chains = chains or _default_chains(limits, task, graph)
        if chains > task.most_moves:
            raise InvalidInput(
                f"max_evals={task.most_moves} is less than a move for each of {chains} chains"
            )
        try:
            graph = task.within_depth(graph)
        except Halt:  # a checkpoint would go on from a circuit that is too deep
            loop.autosaves = False
        population = Population.of(graph, task.inputs, "given", chains)
    later = partial(_constructed, task, draws.draw(root, 1))
    annealing = Annealing(task, population, draws.draw(root, 0), later)
    annealing.effort = 1 if limits.is_open else math.inf
    return _Shrinking(loop, annealing, identity)
