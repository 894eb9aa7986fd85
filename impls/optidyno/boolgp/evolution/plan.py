"""How far `evolve` goes with evolution before it constructs a circuit, and how it shrinks one."""

import math
from dataclasses import dataclass

from optidyno.boolgp.circuits import gate_sets
from optidyno.boolgp.problems.spec import Spec
from optidyno.boolgp.settings import Settings, defaults
from optidyno.boolgp.shrinking.costs import Cost
from optidyno.core.errors import InvalidInput

METHODS = ("auto", "evolution", "construction")
_OPERATIONS = 4e11  # a second or two of a core
_FEWEST_CASES = 1024  # with fewer, breeding takes the time
_FEWEST_GENERATIONS, _SHARE_OF_TIME = 32, 0.25


@dataclass(frozen=True)
class Plan:
    """The defaults are those of evolution alone."""

    cost: Cost
    effort: float
    constructs: bool = False
    """Whether a circuit is constructed once evolution has stalled."""
    gives_up: bool = False
    """Whether the first population to stall ends evolution."""
    generations: float = math.inf
    share_of_time: float = math.inf
    """Past either of these, evolution counts as stalled."""

    @staticmethod
    def of(
        method: str,
        spec: Spec,
        settings: Settings,
        split: bool | None,
        is_budgeted: bool,
        target: float | None,
        cost: Cost,
        effort: float,
    ) -> "Plan":
        """`split` and `target` are as the caller gave them."""
        if method == "construction":
            if spec.has_contradictions:
                raise InvalidInput("a construction fits every row, and these contradict each other")
            return Plan(cost, effort, constructs=True, generations=0)
        # Without splits, or with a target, the caller wants a rule and not every row.
        if method == "evolution" or split is not None or not settings.split or target:
            return Plan(cost, effort)
        usual = defaults(spec, 0)
        is_tuned = any(getattr(settings, n) != usual[n] for n in ("population", "patience"))
        if is_tuned or not gate_sets.is_complete(settings.gates):
            return Plan(cost, effort, constructs=True)
        # A wide built-in is already a circuit, and is there to try evolution on.
        if is_budgeted or not (spec.table or spec.examples):
            return Plan(cost, effort, constructs=True, gives_up=True)
        generations = _generations(spec, settings)
        return Plan(cost, effort, True, True, generations, _SHARE_OF_TIME)


def _generations(spec: Spec, settings: Settings) -> float:
    """What a function that is known on all its cases is worth, or 0 if that is too few to try."""
    if spec.table is not None and 2 * len(spec.table) <= 2**spec.inputs:
        return math.inf  # evolution may find the rule behind the rows
    cases = max(min(settings.cases, 2**spec.inputs), _FEWEST_CASES)
    generations = _OPERATIONS // (settings.population * settings.max_nodes / 2 * cases)
    return generations if generations >= _FEWEST_GENERATIONS else 0
