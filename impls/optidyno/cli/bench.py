"""Compare the backends and the installed peers on speed, energy and error."""

import argparse
import json
import sys
from pathlib import Path

from optidyno.core.backend import DEVICES, SYSTEMS
from optidyno.core.files import check_writable, write_atomically


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("system", nargs="?", choices=SYSTEMS, help="default: all")
    parser.add_argument("--quick", action="store_true", help="small workloads, in under a minute")
    parser.add_argument("--device", choices=DEVICES, help="only that device's workloads")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="the public tables, for nemo")


def run(arguments: argparse.Namespace) -> int:
    from rich.console import Console

    from optidyno.cli import bench_tables as tables
    from optidyno.core.progress import bar
    from optidyno.harness.bench import api, stored
    from optidyno.harness.bench.findings import Request

    if arguments.json:
        check_writable(arguments.json)
    systems = [arguments.system] if arguments.system else SYSTEMS
    with bar(None, quiet_seconds=0) as show:

        def report(done: int, total: int, doing: str) -> None:
            if show:
                show(done / total, doing)
            else:
                print(f"[{done + 1}/{total}] {doing}", file=sys.stderr)

        request = Request(arguments.quick, arguments.device, arguments.data)
        document = api.run(systems, request, report)
    if arguments.json:
        write_atomically(arguments.json, json.dumps(document, indent=1, ensure_ascii=False) + "\n")

    console, found = Console(markup=False, highlight=False, emoji=False), stored.workloads(document)
    hardware = document["machine"]
    devices = " and ".join(hardware[key] for key in ("cpu", "gpu") if key in hardware)
    for system in systems:
        console.print(f"\n{system}, on {devices}", style="bold")
        workloads = [each for each in found if each.system == system]
        if any(each.measures for each in workloads):
            console.print(tables.table(system, workloads))
        notes = tables.footnotes(workloads) if workloads else ["It has no work for that device."]
        console.print(*notes, sep="\n", soft_wrap=True)
    return int(any("failed" in n.reasons and not n.is_peer for each in found for n in each.scores))
