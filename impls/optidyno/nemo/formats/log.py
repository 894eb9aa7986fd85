"""The tuning log, which is the tuner's checkpoint: a line of JSON for each event.

It is only ever appended to. A kill can leave part of a last line, which is dropped on resuming.
Within a version, lines may gain keys, which earlier readers pass over, but no kind of line is new.
"""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from io import FileIO
from pathlib import Path
from typing import Any, NamedTuple, NotRequired, TypedDict

import msgspec

from optidyno.core import files
from optidyno.core.errors import InvalidInput
from optidyno.nemo.history import FAILED, OK, STATUSES, Measurement
from optidyno.nemo.spaces.parameters import is_number
from optidyno.nemo.types import Config

FORMAT, VERSION = "optidyno-tuning-log", 1
MOST_BYTES = 2**28
ANY_SUBJECT = "*"
"""An `Optimizer`'s, since it cannot know what its caller measures. It is written as none."""
_OPENING = f'{{"format": "{FORMAT}"'.encode()
_DEATHS_TO_BLAME = 2


class UnusableLog(InvalidInput):
    """The file is damaged, read-only or of another objective."""


class BusyLog(UnusableLog):
    """Another run has the file, or has written to it."""


class Header(TypedDict):
    """The first line, after its format and version."""

    parameters: list[str]
    subject: NotRequired[str | None]
    """What tells this objective from others."""
    seed: int
    key: NotRequired[str]
    """An `Online`'s."""


class _Line(msgspec.Struct):
    """Any later line. It has one of the first four fields."""

    begun: Config | None = None
    interrupted: Config | None = None
    chosen: Config | None = None
    config: Config | None = None
    prefer: Any = None
    status: str = ""
    metrics: dict[str, Any] | None = None
    detail: str = ""
    asked: bool = False
    unasked: bool = False
    ahead: bool = False
    doubt: int = 0
    confirms: list[int] = []
    broken: bool = False


class Event(NamedTuple):
    """A measurement of a configuration, or with None, an `Optimizer`'s handing it out."""

    config: Config
    measurement: Measurement | None = None
    is_unasked: bool = False


@dataclass
class Contents:
    """What a log holds."""

    header: Header
    events: list[Event] = field(default_factory=list)
    choice: Config | None = None
    """What an `Online` or `autotune` last settled on."""
    settled_for: Any = None
    """The `prefer` of that choice, if nothing has been measured since."""
    ahead: list[Config] = field(default_factory=list)
    """Handed to `tune`'s workers, and never measured."""
    suspects: list[Config] = field(default_factory=list)
    """Being measured at a death of the tuner, or with its workers at two."""
    in_doubt: list[Config] = field(default_factory=list)
    """Those whose failures are not among the events, since nothing was seen to work after them."""
    last_doubt: int = 0
    is_broken: bool = False
    """Whether the objective stopped working, with no success since."""

    @property
    def measured(self) -> list[tuple[Config, Measurement]]:
        """In the order that they were made."""
        return [(each.config, each.measurement) for each in self.events if each.measurement]


def parse(text: str) -> Contents:
    """Reads a whole log. Only its last line may be cut short."""
    first, *lines = text.lstrip().split("\n")
    reader = _Reader(Contents(header_of(first)))
    for number, written in enumerate(lines, 2):
        record = _record(written)
        if not written.strip() or (record is None and number > len(lines)):
            continue
        try:
            line = msgspec.convert(record, _Line)
        except msgspec.ValidationError:
            line = _Line()
        if not reader.take(line):
            raise InvalidInput(f"line {number} is damaged")
    return reader.finish()


