"""The work of `optidyno bench boolgp --long`: public circuits' sizes, and annealing's speed."""

import csv
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from optidyno import boolgp, meter
from optidyno.harness.compare import berkeley_abc
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.workload import Goal, Request, Run, Workload, place, timed

_TABLE_SECONDS, _NETLIST_SECONDS = 15, 60
_MOST_SECONDS = {"cpu": 30, "cuda": 12}
_CPU_CHAINS, _MOVES = 16, 600_000  # for each chain
_ANNEALED = ("ex68", "ex78", "ex08", "multiplier")


def _sizing(records: dict[str, int], seconds: float, contender: Contender, path: Path) -> list[Run]:
    """One file. Its size is over its record, or else over its own AND gates or products."""
    solve = partial(contender, path=path, max_seconds=seconds, seed=1)
    taken, given = timed(solve)
    circuit = getattr(given, "solution", given)
    if not isinstance(circuit, boolgp.Circuit):
        raise BadAnswer(f"it returned {given!r:.60}, not a Circuit")
    is_right, reference = berkeley_abc.is_equivalent(path, circuit), records.get(path.stem)
    if reference is None:
        reference = _as_given(path).and_count
    details = {"name": path.stem, "ands": circuit.and_count, "reference": reference}
    details |= {"depth": circuit.depth, "taken": taken - getattr(given, "compile_seconds", 0)}
    ratio = max(circuit.and_count, 1) / max(reference, 1) if is_right else None
    return [{"size_ratio": ratio, "right": is_right, "details": details}]


def _as_given(path: Path) -> boolgp.Circuit:
    if path.suffix == ".aig":
        return boolgp.read_circuit(path)
    return boolgp.evolve(
        boolgp.read(path), method="construction", cost="ands", shrink=0, seed=1
    ).solution


def _count_wins(rows: list[dict[str, Any]]) -> None:
    """The share of files on which each of our rows is right, and smaller than every peer's."""
    if peers := [row["runs"] for row in rows if row["is_peer"] and row["runs"]]:
        for row in (each for each in rows if each["runs"] and not each["is_peer"]):
            files = zip(row["runs"], *peers, strict=True)
            wins = [
                own["right"] and all(own["ands"] < n["ands"] for n in others)
                for own, *others in files
            ]
            row["smaller"] = sum(wins) / len(wins)


def _annealing(device: str, contender: Contender, path: Path) -> list[Run]:
    """Each chain makes the same moves on one core as on all. A GPU has as many as it can hold.

    The second half of a run is timed, so that it is not the making of starts.
    """
    solve = partial(contender, netlist=boolgp.read_circuit(path), seed=1, device=device)
    chains = solve(max_seconds=1).chains  # and it compiles
    chains = chains if device == "cuda" else _CPU_CHAINS
    with meter.Meter(gpu=0 if device == "cuda" else None) as block:
        result = solve(chains=chains, max_evals=chains * _MOVES, max_seconds=_MOST_SECONDS[device])
    moves, _, _, seconds = result.history
    half = min(int(moves.searchsorted(moves[-1] / 2)), len(moves) - 2)
    run: Run = {"moves_per_second": (moves[-1] - moves[half]) / (seconds[-1] - seconds[half])}
    if device == "cuda":
        run["gpu_joules_per_move"] = block.gpu.joules and block.gpu.joules / result.evaluations
    return [run | {"details": {"chains": chains, "backend": result.backend}}]


def plan(request: Request) -> Iterator[Workload]:
    """Sizes are spread over the cores, with one core for each file."""
    if not request.is_long:
        return
    folder, listed, records = request.data or Path(), request.find("records.csv"), {}
    if listed:
        with listed.open(encoding="utf-8", newline="") as lines:
            records = {row["name"]: int(row["and_gates"]) for row in csv.DictReader(lines)}

    def sizing(name: str, patterns: tuple[str, ...], seconds: float, *goals: Goal) -> Workload:
        paths = [path for each in patterns for path in sorted(folder.glob(each)) if request.data]
        lacking = f"it needs --data FOLDER, with {' or '.join(patterns)}"
        return Workload(
            f"{name}, {seconds} s each on one core",
            ("boolgp.minimize",),
            partial(_sizing, records, seconds),
            paths,
            goals=(Goal("all right by cec", "right", 1), *goals),
            sizes={"max_seconds": seconds},
            absent=berkeley_abc.why_not() if paths else lacking,
            finish=_count_wins,
        )

    for name in _ANNEALED:
        path = request.find(f"{name}.aig")
        for where, device in (
            (place("cpu"), "cpu"),
            ("All CPU cores", "cpu"),
            (place("cuda"), "cuda"),
        ):
            yield Workload(
                f"{where}, annealing {name}",
                ("boolgp.anneal",),
                partial(_annealing, device),
                [path],
                device=device,
                is_timed=True,
                has_all_cores=where == "All CPU cores",
                absent=None if path else f"it needs --data FOLDER, with {name}.aig",
            )
    near = Goal("≤ 1.15× the records", "size_ratio", most=1.15)
    yield sizing("Truth tables", ("truth/*.truth",), _TABLE_SECONDS, near)
    smaller = Goal("smaller than &deepsyn on every one", "smaller", 1)
    yield sizing("Netlists and covers", ("epfl/*.aig", "pla/*.pla"), _NETLIST_SECONDS, smaller)
