"""Population annealing: chains cool side by side, and then the better half replace the rest."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from optidyno.boolgp import draws
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.construction import Start
from optidyno.boolgp.shrinking import schedule, whole
from optidyno.boolgp.shrinking.graphs import Graph
from optidyno.boolgp.shrinking.population import SLOT, START, STRETCH, WITH_XORS, Population
from optidyno.boolgp.shrinking.schedule import COOLINGS, Effort
from optidyno.boolgp.shrinking.task import Task, cost_in, excess_in, score_in
from optidyno.core.result import Stop
from optidyno.core.run.loop import Done, Step

_MOST_STARTS, _WORST_START, _MOST_BALANCED = 6, 2.5, 2
_WORK_BEFORE_SEEDING = 5e6
_SLACK, _SLACK_SHARE = 1, 0.01


@dataclass
class Annealing:
    """The steps of shrinking. What happens depends on the key and the population alone."""

    task: Task
    population: Population
    key: int
    later: Callable[[float], Iterable[Start]] = lambda most_gates: []
    """Starts that take time to make, and so join only once annealing has had a turn."""
    effort: float = math.inf

    def __post_init__(self) -> None:
        self.rank = self.task.rank(self.population.best)

    @property
    def gates(self) -> int:
        return self.task.size(self.population.best)

    def best(self) -> Start:
        own = self.population
        return Start(self.task.to_netlist(own.best), own.origins[own.best_start])

    def next_step(self) -> Step | Stop:
        own, plan = self.population, self.population.schedule
        if plan.done == plan.length:
            if not self.gates or plan.has_converged(self.effort, self.gates, own.chains):
                return Stop.CONVERGED
            if plan.work >= _WORK_BEFORE_SEEDING * own.chains and not own.is_seeded:
                self.race(self.later(_WORST_START * self.gates))
            self._begin()
        cooling, key = COOLINGS[plan.current], draws.draw(self.key, plan.moves)
        if cooling.leaves:
            self.task.tiers.load_compiler()
            from optidyno.boolgp.shrinking import windowed

            effort, advance = windowed.plan(self.task, own, cooling, key)
        else:
            effort, advance = whole.plan(self.task, own, cooling, key)

        def step(_: int) -> Done:
            advance()
            self._count(effort)
            return Done(effort.moves, 1, cost_in(self.rank))

        return Step(step, effort.moves)

    def race(self, starts: Iterable[Start]) -> None:
        """Enters the smaller starts. Where XORs are a passing stage, some build with them."""
        own, task, found = self.population, self.task, dict[bytes, tuple[Graph, str]]()
        for netlist, origin in starts:
            if graph := task.to_graph(netlist):
                found.setdefault(graph.gates.tobytes(), (graph, origin))
            task.pause()
        if task.cost.max_depth is None:
            entrants = sorted(found.values(), key=lambda each: task.size(each[0]))
            least = min([self.gates, *(task.size(each) for each, _ in entrants)])
            entrants = [each for each in entrants if task.size(each[0]) <= _WORST_START * least]
        else:
            nearest = sorted(found.values(), key=lambda each: task.rank(each[0]))[:_MOST_BALANCED]
            entrants = [(task.within_depth(each), origin) for each, origin in nearest]
        own.is_seeded = True
        if entrants:
            first = len(own.origins)
            entered = [
                (int(b.XOR in each.gates[:, 3]), first + n) for n, (each, _) in enumerate(entrants)
            ]
            if task.cost.splits_xors:
                entered.insert(1, (1 - entered[0][0], first))
            del entered[_MOST_STARTS - 1 :]
            own.keep(task.ranks(own.members).argmin(0, keepdims=True), 1)
            own.add([entrants[start - first][0] for _, start in entered], entered)
            own.origins += [origin for _, origin in entrants]
            own.racing = len(entered).bit_length()
            self._note_best()

    def _begin(self) -> None:
        """Chooses a cooling, and the members that take it."""
        own, task = self.population, self.task
        sizes, has_table = own.members.ends - task.inputs - 2, task.function.table is not None
        gates = max(int(sizes.min()), 1)
        with_xors = task.cost.splits_xors and task.cost.max_depth is None
        among = schedule.choices(gates, int(own.members.ends.max()), has_table, with_xors)
        kind = among[0] if own.racing else own.schedule.choose(among)
        cooling = COOLINGS[kind]
        if not cooling.leaves and own.samples.shape[2] != (width := task.function.words_for(gates)):
            own.samples = np.array([task.function.first_sample(width)] * len(sizes))
            own.traits[:, STRETCH], own.traits[:, SLOT] = b.FIRST_STRETCH, 0
        count = max(1 if cooling.leaves else own.chains, len(sizes) if own.racing else 1)
        own.keep(np.arange(len(sizes) if has_table or own.racing else 1), count)
        if cooling.leaves or not (own.racing and with_xors):
            own.traits[:, WITH_XORS] = cooling.with_xors
        whole.split_xors(task, own, own.traits[:, WITH_XORS] == 0)
        own.schedule.begin(kind, score_in(self.rank), gates, count, has_table)

    def _note_best(self) -> np.ndarray:
        """Returns the members' ranks. A tie takes over, so that the best drifts too."""
        own, ranks = self.population, self.task.ranks(self.population.members)
        if ranks[place := int(ranks.argmin())] <= self.rank:
            own.best, self.rank = own.members.member(place), int(ranks[place])
            own.best_start = int(own.traits[place, START])
        return ranks

    def _count(self, effort: Effort) -> None:
        """After a cooling, the better half go on. Outside a race, any far behind take the best."""
        own, ranks = self.population, self._note_best()
        if not own.schedule.count(effort):
            return
        score = score_in(self.rank)
        own.schedule.end(score, is_race=own.racing > 0)
        if own.racing:
            own.racing -= 1
        else:
            is_behind = score_in(ranks) > score + _SLACK + int(_SLACK_SHARE * cost_in(self.rank))
            own.replace(is_behind)
            ranks[is_behind] = self.rank + 1
        half = -(-len(ranks) // 2)
        own.keep(np.argsort(ranks, kind="stable")[:half], half)

    @property
    def is_too_deep(self) -> bool:
        return bool(excess_in(self.rank))
