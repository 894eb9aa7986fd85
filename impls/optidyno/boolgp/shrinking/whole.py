"""A step of annealing on whole circuits, which shows each move every don't-care and every gate."""

from collections.abc import Callable

import numpy as np

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.circuits import words
from optidyno.boolgp.proof import equivalence, sat
from optidyno.boolgp.shrinking.graphs import Graph, Graphs
from optidyno.boolgp.shrinking.population import SLOT, STRETCH, WITH_XORS, Population
from optidyno.boolgp.shrinking.schedule import Cooling, Effort
from optidyno.boolgp.shrinking.task import Task

_STEP_WORK, _FEWEST_MOVES, _MOST_MOVES = 2**22, 256, 2**14
_XOR_SHARE = 0.8
_PROOF_CONFLICTS, _PROOF_WORK_PER_GATE, _MOST_MISTAKES = 5000, 4000, 512


def plan(
    task: Task, own: Population, cooling: Cooling, key: int
) -> tuple[Effort, Callable[[], None]]:
    """What the next step will take, and the function that takes it."""
    schedule, count = own.schedule, len(own.traits)
    done, length = schedule.done, schedule.length
    each, is_proved = own.members.gates.shape[1] + own.samples.shape[2], task.function.table is None
    turn = int(_XOR_SHARE * length) if own.traits[:, WITH_XORS].any() else 0
    # Early steps are short, so that a budget in whole steps is nearly all used.
    moves = max(min(_STEP_WORK // each, schedule.moves // count // 8, _MOST_MOVES), _FEWEST_MOVES)
    moves = schedule.unproved if is_proved else moves
    moves = min(moves, max(task.most_moves // count, 1), (turn if done < turn else length) - done)

    def advance() -> None:
        fields = np.zeros((count, b.FIELDS), np.int64)
        first, last = (cooling.heat * (length - done - n) // length for n in (0, moves))
        task.fill(fields, (first, last), (own.traits[:, WITH_XORS] > 0) & (done < turn), key)
        fields[:, b.MOVES] = moves
        _anneal(task, own, fields, key)
        if done + moves == turn:
            split_xors(task, own, np.ones(count, bool))

    work = count * each * (moves + _PROOF_WORK_PER_GATE * is_proved)
    return Effort(count * moves, work, moves), advance


def split_xors(task: Task, own: Population, among: np.ndarray) -> None:
    """Where they are only a passing stage, those members' XORs become ANDs."""
    among = among & (task.counts(own.members)[:, 1] > 0)
    if task.cost.splits_xors and among.any():
        pairs = zip(own.members.members(), among.tolist(), strict=True)
        own.members = Graphs.of(
            [task.hashed(each, True) if is_in else each for each, is_in in pairs]
        )


def _anneal(task: Task, own: Population, fields: np.ndarray, key: int) -> None:
    """Without a table, only the best chain is proved, and all go on from it."""
    function, limit, count = task.function, task.cost.max_depth, len(fields)
    members, samples = own.members.take(np.arange(count)), own.samples.copy()
    fields[:, b.INPUTS], fields[:, b.OUTPUTS] = task.inputs, function.spec.outputs
    fields[:, b.SIZE] = members.ends - task.inputs - 2
    fields[:, [b.STRETCH, b.SLOT]] = own.traits[:, [STRETCH, SLOT]]
    if function.table is None:
        table = function.varied(samples[0], own.mistakes, key)
    else:
        table = function.blocks(samples.shape[2])
    batch = b.Batch(
        fields=fields,
        gates=members.gates,
        outputs=members.outputs,
        arrivals=np.zeros((count, task.inputs * (limit is not None)), np.int32),
        deadlines=np.full(members.outputs.shape, limit or 0, np.int32),
        delay=int(limit is not None),
        inputs=task.inputs,
        samples=samples,
        has_cares=function.has_cares,
        table=table if len(table) > 1 else table[:0],
        rules=task.rules,
    )
    task.tiers.anneal(batch)
    members.ends[:] = fields[:, b.SIZE] + task.inputs + 2
    best = None if function.table is not None else int(task.ranks(members).argmin())
    if best is None or _is_proved(task, own, members.member(best), key):
        own.members = members
    own.samples, own.traits[:, [STRETCH, SLOT]] = samples, fields[:, [b.STRETCH, b.SLOT]]
    if best is not None:
        own.keep(np.array([best]), count)


def _is_proved(task: Task, own: Population, graph: Graph, key: int) -> bool:
    """Against the circuit that it came from. Cases near a counterexample are kept."""
    before, after = (
        task.function.masked(task.to_netlist(n)) for n in (own.members.member(0), graph)
    )
    moves = own.schedule.unproved
    try:
        case = equivalence.counterexample(before, after, task.pause, _PROOF_CONFLICTS)
    except sat.Undecided:
        pass
    else:
        if case is None:
            own.schedule.unproved = min(moves * 3 // 2, _MOST_MOVES)
            return True
        near = words.in_pairs(words.around(case, task.inputs, key, 2))
        own.mistakes = np.hstack([near, own.mistakes])[:, :_MOST_MISTAKES]
    own.schedule.unproved = max(moves * 3 // 4, _FEWEST_MOVES)
    if moves == _FEWEST_MOVES:  # these cases tell too little, so the cooling ends with this step
        own.schedule.length = 0
    return False
