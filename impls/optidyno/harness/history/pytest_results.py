"""Reads the files that pytest-benchmark saves, without pytest."""

from datetime import UTC, datetime
from typing import Annotated, Any

import msgspec

from optidyno.core.errors import InvalidInput
from optidyno.harness import units
from optidyno.harness.history.readings import Benchmark, Run
from optidyno.harness.machine import hardware

KEY = "commit_info"
SAVED = "*/[0-9][0-9][0-9][0-9]_*.json"
"""Where they are in its folder, .benchmarks."""


class _Processor(msgspec.Struct):
    brand_raw: str | None = None


class _Machine(msgspec.Struct):
    system: str
    python_implementation: str
    python_version: str
    cpu: _Processor = msgspec.field(default_factory=_Processor)


class _Commit(msgspec.Struct):
    id: Annotated[str, msgspec.Meta(pattern=r"^([0-9a-f]{7,64}|unversioned|unknown)\Z")]
    dirty: bool
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _Statistics(msgspec.Struct):
    median: Any


class _Test(msgspec.Struct):
    fullname: str
    stats: _Statistics


class _File(msgspec.Struct):
    machine_info: _Machine
    commit_info: _Commit
    benchmarks: list[_Test]


def read_run(document: dict[str, Any]) -> Run | None:
    """Each test's median. None if it ran on uncommitted code, which no commit answers for."""
    try:
        stored = msgspec.convert(document, _File)
        commit, machine = stored.commit_info, stored.machine_info
        date = commit.time and commit.time.astimezone(UTC)
    except (ValueError, OverflowError) as error:
        message = f"it is not as pytest-benchmark writes it: {error}"
        raise InvalidInput(units.short_line(message)) from None
    if commit.dirty or date is None:
        return None
    # Host names change between runs in CI. Its times are not taken as ours are, so they stay apart.
    description = {"cpu": machine.cpu.brand_raw, "machine": machine.system}
    name = f"{hardware(description)}, by pytest-benchmark"
    release = ".".join(machine.python_version.split(".")[:2])
    environment = {"on": machine.system, machine.python_implementation: release}
    run = Run(commit.id, date, name, description, environment, [])
    for test in stored.benchmarks:
        if median := units.measured(test.stats.median):
            title = units.short_line(test.fullname)
            run.values.append((Benchmark(title, title, "seconds"), (), median, []))
    return run
