"""Tells from their times which files have been written, and which have been read since."""

import math
import os
import stat
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

Listing = dict[Path, os.stat_result]

_LINKED = {".git", ".hg", ".svn", "node_modules"}


class Version(NamedTuple):
    """It differs once a file has been written."""

    size: int
    modified: int
    changed: int
    inode: int


def version_of(found: os.stat_result) -> Version:
    return Version(found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino)


def status(path: Path) -> os.stat_result | None:
    """A link's own, and None if nothing is there."""
    with suppress(OSError, ValueError):
        return os.lstat(path)
    return None


def is_linked(folder: Path) -> bool:
    """Whether it is a repository's store or an installed environment, which builds only read."""
    return folder.name in _LINKED or os.path.exists(folder / "pyvenv.cfg")


def listing(folder: Path, most: float = math.inf, is_deep: bool = True) -> Listing:
    """What is in a folder, the nearest first. It follows no link."""
    found: Listing = {}
    waiting = deque([folder])
    while waiting:
        with suppress(OSError, ValueError):
            for path in waiting.popleft().iterdir():
                if len(found) >= most:
                    return found
                if entry := status(path):
                    found[path] = entry
                    if is_deep and stat.S_ISDIR(entry.st_mode) and not is_linked(path):
                        waiting.append(path)
    return found


def mark_unread(path: Path) -> bool:
    """Sets the file's access time back. False if a later read would not show in it."""
    with suppress(OSError):
        times = 0, os.stat(path).st_mtime_ns
        os.utime(path, ns=times)
        with open(path, "rb") as file:
            file.read(1)
        is_shown = was_read(path)
        os.utime(path, ns=times)
        return is_shown
    return False


def was_read(path: Path) -> bool:
    """Since `mark_unread`. One that is gone may have been."""
    return (found := status(path)) is None or found.st_atime_ns != 0
