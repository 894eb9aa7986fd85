"""The search's settings. With the problem and the seed, they fix a run on every backend."""

from dataclasses import dataclass
from typing import Any

from optidyno.boolgp.circuits import gates
from optidyno.boolgp.circuits.words import WORD
from optidyno.boolgp.problems.spec import Spec
from optidyno.core import checks
from optidyno.core.errors import InvalidInput

TOURNAMENT = 4
SAMPLERS = ("splitmix", "park-miller")
MAX_POPULATION, MAX_NODES, MAX_DEPTH, MAX_CASES = 2**24, 2**16 - 1, 255, 2**20
MAX_INITIAL_DEPTH = 16

_SIZES = ("population", "cases", "max_nodes", "initial_depth", "patience")
_FOR_ONE_OUTPUT = {
    11: (2**12, 2048, 255, (2, 5), 100),
    17: (2**14, 2048, 511, (4, 5), 500),
    29: (2**16, 8192, 1023, (5, 7), 1000),
    54: (2**18, 8192, 2047, (5, 7), 750),
    103: (2**18, 16384, 4095, (5, 7), 1500),
}
"""From that many inputs up. They were tuned on multiplexers."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The checked settings. `evolve` describes each."""

    gates: tuple[int, ...]
    population: int
    cases: int
    sampler: str
    max_nodes: int
    max_depth: int
    initial_depth: tuple[int, int]
    crossover: float
    subtree_mutation: float
    parsimony: bool
    patience: int
    split: bool
    holdout: float


def defaults(spec: Spec, holdout: Any) -> dict[str, Any]:
    """The default settings. They do not depend on the backend, so a seed gives one run."""
    general = {
        "gates": "and,or,nand,nor,xor",
        "population": 2**12,
        "cases": 4096,
        "sampler": SAMPLERS[0],
        "max_nodes": 255,
        "max_depth": 15,
        "initial_depth": (2, 5),
        "crossover": 0.5,
        "subtree_mutation": 0.05,
        "parsimony": True,
        "patience": 100,
        "split": not holdout,
        "holdout": 0.0,
    }
    is_complete = spec.table is None or 2 * spec.table.distinct > 2**spec.inputs
    if spec.outputs == 1 and spec.inputs >= min(_FOR_ONE_OUTPUT) and is_complete and not holdout:
        fewest = max(inputs for inputs in _FOR_ONE_OUTPUT if inputs <= spec.inputs)
        general.update(zip(_SIZES, _FOR_ONE_OUTPUT[fewest], strict=True))
    elif spec.table is None:
        general |= {"population": 2**13, "max_nodes": 511, "patience": 300}
    elif is_complete and not holdout:  # no unseen cases to get right
        general |= {"population": 2**10, "max_nodes": 127, "patience": 50}
    return general | spec.settings


def check(given: dict[str, Any]) -> Settings:
    """Raises `InvalidInput` for the first that is not valid."""

    def multiple(name: str, of: int, most: int) -> int:
        if (value := checks.count(name, given[name], most)) % of:
            raise InvalidInput(f"{name} must be a multiple of {of}, not {value}")
        return value

    max_depth = checks.count("max_depth", given["max_depth"], MAX_DEPTH)
    shares = {
        name: checks.real(name, given[name], 0, 1)
        for name in ("crossover", "subtree_mutation", "holdout")
    }
    if shares["crossover"] + shares["subtree_mutation"] > 1 + 1e-9:
        raise InvalidInput("crossover and subtree_mutation must add up to at most 1")
    return Settings(
        gates=gates.parse(given["gates"]),
        population=multiple("population", TOURNAMENT, MAX_POPULATION),
        cases=multiple("cases", WORD, MAX_CASES),
        sampler=checks.one_of("sampler", given["sampler"], SAMPLERS),
        max_nodes=checks.count("max_nodes", given["max_nodes"], MAX_NODES),
        max_depth=max_depth,
        initial_depth=_initial_depth(given["initial_depth"], max_depth),
        patience=checks.count("patience", given["patience"]),
        parsimony=bool(given["parsimony"]),
        split=bool(given["split"]),
        **shares,
    )


def to_arguments(settings: Settings) -> dict[str, Any]:
    """The settings as `evolve` takes them."""
    return vars(settings) | {"gates": [gates.NAMES[code] for code in settings.gates]}


def _initial_depth(value: Any, max_depth: int) -> tuple[int, int]:
    pair = value if isinstance(value, tuple | list) else (value, value)
    depths = [checks.count("initial_depth", each, MAX_INITIAL_DEPTH) for each in pair]
    if len(depths) != 2 or depths[0] > depths[1]:
        raise InvalidInput(f"initial_depth must be a depth, or (least, most), not {value!r}")
    return min(depths[0], max_depth), min(depths[1], max_depth)