class _Reader:
    """What the lines so far have left open."""

    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._begun, self._ahead = Counter[str](), Counter[str]()
        self._doubts: dict[int, int] = {}
        """The place among the events of each failure that is in doubt, by its number."""

    def take(self, line: _Line) -> bool:
        """False if it is no kind of line."""
        contents = self._contents
        key = json.dumps(line.chosen or line.begun or line.interrupted or line.config)
        if line.chosen and line.asked:
            contents.events.append(Event(line.chosen))
            if line.ahead:
                self._ahead[key] += 1
        elif line.chosen:
            contents.choice, contents.settled_for = line.chosen, line.prefer
        elif line.begun:
            self._begun[key] += 1
        elif line.interrupted:
            (self._ahead if line.ahead else self._begun)[key] -= 1
            contents.is_broken = contents.is_broken or line.broken
        elif line.config and line.metrics is not None and line.status in STATUSES:
            metrics = {name: float(n) for name, n in line.metrics.items() if is_number(n)}
            if line.doubt:
                self._doubts[line.doubt] = len(contents.events)
                contents.last_doubt = max(contents.last_doubt, line.doubt)
            measurement = Measurement(metrics, line.status, line.detail)
            contents.events.append(Event(line.config, measurement, line.unasked))
            contents.settled_for = None
            contents.is_broken = contents.is_broken and line.status != OK
            del self._begun[key], self._ahead[key]
        else:
            return False
        for each in line.confirms:
            self._doubts.pop(each, None)
        return True

    def finish(self) -> Contents:
        contents, dropped = self._contents, set(self._doubts.values())
        contents.in_doubt = [contents.events[each].config for each in dropped]
        contents.events = [each for n, each in enumerate(contents.events) if n not in dropped]
        # Or a configuration that crashes the whole process would do so at every resumption.
        death = Measurement.of_failure(FAILED, "the tuner died twice while measuring it")
        deadly = (key for key, count in self._begun.items() if count >= _DEATHS_TO_BLAME)
        contents.events += [Event(json.loads(key), death) for key in deadly]
        contents.ahead = list(map(json.loads, self._ahead))
        present = (key for key, count in self._ahead.items() if count >= _DEATHS_TO_BLAME)
        contents.suspects = list(map(json.loads, [*+self._begun, *present]))
        return contents


def _record(line: str | bytes) -> Any:
    """Not msgspec's decoder, which refuses the lone surrogates that an error's text may hold."""
    with suppress(ValueError, RecursionError):
        return json.loads(line)
    return None


def header_of(line: str) -> Header:
    """From a log's first line."""
    record = _record(line)
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InvalidInput("it is not a tuning log")
    if record.get("version") != VERSION:
        raise InvalidInput(
            f"it is a log of version {record.get('version')!r}, and this release reads {VERSION}; "
            "upgrade optidyno"
        )
    try:
        return msgspec.convert(record, Header)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"its first line is damaged: {error}") from None


def _lock(file: FileIO) -> bool:
    """Until it is closed. False if another has it."""
    if sys.platform == "win32":  # where none can read a locked byte, and filelock takes the first
        import msvcrt

        file.seek(4 * MOST_BYTES)
        with suppress(PermissionError):
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            return True
        return False
    from filelock import lock_descriptor  # it is slow to import

    return lock_descriptor(file.fileno(), blocking=False)


