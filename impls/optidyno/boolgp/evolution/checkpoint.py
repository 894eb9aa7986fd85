"""Checkpoints: a zip archive of `run.json` and `parents.bin`. See docs/boolgp-files.md."""

import io
import json
import zipfile
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from optidyno.boolgp import settings
from optidyno.boolgp.backends.job import Status, most_pinned
from optidyno.boolgp.circuits import programs
from optidyno.boolgp.evolution.parts import Part, join
from optidyno.boolgp.evolution.state import Population, State
from optidyno.boolgp.problems.problem import Problem, spec_of
from optidyno.core import checks, files, rng
from optidyno.core.errors import InvalidInput

FORMAT, VERSION = "optidyno-boolgp-checkpoint", 1
_COUNTS = ("generations", "operations", "counterexamples")
_MOST_JSON_BYTES = 2**28


def save(path: Path, problem: Problem, state: State, seconds: float) -> None:
    population = state.population
    run = {
        "format": FORMAT,
        "version": VERSION,
        "problem": {"name": problem.name, "fingerprint": spec_of(problem).fingerprint()},
        "seed": state.seed,
        "settings": settings.to_arguments(state.settings),
        **{name: getattr(state, name) for name in _COUNTS},
        "seconds": seconds,
        "parts": [vars(part) | {"program": part.program.hex()} for part in state.parts],
        "population": population
        and {
            "standing": population.status._asdict() | {"best": population.status.best.hex()},
            "pinned": population.pinned.tolist(),
            "review": population.review,
            "lengths": [len(program) for program in population.parents],
        },
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("run.json", json.dumps(run), zipfile.ZIP_DEFLATED)
        archive.writestr("parents.bin", b"".join(population.parents if population else []))
    files.write_atomically(path, content.getvalue())


def load(path: Path, problem: Problem) -> State:
    try:
        with zipfile.ZipFile(path) as archive:
            with archive.open("run.json") as stream:  # compressed, so its size says nothing
                run = json.loads(stream.read(_MOST_JSON_BYTES))
            if run["format"] != FORMAT:
                raise ValueError("it has another format")
            is_later, made_for = run["version"] > VERSION, run["problem"]
            if not is_later and made_for["fingerprint"] == spec_of(problem).fingerprint():
                return _state(run, archive.read("parents.bin"), problem)
    except PermissionError:
        raise
    except Exception as error:  # a damaged archive or record can fail in any number of ways
        raise InvalidInput(
            f"{path} is not a checkpoint, or is damaged ({error}); name another file"
        ) from None
    if is_later:
        raise InvalidInput(f"{path} is from a later version of optidyno; upgrade to resume it")
    raise InvalidInput(
        f"{path} is a checkpoint of another problem, {made_for['name']!r}; name another file"
    )


def _state(run: dict[str, Any], joined: bytes, problem: Problem) -> State:
    def program(text: str) -> bytes:
        return programs.parse(bytes.fromhex(text), problem.inputs)

    parts = [
        Part(
            **each
            | {"fixed": tuple(map(tuple, each["fixed"])), "program": program(each["program"])}
        )
        for each in run["parts"]
    ]
    state = State(settings.check(run["settings"]), rng.choose_seed(run["seed"]), parts)
    _check_parts(state, problem)
    checks.stored_counts("counts", (run[name] for name in _COUNTS), limit=2**100)
    seconds = checks.real("seconds", run["seconds"], 0)
    vars(state).update({name: run[name] for name in _COUNTS}, seconds=seconds)
    if saved := run["population"]:
        best = saved["standing"]["best"]
        status = Status(**saved["standing"] | {"best": program(best) if best else b""})
        parents = [
            programs.parse(each, problem.inputs)
            for each in programs.from_run(joined, saved["lengths"])
        ]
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


def _check_population(population: Population, limits: settings.Settings, inputs: int) -> None:
    """The kernels trust these sizes."""
    parents, (rows, columns) = population.parents, population.pinned.shape
    now, (reviewed_at, errors_then) = population.status, population.review
    checks.stored_counts("counts", (now.generations, now.best_errors, errors_then), limit=2**32)
    checks.stored_counts("counts", (now.improved_at, reviewed_at), limit=now.generations + 1)
    checks.stored_counts("counts", [now.nodes])
    fits = (
        len(parents)
        == limits.population // settings.TOURNAMENT * bool(population.status.generations)
        and max(map(len, [*parents, population.status.best])) <= limits.max_nodes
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
