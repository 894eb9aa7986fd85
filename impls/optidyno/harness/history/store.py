"""Writes to asv's results folder, atomically and under a lock."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock
import msgspec
from asv import util
from asv.benchmarks import Benchmarks
from asv.console import log
from asv.environment import get_env_name
from asv.machine import Machine
from asv.results import Results

from optidyno.core.files import check_writable, remove_drafts, write_atomically
from optidyno.harness.history import versions
from optidyno.harness.history.asv_results import LISTING

_SEPARATOR = "; "


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Recordings take turns, since two at once would also spoil each other's timings."""
    folder.mkdir(parents=True, exist_ok=True)
    check_writable(folder / LISTING)
    descriptor = os.open(folder, os.O_RDONLY)  # a lock file would be left among the results
    try:
        if not filelock.lock_descriptor(descriptor, blocking=False):
            log.warning(f"Waiting for another recording into {folder} to end")
            log.flush()
            filelock.lock_descriptor(descriptor)
        remove_drafts(folder)
        yield
    finally:
        os.close(descriptor)


def with_stored_versions(folder: Path, benchmarks: dict[str, Any]) -> dict[str, Any]:
    """One that differs from the stored one only in comments or layout keeps its version and source.

    So its new results join the old ones, on asv's pages too.
    """
    kept = dict(benchmarks)
    for name, stored in _stored_listing(folder).items():
        old, new = msgspec.convert(stored, _Listed), benchmarks.get(name)
        if new and old.code and old.version != new["version"]:
            pairs = ((old.version, old.code), (new["version"], new["code"]))
            is_hash = _is_pytest(name) or all(n == versions.hash_of(code) for n, code in pairs)
            if is_hash and versions.is_same_work(old.code, new["code"]):
                kept[name] = new | {"version": old.version, "code": old.code}
    return kept


def store_listing(folder: Path, benchmarks: dict[str, Any], is_newest: bool) -> None:
    """Writes benchmarks.json. Unless it is the newest commit's, stored parameters are kept.

    An old commit lacks the newer backends, whose results asv would then no longer show.
    """
    listing = dict(benchmarks)
    is_part = any(map(_is_pytest, benchmarks))  # --pytest may name any part of the tests
    for name, stored in _stored_listing(folder).items():
        if name not in benchmarks and (is_part or _is_pytest(name)):
            listing[name] = stored
        elif (
            name in benchmarks
            and not is_newest
            and msgspec.convert(stored, _Listed).covers(listing[name])
        ):
            listing[name] = listing[name] | {"params": stored["params"]}
    _write_json(folder / LISTING, listing | {"version": Benchmarks.api_version})


def _is_pytest(name: str) -> bool:
    return "::" in name


def _stored_listing(folder: Path) -> dict[str, Any]:
    """Empty if it is missing or damaged, since the suite gives it again."""
    try:
        stored = json.loads((folder / LISTING).read_bytes())
        entries = msgspec.convert(stored, dict[str, _Listed | int])
    except (FileNotFoundError, ValueError):
        return {}
    return {name: stored[name] for name, each in entries.items() if isinstance(each, _Listed)}


class _Listed(msgspec.Struct):
    version: Any
    param_names: list[str]
    params: list[list[str]]
    code: str | None = None

    def covers(self, fresh: dict[str, Any]) -> bool:
        is_alike = (self.version, self.param_names) == (fresh["version"], fresh["param_names"])
        columns = zip(self.params, fresh["params"], strict=False)
        return is_alike and all(set(new) <= set(old) for old, new in columns)


def _write_json(path: Path, content: dict[str, Any]) -> None:
    write_atomically(path, json.dumps(content, indent=4, sort_keys=True))


class StoredResults(Results):  # type: ignore[misc]
    """One commit's results. Each is stored as it ends, so a kill loses only the one running."""

    load = Results.load  # `load_data` would otherwise build one of these with asv's arguments

    def __init__(
        self,
        folder: Path,
        draft: Path,
        machine: dict[str, str],
        commit: str,
        date: int,
        python: str,
        variables: dict[str, str],
    ) -> None:
        # asv's own name for this environment would hold the interpreter's path.
        name = get_env_name("existing", python, {}, {("build", n): v for n, v in variables.items()})
        super().__init__(machine | {"python": python}, {}, commit, date, python, name, variables)
        self.path: Path = folder / self._filename
        self._draft, self._machine = draft, machine
        try:
            self.load_data(str(folder))
            if self.path.is_file():
                self._name_earlier_processors(Results.load(str(self.path)).params.get("cpu"))
        except (util.UserError, ValueError, TypeError, AttributeError, IndexError) as error:
            raise util.UserError(f"{self.path} is damaged ({error}); move it away") from None

    def _name_earlier_processors(self, stored: str | None) -> None:
        """A file describes one machine, but a rented GPU keeps its name while its host changes."""
        present = self.params["cpu"]
        earlier = stored.split(_SEPARATOR) if stored else []
        # A file may have the name without the family and model that `machine.cpu_model` adds.
        if others := [each for each in earlier if each not in (present, present.split(",")[0])]:
            self.params["cpu"] = _SEPARATOR.join(sorted([*others, present]))
            log.warning(
                f"{self.path} has results from {stored}, and this CPU is {present}. "
                "The file will name each; --machine NAME would keep them apart."
            )

    def add_result(
        self, benchmark: Any, result: Any, selected_idx: Any = None, **rest: Any
    ) -> None:
        """A skip or a failure never replaces a measurement."""
        name = benchmark["name"]
        if self.get_result_keys({name: benchmark}):
            earlier = self.get_result_value(name, benchmark["params"])
            chosen = range(len(earlier)) if selected_idx is None else selected_idx
            selected_idx = [
                n for n in chosen if util.is_na(earlier[n]) or not util.is_na(result.result[n])
            ]
        super().add_result(benchmark, result, selected_idx=selected_idx, **rest)
        self.save(str(self._draft))  # asv writes in place
        self.path.parent.mkdir(exist_ok=True)
        description = self._machine | {"version": Machine.api_version}
        _write_json(self.path.with_name("machine.json"), description)
        write_atomically(self.path, (self._draft / self._filename).read_bytes())