class Log:
    """A log that one run writes to. It is locked from when it is opened until `close`.

    Args:
        header: For a new log. An old one must be of the same parameters and subject.
        saving: Deals with a failure to write. What was not written is tried again at each write.
    """

    def __init__(
        self, path: Path, header: Header, saving: Callable[[], AbstractContextManager[None]]
    ) -> None:
        try:
            files.check_writable(path)
        except InvalidInput as error:
            raise UnusableLog(str(error)) from None
        if path.exists() and not path.is_file():
            raise UnusableLog(f"cannot keep a log in {path}: it is not a regular file")
        self.path, self._absolute, self._saving = path, path.absolute(), saving
        self.contents = Contents(header)
        self._file: FileIO | None = None
        self._ahead: list[Config] = []
        self._saved = path.stat().st_size if path.exists() else 0
        """The bytes that are safely on disk."""
        self._unsaved, self._written = bytearray(), 0
        """Those that follow them, and how many of these the file has been given."""
        if self._saved:
            try:
                self._resume(self._open())
            except BusyLog:
                raise
            except (InvalidInput, OSError) as error:
                self.close()
                raise UnusableLog(f"cannot resume from {path}: {error}") from None
        if not self._saved:
            known = {key: value for key, value in header.items() if value != ANY_SUBJECT}
            self._write({"format": FORMAT, "version": VERSION, **known})

    def _open(self) -> FileIO:
        if self._file is None:
            file = self._absolute.open("a+b", buffering=0)
            if not _lock(file):
                trouble = "is in use by another run"
            elif file.seek(0, os.SEEK_END) != self._saved + self._written:
                trouble = "has been changed by something else; make a new Optimizer to resume it"
            else:
                self._file = file
                return file
            file.close()
            raise BusyLog(f"the log {self.path} {trouble}")
        return self._file

    def _resume(self, file: FileIO) -> None:
        if self._saved > MOST_BYTES:
            raise InvalidInput(f"it is larger than the limit of {MOST_BYTES // 2**20} MiB")
        file.seek(0)
        data = re.sub(rb"\r(?!\n)", b"\n", file.readall())
        if data[: len(_OPENING)] == _OPENING[: len(data)] and b"\n" not in data:  # a torn header
            self._saved = file.truncate(0)
            return
        ours = self.contents.header
        self.contents = parse(data.decode("utf-8-sig", errors="replace"))
        theirs = self.contents.header
        if set(theirs["parameters"]) != set(ours["parameters"]):
            names = ", ".join(theirs["parameters"])
            raise InvalidInput(f"its parameters are {names}; give a new log for this space")
        if len({each.get("subject", ANY_SUBJECT) for each in (theirs, ours)} - {ANY_SUBJECT}) > 1:
            raise InvalidInput("it is of another command, kernel or table; give a new log")
        last = data.rpartition(b"\n")[2]
        if _record(last) is not None:
            self._unsaved += b"\n"
        elif last:
            self._saved = file.truncate(len(data) - len(last))

    def _write(self, record: dict[str, Any], is_durable: bool = True) -> None:
        self._unsaved += json.dumps(record).encode() + b"\n"
        self._flush(is_durable)

    def _flush(self, is_durable: bool = True) -> None:
        with self._saving():
            file = self._open()
            try:
                while self._written < len(self._unsaved):
                    self._written += file.write(memoryview(self._unsaved)[self._written :])
                if is_durable:
                    os.fsync(file.fileno())
                    self._saved += self._written
                    self._unsaved, self._written = bytearray(), 0
            except OSError:
                file.truncate(self._saved)  # a `begun` with no end would read as a crash
                self._written = 0
                raise

    @contextmanager
    def measuring(self, config: Config) -> Iterator[None]:
        """The configuration is to blame if the process dies in the block, but not if it raises."""
        self._write({"begun": config}, is_durable=False)
        try:
            yield
        except BaseException:
            self._write({"interrupted": config})
            raise

    def hand_out(self, config: Config) -> None:
        """To one of several workers, so it is not to blame if the process dies."""
        self._ahead.append(config)
        self._write({"chosen": config, "asked": True, "ahead": True}, is_durable=False)

    def add(self, config: Config, measurement: Measurement, **keys: Any) -> None:
        self._ahead = [each for each in self._ahead if each != config]
        record = {"config": config, "status": measurement.status, "metrics": measurement.metrics}
        more = {"detail": measurement.detail, **keys}
        self._write(record | {name: value for name, value in more.items() if value})

    def end_check(self, config: Config, **keys: Any) -> None:
        """Ends `measuring` one that was known to work. That measurement is not kept."""
        self._write({"interrupted": config, **keys})

    def suspect(self, config: Config) -> None:
        """As if the tuner had died while measuring it, so that next time it is measured alone."""
        self._write({"begun": config})

    def choose(self, config: Config, **purpose: Any) -> None:
        """An `Optimizer` has `asked` for it, or it has been settled on under `prefer`."""
        self._write({"chosen": config, **purpose})

    @contextmanager
    def reopened(self) -> Iterator[None]:
        """Locks a closed log for the block. Refuses if anything else has written to it since."""
        with self._saving():
            self._open()
        try:
            yield
        finally:
            self.close()

    def close(self) -> None:
        """Makes a last try at what is unsaved, and lets go of the file."""
        if self._file is not None:
            while self._ahead:
                self._write({"interrupted": self._ahead.pop(), "ahead": True}, is_durable=False)
            if self._unsaved:
                self._flush()
            file, self._file = self._file, None
            with self._saving():
                file.close()
