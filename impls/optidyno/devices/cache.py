"""Compiled code on disk. A file that is missing or damaged is only a miss, and gets rebuilt."""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from optidyno.core import files

MOST_BYTES = 2**29
_CHECKSUM_BYTES = 32
_SWEEP_PERIOD = 32  # one new file in so many, on average, is followed by a look at the total size


def folder() -> Path:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    return (Path(chosen) / "optidyno" if chosen else files.cache_folder()) / "compiled"


def key_of(*parts: object) -> str:
    digest = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else repr(part).encode()
        digest.update(len(data).to_bytes(8, "little") + data)
    return digest.hexdigest()


def sealed(content: bytes) -> bytes:
    return hashlib.sha256(content).digest() + content


def unsealed(data: bytes) -> bytes | None:
    """None if it is damaged. Machine code must be checked, since loading bad code can crash."""
    content = data[_CHECKSUM_BYTES:]
    return content if sealed(content) == data else None


def load(key: str) -> bytes | None:
    try:
        path = folder() / key
        content = unsealed(path.read_bytes())
    except (OSError, RuntimeError):  # the latter if there is no home folder
        return None
    with suppress(OSError):
        os.utime(path)  # marks it as recently used
    return content


def save(key: str, content: bytes) -> None:
    """A cache that cannot be written only costs time."""
    with suppress(OSError, RuntimeError):
        folder().mkdir(parents=True, exist_ok=True, mode=0o700)
        files.write_atomically(folder() / key, sealed(content))
        if int(key, 16) % _SWEEP_PERIOD == 0:
            evict()


def fetch(key: str, make: Callable[[], bytes]) -> bytes:
    if (content := load(key)) is None:
        save(key, content := make())
    return content


def _entries() -> Iterator[Path]:
    return folder().glob("[0-9a-f]*")


def evict() -> None:
    """Removes the least recently used files, until the rest fit."""
    stats, total = {path: path.stat() for path in _entries()}, 0
    for path in sorted(stats, key=lambda each: -stats[each].st_mtime):
        if (total := total + stats[path].st_size) > MOST_BYTES:
            path.unlink(missing_ok=True)


def survey() -> tuple[int, int]:
    """How many files there are, and how many of them are damaged."""
    states = [unsealed(path.read_bytes()) is None for path in _entries()]
    return len(states), sum(states)
