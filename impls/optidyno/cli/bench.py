"""Compare the backends and the installed peers on speed, energy and error."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from optidyno.backend import SYSTEMS
from optidyno.files import check_writable, write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("system", nargs="?", choices=SYSTEMS, help="default: all")
    parser.add_argument("--quick", action="store_true", help="small workloads, in under a minute")
    parser.add_argument("--device", choices=("cpu", "cuda"), help="only that device's workloads")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the public tables, for nemo")


def run(arguments: argparse.Namespace) -> int:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    from optidyno.cli import bench_tables as tables
    from optidyno.harness import bayes_bench, bench, boolgp_bench, machine, nemo_bench

    if arguments.json:
        check_writable(arguments.json)
    sources = nemo_bench.tables_in(arguments.data) if arguments.system in (None, "nemo") else []
    errors = Console(stderr=True, markup=False, highlight=False)
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("")

        def show(done: int, total: int, doing: str) -> None:
            bar.update(task, completed=done, total=total, description=doing)
            if not errors.is_terminal:
                errors.print(f"[{done + 1}/{total}] {doing}")

        work = arguments.quick, arguments.device, show
        of_de = bench.run(*work) if arguments.system in (None, "de") else []
        of_boolgp = boolgp_bench.run(*work) if arguments.system in (None, "boolgp") else []
        of_bayes = bayes_bench.run(*work) if arguments.system in (None, "bayes") else []
        of_nemo = nemo_bench.run(sources, *work) if sources else []
    if arguments.json:
        systems = {
            "de": bench.to_records(of_de),
            "boolgp": [asdict(each) for each in of_boolgp],
            "bayes": [asdict(each) for each in of_bayes],
            "nemo": [asdict(each) for each in of_nemo],
        }
        write_atomically(arguments.json, bench.to_json({k: v for k, v in systems.items() if v}))

    console = Console(markup=False, highlight=False, emoji=False)
    hardware = machine.describe()
    devices = " and ".join(hardware[key] for key in ("cpu", "gpu") if key in hardware)
    if of_de:
        console.print(f"de: Rastrigin, rand/1/bin, on {devices}", tables.de_table(of_de))
        console.print(*tables.de_footnotes(of_de), sep="\n", soft_wrap=True)
    others: list[tuple[str, Any, Any]] = [
        ("boolgp: multiplexers", of_boolgp, tables.boolgp_table),
        ("bayes: BBOB functions", of_bayes, tables.bayes_table),
        ("nemo: tables and published problems", of_nemo, tables.nemo_table),
    ]
    for title, comparisons, table_of in others:
        if comparisons:
            console.print(f"{title}, on {devices}", table_of(comparisons))
            console.print(*tables.footnotes(comparisons), sep="\n", soft_wrap=True)
    return int(any(row.failed and not row.is_peer for each in of_de for row in each.rows))
