"""The gate's error rates, from the batches of `optidyno bench gate`."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from optidyno.harness.compare.store import Target
from optidyno.harness.report.cards import Table, pivot
from tools.figures.stored import Results

_LEAST_CAUGHT, _RUNS_WITH_NO_ALARM = {"time": 0.9, "count": 0.95}, 300


def _totals(results: Results) -> dict[tuple[str, str, str], Counter[str]]:
    """The batches added up, by mode, by load and by contender."""
    totals: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    for run in results.of("gate"):
        mode, load = run.name.partition(" by ")[2].split(", ")[:2]
        for score in run.work.having("gates"):
            seconds = score.figures["gate_time"] * score.figures["gates"]
            totals[mode, load, score.name].update(score.figures | {"seconds": seconds})
    return totals


def table(results: Results) -> Table:
    """A row for each contender, in each mode and under each load."""
    rows = [
        [
            f"By {mode}, {load}",
            name,
            f"{n['caught']:.0f} of {n['planted']:.0f}",
            *(f"{n[count]:.0f} of {n['gates']:.0f}" for count in ("red", "inconclusive")),
            f"{n['seconds'] / n['gates']:.0f} s",
        ]
        for (mode, load, name), n in sorted(_totals(results).items())
    ]
    return Table(
        ["Mode and machine", "Tool", "Caught", "False alarms", "Inconclusive", "Mean time"], rows
    )


def on_a_gpu(results: Results) -> Table:
    """The right verdicts of `tools.gate_errors`, for each kind of planted regression."""
    cells = []
    for name, document in results.documents.items():
        runs = document.get("runs", []) if name.startswith("gate-") else []
        for condition in dict.fromkeys(each["condition"] for each in runs):
            own = [each for each in runs if each["condition"] == condition]
            right = sum(n["verdicts"] == dict.fromkeys(n["planted"], "regression") for n in own)
            cells.append((name, condition.title(), f"{right} of {len(own)} right"))
    return pivot("File", cells)


def targets(results: Results) -> Iterator[tuple[str, Target]]:
    """Our verdicts in each mode."""
    totals = _totals(results)
    for mode, least in _LEAST_CAUGHT.items():
        idle, loaded = (totals[mode, load, "optidyno"] for load in ("idle", "loaded"))
        both, name = idle + loaded, f"by {mode}"
        if both["planted"]:
            share = both["caught"] / both["planted"]
            yield name, Target(f"{least:.0%} of slowdowns caught", share, share >= least)
        if loaded["gates"]:
            share = loaded["inconclusive"] / loaded["gates"]
            yield name, Target("≤ 5% inconclusive under load", share, share <= 0.05)
        if both["gates"]:
            is_met = both["gates"] >= _RUNS_WITH_NO_ALARM and not both["red"]
            goal = f"{_RUNS_WITH_NO_ALARM} runs, none with a false alarm"
            yield name, Target(goal, both["gates"] - both["red"], is_met)
