"""Runs the systems' plans, and gathers what they find as the JSON file holds it."""

import importlib
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any

from optidyno.harness import machine
from optidyno.harness.bench.findings import Request
from optidyno.harness.bench.stored import FORMAT, FORMAT_VERSION


def run(
    systems: Sequence[str], request: Request, on_progress: Callable[[int, int, str], None]
) -> dict[str, Any]:
    steps = [
        (system, step)
        for system in systems
        for step in importlib.import_module(f"{__package__}.{system}").plan(request)
        if request.device in (None, step.device)
    ]
    found: dict[str, list[dict[str, Any]]] = {}
    for done, (system, step) in enumerate(steps):
        on_progress(done, len(steps), f"{system} on {step.device}")
        found.setdefault(system, []).extend(each.to_record() for each in step.run())
    return {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": machine.describe(),
        "systems": found,
    }
