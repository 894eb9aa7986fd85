"""The command, hardware, peers and commit behind each file that holds a current figure."""

import re
from typing import Any

from optidyno.harness import machine
from optidyno.harness.report.cards import Table
from tools.figures.stored import Results

_MEASURE, _TUNE = "python -m tools.objectives.measure FILE", "python -m tools.tune_kernels"
_UNRECORDED = {
    "objectives-epyc": (f"{_MEASURE} staging speed calls scalars", "eaed468"),
    "objectives-held-out-epyc": (f"{_MEASURE} staging speed calls --held-out", "eaed468"),
    "objectives-h100": (f"{_MEASURE} staging gpu", "e5119ec"),
    "objectives-held-out-h100": (f"{_MEASURE} staging gpu --held-out", "e5119ec"),
    "de-kernels-h100": (f"{_TUNE} de FILE --max-evals 30 --max-seconds 64", "34beddc"),
    "boolgp-kernels-h100": (f"{_TUNE} boolgp FILE --max-evals 30 --max-seconds 64", "34beddc"),
    "gate-h100": ("python -m tools.gate_errors FILE --rounds 1", "f706aea"),
}
"""The commands, as they are spelled today, and the commits of the files that record neither."""


def _hardware(name: str, document: dict[str, Any]) -> str:
    if "machine" not in document:  # a result of the tuner's, whose file is named for its card
        return f"NVIDIA {name.rpartition('-')[2].upper()}"
    works = [work for each in document.get("systems", {}).values() for work in each]
    devices = {"gpu" if work.get("device") == "cuda" else "cpu" for work in works}
    parts = [(each,) for each in sorted(devices)] or [("gpu", "cpu")]
    names = (machine.hardware(document["machine"], each) for each in parts)
    return " and ".join(names).replace(" Processor", "")


def _names(results: Results) -> list[str]:
    calibrations = (
        name
        for name, document in results.documents.items()
        if "systems" not in document and re.search("^objectives|^gate-|-kernels-", name)
    )
    return sorted({*(each.file for each in results.runs), *calibrations})


def files(results: Results) -> Table:
    """A row for each file."""
    rows = []
    for name in _names(results):
        document = results.documents[name]
        if document.get("command"):
            command, commit = document["command"], document["commit"]
        elif name in _UNRECORDED:
            command, commit = _UNRECORDED[name]
        else:
            raise SystemExit(f"{name} records no command or commit; add them to {__file__}")
        rows.append([name, f"`{command}`", _hardware(name, document), f"`{commit!s:.7}`"])
    return Table(["File", "Command", "Hardware", "Commit"], rows)


def peers(results: Results) -> Table:
    """The versions of the peers in those files, where they were recorded."""
    documents = (results.documents[name].get("systems", {}) for name in _names(results))
    rows = (
        row for n in documents for works in n.values() for work in works for row in work["rows"]
    )
    versions: dict[str, set[str]] = {}
    for row in rows:
        if row.get("is_peer") and row.get("version") and not row.get("skipped"):
            library = row["contender"].removeprefix("plain ").split()[0].rstrip(",").lower()
            versions.setdefault(library, set()).add(row["version"])
    text = "; ".join(f"{name} {', '.join(sorted(each))}" for name, each in sorted(versions.items()))
    return Table(["The peers' versions"], [[text]] if text else [])
