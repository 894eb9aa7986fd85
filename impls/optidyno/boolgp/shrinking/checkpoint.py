"""A population's record in a checkpoint. See docs/boolgp-shrink.md."""

from dataclasses import asdict
from typing import Any

import numpy as np

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.shrinking.graphs import Graph, Graphs
from optidyno.boolgp.shrinking.population import SLOT, START, STRETCH, Population
from optidyno.boolgp.shrinking.schedule import COOLINGS, Schedule
from optidyno.boolgp.shrinking.task import Task
from optidyno.core import checks
from optidyno.core.run.checkpoint import Record

_PLAIN = "chains", "best_start", "origins", "racing", "is_seeded"
_ARRAYS = {"traits": np.int64, "samples": np.uint64, "mistakes": np.uint64}


def to_record(own: Population) -> Record:
    record = {name: getattr(own, name) for name in (*_PLAIN, *_ARRAYS)}
    best = {"best_gates": own.best.gates, "best_outputs": own.best.outputs}
    return record | best | own.members._asdict() | {"schedule": asdict(own.schedule)}


def to_population(record: Record, task: Task) -> Population:
    """Raises for a record that is damaged."""

    def array(name: str, kind: type = np.int32) -> Any:
        return np.ascontiguousarray(record[name].astype(kind, casting="no"))

    own = Population(
        best=Graph(array("best_gates"), array("best_outputs")),
        members=Graphs(array("gates"), array("outputs"), array("ends", np.int64)),
        schedule=Schedule(**record["schedule"]),
        **{name: record[name] for name in _PLAIN},
        **{name: array(name, kind) for name, kind in _ARRAYS.items()},
    )
    for graphs in (own.members, Graphs.of([own.best])):
        _check_graphs(graphs, task)
    _check_counts(own, task)
    return own


def _check_graphs(graphs: Graphs, task: Task) -> None:
    """The kernels trust these."""
    gates, outputs, ends = graphs
    signals, first_gate = np.arange(gates.shape[1]), task.inputs + 2
    is_gate = (signals >= first_gate) & (signals < ends[:, None])
    operands, codes = gates[..., :3], gates[..., 3]
    is_sound = ((operands >= 0) & (operands < 2 * signals[:, None])).all(axis=2)
    is_sound &= np.isin(codes, [b.AND, b.NAND, b.XOR, *range(b.LOOKUP, b.LOOKUP + 256)])
    fits = (
        gates.shape[::2] == (len(ends), 4)
        and outputs.shape == (len(ends), task.function.spec.outputs)
        and first_gate <= ends.min() <= ends.max() <= len(signals)
        and is_sound[is_gate].all()
        and ((outputs >= 0) & (outputs < 2 * ends[:, None])).all()
    )
    if not fits:
        raise ValueError("a circuit in it is malformed")


def _check_counts(own: Population, task: Task) -> None:
    plan, count, words = own.schedule, len(own.members.ends), own.samples.shape[2]
    numbers = [
        value for name, value in vars(plan).items() if name not in ("rates", "wasted", "current")
    ]
    checks.stored_counts("counts", [*numbers, *plan.wasted, own.racing])
    checks.stored_counts("counts", [own.chains, plan.unproved, plan.sweeps], least=1)
    checks.stored_counts(
        "starts", [own.best_start, *own.traits[:, START].tolist()], limit=len(own.origins)
    )
    checks.stored_counts("stretches", own.traits[:, STRETCH].tolist(), least=1)
    checks.stored_counts("slots", own.traits[:, SLOT].tolist(), limit=64 * words or 1)
    is_whole = plan.done < plan.length and not COOLINGS[plan.current].leaves
    given = task.inputs + task.function.spec.outputs * task.function.has_cares
    fits = (
        len(plan.rates) == len(plan.wasted) == len(COOLINGS)
        and plan.done <= plan.length
        and own.traits.shape == (count, 4)
        and own.samples.shape[:2] == (count, given if words else 0)
        and words % b.VECTOR == 0
        and (words or not is_whole)
        and len(own.mistakes) == task.inputs
    )
    if not fits:
        raise ValueError("its population does not fit its circuit")
