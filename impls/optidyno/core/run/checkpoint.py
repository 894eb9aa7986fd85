"""The checkpoint container: a zip archive of `run.json`, arrays and bytes. See docs/runs.md."""

import io
import json
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from optidyno.core import files
from optidyno.core.errors import BackendUnavailable, InvalidInput

Record = dict[str, Any]
"""An array is stored as NAME.npy, bytes as NAME.bin, and everything else in `run.json`."""

_MOST_JSON_BYTES = 2**28


class UnusableCheckpoint(InvalidInput):
    """The file is sound, but this run cannot use it."""


@dataclass(frozen=True)
class Format:
    """One system's kind of checkpoint."""

    name: str
    version: int
    owner: str
    """What reads it, for messages."""
    upgrade: Callable[[Record], Record] = lambda record: record
    """Gives a record of an earlier version all that today's has."""


@dataclass
class Checkpoint:
    """A checkpoint file, which need not exist yet."""

    path: Path
    format: Format
    _checksums: list[int] | None = None
    """Of the members, as this run last read or wrote them."""

    def write(self, record: Record) -> None:
        """Atomically. Raises `OSError` rather than replace what another run has saved there."""
        with suppress(FileNotFoundError, zipfile.BadZipFile), zipfile.ZipFile(self.path) as archive:
            if _checksums(archive) != self._checksums:
                raise OSError("another run has saved to it since this one read it")
        content, plain = io.BytesIO(), {"format": self.format.name, "version": self.format.version}
        with zipfile.ZipFile(content, "w") as archive:
            for name, value in record.items():
                if isinstance(value, np.ndarray):
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                        np.save(stream, value, allow_pickle=False)
                elif isinstance(value, bytes):
                    archive.writestr(f"{name}.bin", value)
                else:
                    plain[name] = value
            archive.writestr("run.json", json.dumps(plain))
        files.write_atomically(self.path, content.getvalue())
        self._checksums = _checksums(archive)

    def read(self) -> Record | None:
        """None if the file is missing or empty. `version` stays as it was written."""
        if not (self.path.exists() and self.path.stat().st_size):
            return None
        with self.reading(), zipfile.ZipFile(self.path) as archive:
            with archive.open("run.json") as stream:  # it may be compressed
                record: Record = json.loads(stream.read(_MOST_JSON_BYTES))
            if record["format"] != self.format.name:
                raise ValueError(f"it has another format, {record['format']!r:.60}")
            if record["version"] > self.format.version:
                raise self.refusal("is from a later version of optidyno; upgrade to resume it")
            for each in archive.infolist():
                name, _, kind = each.filename.rpartition(".")
                if kind in ("npy", "bin"):
                    if each.compress_type != zipfile.ZIP_STORED:
                        raise ValueError("it is compressed")  # so its size on disk bounds the work
                    data = archive.read(each)
                    record[name] = np.load(io.BytesIO(data)) if kind == "npy" else data
            self._checksums = _checksums(archive)
            is_old = record["version"] < self.format.version
            return self.format.upgrade(record) if is_old else record

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Reports any error in the block as damage to the file, except for a `refusal`."""
        try:
            yield
        except (PermissionError, BackendUnavailable, UnusableCheckpoint):
            raise
        except Exception as error:  # a damaged archive or record can fail in any number of ways
            raise self.refusal(
                f"is not a checkpoint of {self.format.owner}, or is damaged ({error}); "
                "name another file"
            ) from None

    def refusal(self, reason: str) -> InvalidInput:
        """An error that begins with the file's name."""
        return UnusableCheckpoint(f"{self.path} {reason}")

    def require_same(self, saved: Mapping[str, Any], ours: Mapping[str, Any]) -> None:
        """Refuses to resume a run that differs from this one in any of `ours`."""
        for name, value in ours.items():
            if saved.get(name) != value:
                raise self.mismatch(name)

    def mismatch(self, name: str) -> InvalidInput:
        """The error for a run that differs in that setting."""
        return self.refusal(
            f"is from a run that differs in its {name}; match it, or name another file"
        )


def _checksums(archive: zipfile.ZipFile) -> list[int]:
    return [each.CRC for each in archive.infolist()]
