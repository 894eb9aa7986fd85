"""A step of annealing on windows, each of which is kept unless it has grown."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from optidyno.boolgp import draws
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.shrinking import windows
from optidyno.boolgp.shrinking.graphs import Graph, Graphs
from optidyno.boolgp.shrinking.hashing.compiled import counts
from optidyno.boolgp.shrinking.population import Population
from optidyno.boolgp.shrinking.schedule import Cooling, Effort
from optidyno.boolgp.shrinking.task import Task, ranks
from optidyno.boolgp.shrinking.windows import Windows

_WINDOWS, _SIGNALS_PER_WINDOW = 512, 128
_CHAINS_PER_CUT, _MOST_STRETCHING = 4, 4
_CUTTING_WORK = 20  # for each signal


def plan(
    task: Task, own: Population, cooling: Cooling, key: int
) -> tuple[Effort, Callable[[], None]]:
    """What the next step will take, and the function that takes it."""
    members, most = own.members.members(), max(task.most_moves // len(own.traits), 1)
    cuts = [
        _cut(task, each, cooling, own.chains, most, draws.draw(key, n))
        for n, each in enumerate(members)
    ]
    fields = np.vstack([cut.fields for cut, _ in cuts])
    each = fields[:, b.INPUTS] + fields[:, b.SIZE] + 2**cooling.leaves // 64 + 32
    work = int(fields[:, b.MOVES] @ each + _CUTTING_WORK * own.members.ends.sum())

    def advance() -> None:
        pairs = zip(members, cuts, strict=True)
        own.members = Graphs.of(
            [_anneal(task, graph, *cut, cooling.heat, key) for graph, cut in pairs]
        )

    return Effort(max(int(fields[:, b.MOVES].sum()), 1), work, 1), advance


def _cut(
    task: Task, graph: Graph, cooling: Cooling, chains: int, most: int, key: int
) -> tuple[Windows, int]:
    """For at most so many moves. With more chains than windows, each is there several times."""
    count = max(_WINDOWS, chains, len(graph.gates) // _SIGNALS_PER_WINDOW)
    cut = windows.cut(graph, task.inputs, cooling.leaves, count, key)
    # One thread cuts, so with many chains each cut has to last longer.
    sweeps = cooling.sweeps * min(max(chains // _CHAINS_PER_CUT, 1), _MOST_STRETCHING)
    cut.fields[:, b.MOVES] = np.minimum(sweeps * cut.fields[:, b.SIZE], most)
    totals = np.cumsum(cut.fields[:, b.MOVES])
    count = int((totals <= most).sum())
    copies = max(min(chains // count, most // int(totals[count - 1])), 1) if count else 1
    return cut.take(np.arange(count).repeat(copies)), copies


def _anneal(task: Task, graph: Graph, old: Windows, copies: int, heat: int, key: int) -> Graph:
    if not len(old.fields):
        return graph
    limit, width = task.cost.max_depth, old.leaves.shape[1]
    new = old._replace(fields=old.fields.copy(), gates=old.gates.copy(), outputs=old.outputs.copy())
    times = windows.times(graph, task.inputs, limit, key)
    task.fill(new.fields, (heat, 0), False, key)
    batch = b.Batch(
        fields=new.fields,
        gates=new.gates,
        outputs=new.outputs,
        arrivals=times[new.leaves] + (limit is None),
        deadlines=times[new.roots],
        delay=int(limit is not None),
        inputs=width,
        samples=new.cases,
        has_cares=False,
        table=new.cases[:0],
        rules=task.rules,
    )
    task.tiers.anneal(batch)
    before, after = (
        ranks(
            replace(task.cost, max_depth=None),
            counts(Graphs(n.gates, n.outputs, n.fields[:, b.SIZE] + width + 2), width),
        )
        for n in (old, new)
    )
    rows = after.reshape(-1, copies).argmin(axis=1) + np.arange(0, len(after), copies)
    return task.hashed(
        windows.put_back(graph, task.inputs, old, new, rows[after[rows] <= before[rows]])
    )
