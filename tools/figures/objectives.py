"""How many objectives compile and how fast they run, from `tools.objectives.measure`."""

from collections.abc import Iterator
from typing import Any

from optidyno.harness import units
from optidyno.harness.compare.store import Target
from optidyno.harness.report.cards import Table, pivot
from tools.figures.stored import Results

_SETS = {"the corpus": False, "held-out objectives": True}


def _parts(results: Results, is_held_out: bool) -> dict[str, Any]:
    """The last measurement of each part, from any of the set's files."""
    return {
        part: measured[-1]
        for name, document in results.documents.items()
        if name.startswith("objectives") and ("held-out" in name) == is_held_out
        for part, measured in document.items()
        if isinstance(measured, list) and measured
    }


def _figures(parts: dict[str, Any]) -> Iterator[tuple[str, str, Target | None]]:
    """Each row's name and text, and any target on it."""

    def gain(row: str, value: float, goal: str = "", least: float = 0) -> Any:
        return row, units.times(value), Target(goal, value, value >= least) if goal else None

    def share(row: str, count: int, total: int, goal: str, least: float) -> Any:
        return row, f"{count} of {total}", Target(goal, count / total, count / total >= least)

    if staging := parts.get("staging"):
        yield share("Compile", staging["staged"], staging["objectives"], "85% compile", 0.85)
    if gpu := parts.get("gpu"):
        yield share("Of those, run on the GPU", gpu["ran"], gpu["staged"], "all run on a GPU", 1)
    if speed := parts.get("speed"):
        row, gains = "Median speed over a Python loop", speed["median_speedup"]
        yield gain(row, gains["default"], "median speed ≥ 20× Python", 20)
        yield gain("The same, under `rand1bin`", gains["rand1bin"])
        if ode := speed.get("ode_speedup"):
            yield gain("The same, for three ODEs", ode["default"], "ODEs ≥ 200× Python", 200)
    if calls := parts.get("calls"):
        counts, cold = (calls["fast_enough"], calls["staged"]), calls["with_no_kernel"]
        yield gain("A 4 s call that compiles: median gain", calls["median_speedup"])
        yield share("Those that gain 3×", *counts, "every 4 s call that compiles gains 3×", 1)
        yield gain("Any 4 s call: least gain", calls["least_speedup"], "no call under 0.83×", 0.83)
        yield gain("On a new install: median gain", cold["median_speedup"])
        yield gain("On a new install: least gain", cold["least_speedup"])
    if scalars := parts.get("scalars"):
        text = units.with_prefix(scalars["setup_seconds"], "s")
        yield "Set-up with new numbers in `args`", text, None


def table(results: Results) -> Table:
    """A column for each set of objectives."""
    cells = (
        (row, name.capitalize(), text)
        for name, is_held_out in _SETS.items()
        for row, text, _ in _figures(_parts(results, is_held_out))
    )
    return pivot("", cells)


def targets(results: Results) -> Iterator[tuple[str, Target]]:
    """Each set's name, with each verdict on it."""
    for name, is_held_out in _SETS.items():
        yield from ((name, each) for *_, each in _figures(_parts(results, is_held_out)) if each)
