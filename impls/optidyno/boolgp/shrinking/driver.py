"""Begins and ends a search, for both `shrink` and `evolve`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import numpy as np

from optidyno.boolgp.backends.job import BoolBackend, Engine
from optidyno.boolgp.circuits import gate_sets
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.problems.spec import Spec
from optidyno.boolgp.proof import equivalence, sat
from optidyno.boolgp.shrinking.cases import Function, random_words
from optidyno.boolgp.shrinking.costs import Cost
from optidyno.boolgp.shrinking.graphs import Graph, room_for
from optidyno.boolgp.shrinking.task import Task
from optidyno.boolgp.shrinking.tiers import Tiers
from optidyno.core.run.loop import Loop

_MOST_GATES_FOR_SAT, _CONFLICTS, _SCREEN_WORDS = 3000, 10_000, 64


@contextmanager
def task_for(
    spec: Spec, cost: Cost, backend: BoolBackend, engine: Engine, loop: Loop, forecast: float
) -> Iterator[Task]:
    """`forecast` is as for `Tiers`."""
    with ExitStack() as stack:
        tiers = Tiers(backend, engine, loop, forecast, stack)
        yield Task(Function(spec), cost, tiers, loop.clock.halt_if_due)


def capacity(task: Task, graph: Graph) -> int:
    """How many chains the backend runs at once."""
    return task.tiers.capacity(
        room_for(len(graph.gates)), task.function.words_for(task.size(graph))
    )


def in_chosen_gates(cost: Cost, netlist: Netlist) -> Netlist:
    """Where only ANDs were counted, the gates that were asked for come in at the end."""
    return (cost.gates and gate_sets.expressed(netlist, cost.gates)) or netlist


def note_on_depth(cost: Cost, netlist: Netlist) -> list[str]:
    """A line for the result, if the netlist is past the limit."""
    if cost.max_depth is None or netlist.depth <= cost.max_depth:
        return []
    return [f"max_depth={cost.max_depth} was not reached; the depth is {netlist.depth:,}."]


def differs(first: Netlist, second: Netlist) -> bool:
    """On some random cases."""
    cases = random_words(0, first.inputs, _SCREEN_WORDS).view(np.uint32)
    return bool((first.run(cases) != second.run(cases)).any())


def prove(task: Task, given: Netlist, netlist: Netlist) -> str:
    """Returns how. Each step was proved as it was taken, and so is the whole, if that is quick."""
    if (table := task.function.table) is not None:
        is_wrong, method = bool(table.mistakes(netlist).any()), "exhaustive"
    else:
        given, netlist = task.function.masked(given), task.function.masked(netlist)
        is_wrong, method = differs(given, netlist), "stepwise"
        if len(netlist.gates) <= _MOST_GATES_FOR_SAT and not is_wrong:
            with suppress(sat.Undecided):
                case = equivalence.counterexample(given, netlist, lambda: None, _CONFLICTS)
                is_wrong, method = case is not None, "sat"
    if is_wrong:
        raise RuntimeError("optidyno has a fault: shrinking changed a circuit's function")
    return method
