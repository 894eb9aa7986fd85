"""A search's state, and its record in a checkpoint. See docs/boolgp-files.md."""

from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from optidyno.boolgp import settings
from optidyno.boolgp.backends.job import NO_ERRORS_YET, Status, most_pinned
from optidyno.boolgp.circuits import programs
from optidyno.boolgp.circuits.words import Words
from optidyno.boolgp.evolution.parts import Part, join
from optidyno.boolgp.problems.problem import Problem, spec_of
from optidyno.boolgp.settings import Settings
from optidyno.core import checks
from optidyno.core.run.checkpoint import Checkpoint, Format, Record


@dataclass
class Population:
    """The population that is at work on the first open part."""

    pinned: Words
    """Counterexamples, which lead every sample."""
    status: Status = field(default_factory=Status)
    review: tuple[int, int] = (0, NO_ERRORS_YET)
    """The generations and the fewest errors, when its progress was last found to be real."""
    parents: list[bytes] = field(default_factory=list)
    """Fetched from the backend only for a checkpoint."""


@dataclass
class State:
    """The parts of a problem, each with its best program, and the present population."""

    problem: Problem
    settings: Settings
    parts: list[Part]
    population: Population | None = None
    operations: int = 0
    counterexamples: int = 0


def _from_version_1(record: Record) -> Record:
    """It has no history, so one row stands for its run. Resuming measures that row's value."""
    size = record["settings"]["population"]
    evaluations = checks.count("population", size) * int(record["generations"])
    history = np.array([[evaluations, 1.0, size, record["seconds"]]], float)
    return record | {"evaluations": evaluations, "history": history}


FORMAT = Format("optidyno-boolgp-checkpoint", 2, "boolgp.evolve", _from_version_1)


def to_record(state: State) -> Record:
    """All but the seed and the tally, which the loop adds."""
    problem, population = state.problem, state.population
    return {
        "problem": {"name": problem.name, "fingerprint": spec_of(problem).fingerprint()},
        "settings": settings.to_arguments(state.settings),
        "operations": state.operations,
        "counterexamples": state.counterexamples,
        "parts": [vars(part) | {"program": part.program.hex()} for part in state.parts],
        "population": population
        and {
            "standing": population.status._asdict() | {"best": population.status.best.hex()},
            "pinned": population.pinned.tolist(),
            "review": population.review,
            "lengths": [len(program) for program in population.parents],
        },
        "parents": b"".join(population.parents if population else []),
    }


def to_state(file: Checkpoint, record: Record, problem: Problem) -> State:
    """Refuses a record that is damaged, or is of another problem."""
    with file.reading():
        if record["problem"]["fingerprint"] != spec_of(problem).fingerprint():
            name = record["problem"]["name"]
            raise file.refusal(f"is a checkpoint of another problem, {name!r}; name another file")
        return _state(record, problem)


def _state(run: Record, problem: Problem) -> State:
    def program(text: str) -> bytes:
        return programs.parse(bytes.fromhex(text), problem.inputs)

    def part(saved: Record) -> Part:
        fixed = tuple(map(tuple, saved["fixed"]))
        return replace(Part(**saved), fixed=fixed, program=program(saved["program"]))

    parts = list(map(part, run["parts"]))
    counts = run["operations"], run["counterexamples"]
    checks.stored_counts("counts", counts, limit=2**100)
    state = State(problem, settings.check(run["settings"]), parts, None, *counts)
    _check_parts(state, problem)
    if saved := run["population"]:
        best = saved["standing"]["best"]
        status = Status(**saved["standing"] | {"best": program(best) if best else b""})
        spans = pairwise(accumulate(saved["lengths"], initial=0))
        parents = [programs.parse(run["parents"][a:b], problem.inputs) for a, b in spans]
        pinned, review = np.array(saved["pinned"], np.uint32), tuple(saved["review"])
        state.population = Population(pinned, status, review, parents)
        _check_population(state.population, state.settings, len(problem.inputs))
    return state


def _check_parts(state: State, problem: Problem) -> None:
    """Each output's parts must cover its cases once."""
    inputs, covered = len(problem.inputs), [Fraction()] * len(problem.outputs)
    for part in state.parts:
        splits = dict(part.fixed)
        checks.stored_counts("parts", (part.output, part.attempt))
        checks.stored_counts("splits", splits, limit=inputs)
        checks.stored_counts("splits", splits.values(), limit=2)
        checks.real("share_wrong", part.share_wrong, 0, 1)
        if len(splits) < len(part.fixed) or part.state not in ("open", "solved", "stalled"):
            raise ValueError("a part is malformed")
        covered[part.output] += Fraction(1, 2 ** len(splits))
    if set(covered) != {1}:
        raise ValueError("its parts do not cover the problem")
    join(state.parts, inputs, state.settings.gates)  # fails if two halves do not match


def _check_population(population: Population, limits: Settings, inputs: int) -> None:
    """The kernels trust these sizes."""
    parents, (rows, columns) = population.parents, population.pinned.shape
    now, (reviewed_at, errors_then) = population.status, population.review
    checks.stored_counts("counts", (now.generations, now.best_errors, errors_then), limit=2**32)
    checks.stored_counts("counts", (now.improved_at, reviewed_at), limit=now.generations + 1)
    checks.stored_counts("counts", [now.nodes])
    fits = (
        len(parents) == limits.population // settings.TOURNAMENT * bool(now.generations)
        and max(map(len, [*parents, now.best])) <= limits.max_nodes
        and bool(now.best) == bool(now.generations)
        and now.is_candidate in (False, bool(now.best))
        and rows == inputs + 1
        and columns <= most_pinned(limits.cases)
    )
    if fits and parents:
        nodes, lengths = programs.to_rows(parents, limits.max_nodes)
        is_known = (nodes < inputs) | np.isin(nodes, limits.gates)
        fits = is_known.all() and programs.depth_rows(nodes, lengths).max() <= limits.max_depth
    if not fits:
        raise ValueError("its population does not fit its settings")
