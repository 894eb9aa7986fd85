"""Shrinks the circuit that `evolve` has found. It goes by work, so that a seed repeats it."""

import math
from typing import NamedTuple

from optidyno.boolgp.backends import BY_NAME, selection, warmups
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.construction import Start
from optidyno.boolgp.evolution.search import Evolution
from optidyno.boolgp.problems.spec import Spec
from optidyno.boolgp.shrinking import driver, schedule
from optidyno.boolgp.shrinking.population import Population
from optidyno.boolgp.shrinking.search import Annealing
from optidyno.core.result import Stop
from optidyno.core.run.clock import Halt

_TIMED_EFFORT = 50
_CUT_SHORT = "Shrinking was cut short, so the circuit may be larger than need be."


class Shrunk(NamedTuple):
    """A smaller circuit, with the fields of the result that tell of it."""

    netlist: Netlist
    origin: str
    chains: int
    proof: str | None
    """For a construction, how it was proved right."""
    backend: str


def shrink(
    search: Evolution, spec: Spec, start: Start, constructed: list[Start], key: int
) -> Shrunk:
    """From that start, which is the first of any constructions.

    A construction is far from small, so with a time limit it gets more effort and every thread.
    """
    loop, cost, effort = search.loop, search.plan.cost, search.plan.effort
    is_timed = bool(constructed) and loop.limits.seconds < math.inf
    effort *= _TIMED_EFFORT if is_timed else 1
    gates, forecast = len(start.netlist.gates), math.inf
    if selection.is_tiered(loop.controls.backend, search.prover.backend):
        forecast = warmups.seconds_to_anneal(schedule.moves_to_converge(gates, effort), gates)
    ready = driver.task_for(spec, cost, BY_NAME["numba"], search.prover.engine, loop, forecast)
    with ready as task, loop.clock.timing("shrink"):
        graph = task.to_graph(start.netlist)
        assert graph
        chains = driver.capacity(task, graph) if is_timed else 1
        population = Population.of(graph, spec.inputs, start.origin, chains)
        annealing = Annealing(task, population, key, effort=effort)
        try:
            if len(constructed) > 1 or annealing.is_too_deep:
                annealing.race(constructed or [start])
            while not isinstance(step := annealing.next_step(), Stop):
                task.pause()
                step.advance(1)
                search.report("shrink", annealing.gates)
        except Halt:
            if not (is_timed and loop.clock.remaining <= 0):
                loop.notes.append(_CUT_SHORT)
        netlist, origin = annealing.best()
        netlist = driver.in_chosen_gates(cost, netlist)
        proof = driver.prove(task, start.netlist, netlist) if constructed else None
    loop.notes += driver.note_on_depth(cost, netlist)
    return Shrunk(netlist, origin, chains, proof, task.tiers.name)
