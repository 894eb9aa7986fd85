"""Shrinks the IWLS contests' record circuits, and keeps those that come out smaller.

    python -m tools.records FOLDER --seconds 60

FOLDER has exNN.aig and records.csv. Each process has one core, or with --device cuda one process
has the GPU. ABC's `cec` checks each circuit. A run goes on from a circuit that is already kept, and
runs.csv gets a row for each gain. See results/records/README.md.
"""

import argparse
import csv
import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from loky import ProcessPoolExecutor

from optidyno import boolgp
from optidyno.core.files import write_atomically
from optidyno.harness.compare import berkeley_abc, store

KEPT = Path(__file__).parents[1] / "results" / "records"


def rows_of(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines))


def _shrink(
    options: argparse.Namespace, record: dict[str, Any]
) -> tuple[dict[str, Any], boolgp.Circuit] | None:
    source, kept = (folder / f"{record['name']}.aig" for folder in (options.folder, options.kept))
    start = boolgp.read_circuit(kept if kept.exists() else source)
    controls = {"max_seconds": options.seconds, "seed": options.seed, "device": options.device}
    result = boolgp.shrink(start, threads=1, progress=False, **controls)
    if result.value >= start.and_count:
        return None
    if not berkeley_abc.is_equivalent(source, result.solution):
        raise RuntimeError(f"cec does not confirm {source.name}")
    row = {"name": record["name"], "record": record["and_gates"], "contest": record["contest"]}
    row |= {"start": start.and_count, "ands": int(result.value), "origin": result.origin}
    row |= {"seconds": options.seconds, "backend": result.backend, "seed": result.seed}
    return row | {"chains": result.chains, "moves": result.evaluations}, result.solution


def _gains(options: argparse.Namespace) -> Iterator[tuple[dict[str, Any], boolgp.Circuit]]:
    records = rows_of(options.folder / "records.csv")
    records = [
        n
        for n in records
        if n["name"] in (options.only or [n["name"]]) and int(n["and_gates"]) >= options.fewest
    ]
    with ProcessPoolExecutor(1 if options.device == "cuda" else options.jobs) as pool:
        yield from filter(None, pool.map(partial(_shrink, options), records))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--kept", type=Path, default=KEPT, help="where the circuits go")
    parser.add_argument("--seconds", type=float, default=60, help="for each circuit")
    parser.add_argument("--fewest", type=int, default=0, help="leave out records with fewer gates")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    options = parser.parse_args()
    options.kept.mkdir(parents=True, exist_ok=True)
    log, document = options.kept / "runs.csv", store.Document.begin("")
    rows = rows_of(log) if log.exists() else []
    for row, circuit in _gains(options):
        circuit.write(options.kept / f"{row['name']}.aig")
        hardware = document.machine["gpu" if options.device == "cuda" else "cpu"]
        rows.append(row | {"commit": document.commit, "hardware": hardware})
        writer = csv.DictWriter(text := io.StringIO(), list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
        write_atomically(log, text.getvalue().encode())
        print(row["name"], row["start"], "->", row["ands"], flush=True)
    print(len({row["name"] for row in rows}), "records are beaten")


if __name__ == "__main__":
    main()
