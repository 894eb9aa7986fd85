"""Reads asv's results folder, without asv."""

import itertools
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from optidyno.core.backend import SYSTEMS
from optidyno.core.errors import InvalidInput
from optidyno.harness import units
from optidyno.harness.gate.statistics.rules import Rule
from optidyno.harness.history.readings import Benchmark, Run

LISTING = "benchmarks.json"
_ASV_VERSION = 2
_HARDWARE = {"machine", "os", "arch", "cpu", "num_cpu", "ram", "gpu"}
_Schema = TypeVar("_Schema")


class _Listed(msgspec.Struct):
    unit: str
    version: str | None = None
    code: str | None = None
    pretty_name: str | None = None
    param_names: list[str] | None = None
    higher_is_better: Any = None
    shares_process: Any = None
    measure: Any = None


class _ResultFile(msgspec.Struct):
    commit_hash: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{7,64}\Z")]
    date: Annotated[float, msgspec.Meta(ge=0, lt=1e14)]  # milliseconds since 1970
    params: dict[str, Any]
    results: dict[str, list[Any]]
    result_columns: list[str] | None = None
    env_vars: dict[str, Any] = {}


class _Row(msgspec.Struct):
    params: list[list[str]] | None = None
    result: list[Any] | None = None
    samples: list[Any] | None = None


def read_run(listing: dict[str, Benchmark], document: dict[str, Any]) -> Run:
    """Checks one of the `result_files`, and keeps the values of the benchmarks as they now are."""
    _check_version(document)
    stored = _checked(document, _ResultFile, "its content")
    machine = units.short_line(_checked(stored.params.get("machine"), str, "machine"))
    values, outdated = [], 0
    for name, cells in stored.results.items():
        row = dict(zip(stored.result_columns or (), cells, strict=False))
        if (benchmark := listing.get(name)) and benchmark.had_version(row.get("version")):
            found = _values(_checked(row, _Row, name))
            # Our own are all positive, and the report divides by them.
            values += [(benchmark, *each) for each in found if each[1] > 0 or not benchmark.system]
        else:
            outdated += 1
    settings = {name: stored.params[name] for name in stored.params.keys() - _HARDWARE}
    environment = {name: str(each) for name, each in (settings | stored.env_vars).items()}
    date = datetime.fromtimestamp(stored.date / 1000, UTC)
    return Run(stored.commit_hash, date, machine, stored.params, environment, values, outdated)


def result_files(folder: Path) -> list[Path]:
    """One for each machine and commit."""
    return sorted(each for each in folder.glob("*/*.json") if each.name != "machine.json")


def benchmarks(document: dict[str, Any]) -> dict[str, Benchmark]:
    """The entries of benchmarks.json, by name."""
    _check_version(document)
    found = {}
    for name in document.keys() - {"version"}:
        entry = _checked(document[name], _Listed, name)
        own, title, unit = map(units.short_line, (name, entry.pretty_name or name, entry.unit))
        parameters = tuple(map(units.short_line, entry.param_names or ()))
        # Any project may have a file named de.py, but only our suite sets these attributes.
        system = re.split("[._]", own)[0]
        if system not in SYSTEMS or None in (entry.measure, entry.shares_process):
            system = ""
        is_higher = entry.higher_is_better
        if not isinstance(is_higher, bool):
            is_higher = Rule.of(unit, {}, 0).higher_is_better
        version, code = entry.version or "", entry.code or ""
        found[name] = Benchmark(own, title, unit, version, parameters, system, code, is_higher)
    return found


def _check_version(document: dict[str, Any]) -> None:
    if document.get("version") != _ASV_VERSION:
        raise InvalidInput(f"it is not in version {_ASV_VERSION} of asv's format; run `asv update`")


def _checked(value: Any, schema: type[_Schema], name: str) -> _Schema:
    """Python has parsed it already, since asv writes NaN, which msgspec's parser refuses."""
    try:
        return msgspec.convert(value, schema)
    except ValueError as error:
        message = f"{name:.80} is not as asv writes it: {error}"
        raise InvalidInput(units.short_line(message)) from None


def _values(row: _Row) -> Iterator[tuple[tuple[str, ...], float, list[float]]]:
    axes = [[units.short_line(each).strip("'") for each in axis] for axis in row.params or ()]
    samples = itertools.chain(row.samples or (), itertools.repeat(None))
    cells = zip(itertools.product(*axes), row.result or (), samples, strict=False)
    for parameters, result, kept in cells:
        if (
            value := units.measured(int(result) if isinstance(result, bool) else result)
        ) is not None:
            numbers = map(units.measured, kept if isinstance(kept, list) else ())
            yield parameters, value, [each for each in numbers if each is not None]
