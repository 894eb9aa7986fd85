"""An incremental solver that holds only the cones of the nodes that it was asked about."""

import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from optidyno.boolgp.proof import sat

_CALL = 2
"""The effort of a call, in conflicts."""
_PROPAGATIONS_PER_CONFLICT = 500
_MODELS_PER_SOLVER = 100
"""A model assigns every node that was ever loaded, so old cones are dropped after this many."""


class Unsettled(Exception):
    """One question used up its conflicts."""


class ConeSolver:
    """Compares literals of an and-inverter graph, until its effort is spent."""

    def __init__(
        self, inputs: int, fanins: list[tuple[int, int]], pause: Callable[[], None], effort: float
    ) -> None:
        self._inputs, self._fanins, self._pause, self._effort = inputs, fanins, pause, effort
        self._aside, self._random = ThreadPoolExecutor(1), random.Random(0)
        self._solver: Any = None
        self._variables: dict[int, int] = {}
        self._is_hard, self._models, self._work = False, 0, 0

    def close(self) -> None:
        self._aside.shutdown()  # first, as Ctrl-C may have left a turn running
        self.restart(is_hard=False)

    def restart(self, is_hard: bool) -> None:
        """Forgets every cone. MiniSat is quicker on easy questions, and CaDiCaL on hard ones."""
        if self._solver is not None:
            self._solver.delete()
        self._solver, self._is_hard, self._models, self._work = None, is_hard, 0, 0

    def difference(self, first: int, second: int, conflicts: int) -> int | None:
        """A case on which the literals differ, or None if they are equal."""
        if self._models >= _MODELS_PER_SOLVER:
            self.restart(self._is_hard)
        if self._solver is None:
            self._solver = sat.new_solver("Cadical195" if self._is_hard else "Minisat22")
            self._variables = {0: 1}
            self._solver.add_clause([-1])
        a, b = self._load(first), self._load(second)
        for assumptions in ([a, -b], [-a, b]):
            if 1 not in assumptions and self._solve(assumptions, conflicts):
                return self._case()
            self._solver.add_clause([-each for each in assumptions])
        return None

    def _solve(self, assumptions: list[int], conflicts: int) -> bool:
        for left in range(conflicts, 0, -sat.CONFLICTS_PER_TURN):
            self._pause()
            if self._effort <= 0:
                raise sat.Undecided
            turn = int(min(left, sat.CONFLICTS_PER_TURN, self._effort + 1))
            outcome = sat.take_turn(self._solver, self._aside, assumptions, turn)
            counts = self._solver.accum_stats()
            work = counts["conflicts"] + counts["propagations"] // _PROPAGATIONS_PER_CONFLICT
            self._effort, self._work = self._effort - _CALL - (work - self._work), work
            if outcome is not None:
                return outcome
        raise Unsettled

    def _case(self) -> int:
        """Inputs outside the cones are random, which makes the case tell more nodes apart."""
        self._models += 1
        model, case = self._solver.get_model(), self._random.getrandbits(self._inputs)
        for place in range(self._inputs):
            variable = self._variables.get(place + 1, 0)
            if 0 < variable <= len(model) and (model[variable - 1] > 0) != case >> place & 1:
                case ^= 1 << place
        return case

    def _load(self, root: int) -> int:
        """The solver's literal for one of the graph's."""
        variables, add, stack = self._variables, self._solver.add_clause, []

        def named(literal: int) -> int:
            if (node := literal >> 1) not in variables:
                variables[node] = len(variables) + 1
                stack.append(node)
            return -variables[node] if literal & 1 else variables[node]

        result = named(root)
        while stack:
            if (node := stack.pop()) > self._inputs:
                value, (a, b) = variables[node], map(named, self._fanins[node])
                add([a, -value])
                add([b, -value])
                add([-a, -b, value])
        return result
