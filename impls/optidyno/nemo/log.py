"""The tuning log: a line of JSON for each event, on disk before the next begins.

It is only ever appended to. A kill can leave part of a last line, which is dropped on resuming.
"""

import fcntl
import json
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from optidyno.core import files
from optidyno.core.errors import InvalidInput
from optidyno.nemo.history import FAILED, STATUSES, Measurement
from optidyno.nemo.spaces.parameters import is_number
from optidyno.nemo.types import Config

FORMAT, VERSION = "optidyno-tuning-log", 1
MOST_BYTES = 2**28
_OPENING = f'{{"format": "{FORMAT}"'.encode()
_DEATHS_TO_BLAME = 2


class InUse(InvalidInput):
    """Another run is writing to the log."""


@dataclass
class Contents:
    header: dict[str, Any]
    measured: list[tuple[Config, Measurement]] = field(default_factory=list)
    chosen: dict[str, Any] | None = None
    """The answer and its `prefer`, if nothing has been measured since."""


def parse(text: str) -> Contents:
    records = _records(text)
    header = next(records, (1, {}))[1]
    if header.get("format") != FORMAT:
        raise InvalidInput("it is not a tuning log")
    if header.get("version") != VERSION:
        raise InvalidInput(
            f"it is a log of version {header.get('version')!r}, and this release reads {VERSION}; "
            "upgrade optidyno"
        )
    if not isinstance(header.get("parameters"), list) or type(header.get("seed")) is not int:
        raise InvalidInput("its first line is damaged")
    contents, unfinished = Contents(header), Counter[str]()
    for number, record in records:
        if isinstance(record.get("chosen"), dict):
            contents.chosen = record
        elif isinstance(record.get("begun"), dict):
            unfinished[json.dumps(record["begun"])] += 1
        elif isinstance(record.get("interrupted"), dict):
            unfinished[json.dumps(record["interrupted"])] -= 1
        else:
            contents.measured.append(_measured(number, record))
            contents.chosen = None
            del unfinished[json.dumps(record["config"])]
    # Or a configuration that crashes the whole process would do so at every resumption.
    death = Measurement.of_failure(FAILED, "the tuner died twice while measuring it")
    contents.measured += [
        (json.loads(config), death) for config, n in unfinished.items() if n >= _DEATHS_TO_BLAME
    ]
    return contents


def _records(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if (record := _record(line)) is not None:
            yield number, record
        elif line.strip() and number < len(lines):
            raise InvalidInput(
                f"line {number} is damaged" if number > 1 else "it is not a tuning log"
            )


def _record(line: str | bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def _measured(number: int, record: dict[str, Any]) -> tuple[Config, Measurement]:
    config, metrics, status = (record.get(key) for key in ("config", "metrics", "status"))
    if not (isinstance(config, dict) and isinstance(metrics, dict) and status in STATUSES):
        raise InvalidInput(f"line {number} is damaged")
    numbers = {name: float(value) for name, value in metrics.items() if is_number(value)}
    return config, Measurement(numbers, status, str(record.get("detail", "")))


class Log:
    def __init__(self, path: Path, parameters: list[str], subject: str | None, seed: int) -> None:
        """Opens or starts one. `subject` tells this objective from others."""
        files.check_writable(path)
        if path.exists() and not path.is_file():
            raise InvalidInput(f"cannot keep a log in {path}: it is not a regular file")
        self.path, self._file = path, path.open("a+b", buffering=0)
        header = {"parameters": parameters, "subject": subject, "seed": seed}
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            self.contents = self._resume({"format": FORMAT, "version": VERSION} | header)
        except BlockingIOError:
            self.close()
            raise InUse(f"the log {path} is in use by another run") from None
        except InvalidInput as error:
            self.close()
            raise InvalidInput(f"cannot resume from {path}: {error}") from None

    def _resume(self, header: dict[str, Any]) -> Contents:
        if os.fstat(self._file.fileno()).st_size > MOST_BYTES:
            raise InvalidInput(f"it is larger than the limit of {MOST_BYTES // 2**20} MiB")
        self._file.seek(0)
        data = self._file.readall()
        is_torn_header = data[: len(_OPENING)] == _OPENING[: len(data)] and b"\n" not in data
        if is_torn_header:
            self._file.truncate(0)
            self._write(header)
            return Contents(header)
        contents = parse(data.decode("utf-8-sig", errors="replace"))
        theirs = contents.header
        if set(map(str, theirs["parameters"])) != set(header["parameters"]):
            names = ", ".join(map(str, theirs["parameters"]))
            raise InvalidInput(f"its parameters are {names}; give a new log for this space")
        if theirs.get("subject") != header["subject"]:
            raise InvalidInput("it is of another command, kernel or table; give a new log")
        last = data.rpartition(b"\n")[2]
        if _record(last) is None:
            self._file.truncate(len(data) - len(last))
        else:
            self._file.write(b"\n")
        return contents

    def _write(self, record: dict[str, Any], is_durable: bool = True) -> None:
        line = json.dumps(record).encode() + b"\n"
        while line:
            line = line[self._file.write(line) :]
        if is_durable:
            os.fsync(self._file.fileno())

    def begin(self, config: Config) -> None:
        self._write({"begun": config}, is_durable=False)

    def interrupt(self, config: Config) -> None:
        """The run is ending in good order, so the configuration is not to blame."""
        self._write({"interrupted": config})

    def add(self, config: Config, measurement: Measurement) -> None:
        record = {"config": config, "status": measurement.status, "metrics": measurement.metrics}
        self._write(record | ({"detail": measurement.detail} if measurement.detail else {}))

    def choose(self, config: Config, prefer: list[dict[str, Any]]) -> None:
        self._write({"chosen": config, "prefer": prefer})

    def close(self) -> None:
        self._file.close()
