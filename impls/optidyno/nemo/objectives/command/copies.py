"""Private copies of a command's folder, so that each build writes its own files."""

import os
import shutil
import stat
import tempfile
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from optidyno.nemo.objectives.command.processes import Site
from optidyno.nemo.objectives.command.writes import Listing, is_linked, listing, version_of

MOST_FILES, MOST_BYTES = 5000, 2**28
_MOST_UNNAMED_FILES, _MOST_UNNAMED_BYTES = 64, 2**22
_LARGEST_COPIED = 2**24
_MOST_LEVELS, _MOST_NEIGHBOURS = 4, 256
_REMOVERS = 8


class Copies:
    """They are all of the folder as it was at first. Raises `OSError` if it cannot be copied.

    What is too large is a link to the original, as is each neighbour, so that `../include` is
    found. What the commands have `named` is copied first, and little else.
    """

    def __init__(self, folder: Path, named: Collection[str]) -> None:
        entries, too_large = _to_copy(folder, named)
        self.bytes, self.files = _bytes_in(entries), len(entries) + len(too_large)
        self.linked = [n for n in too_large if n == folder or (n.name in named and _is_open(n))]
        """The folders that are too large, though builds may well write in them."""
        self._folder, self._top = folder, (folder, *folder.parents[:_MOST_LEVELS])[-1]
        self._inner = folder.relative_to(self._top)
        self._temporary = tempfile.TemporaryDirectory("", "optidyno-", ignore_cleanup_errors=True)
        self.root = Path(self._temporary.name).resolve()
        self._first = self.root / "first"
        self.link_targets: list[Path] = []
        """Where the folder's own links lead out of it."""
        try:
            self._twin(folder).parent.mkdir(parents=True, exist_ok=True)
            self._copy(entries)
            for each in too_large:
                self._twin(each).symlink_to(each)
            self._link_neighbours()
        except BaseException:
            self.close()
            raise
        self._entries = {
            str(path.relative_to(self._first)): found
            for path, found in listing(self._first).items()
        }

    def _twin(self, path: Path) -> Path:
        return self._first / path.relative_to(self._top)

    def _copy(self, entries: Listing) -> None:
        for path, found in entries.items():
            twin = self._twin(path)
            if stat.S_ISLNK(found.st_mode):
                if (target := Path(os.path.realpath(path))).is_relative_to(self._folder):
                    twin.symlink_to(os.path.relpath(target, path.parent))
                else:
                    twin.symlink_to(target)
                    self.link_targets.append(target)
            elif stat.S_ISDIR(found.st_mode) and (path == self._folder or not is_linked(path)):
                twin.mkdir()
            elif _is_copied(found) and os.access(path, os.R_OK):
                with suppress(FileNotFoundError):  # another program's temporary file
                    shutil.copy2(path, twin)
            else:
                twin.symlink_to(path)

    def _link_neighbours(self) -> None:
        for inner in (self._folder, *self._folder.parents)[: len(self._inner.parts)]:
            with suppress(PermissionError):
                if len(neighbours := list(inner.parent.iterdir())) <= _MOST_NEIGHBOURS:
                    for each in set(neighbours) - {inner}:
                        self._twin(each).symlink_to(each)

    def make(self, number: int) -> Site:
        """A new copy, with a folder of its own for temporary files."""
        top, temporary = self.root / str(number) / "files", self.root / str(number) / "tmp"
        temporary.mkdir(parents=True)
        top.mkdir()
        for name, found in self._entries.items():
            source, twin = f"{self._first}/{name}", f"{top}/{name}"
            if stat.S_ISDIR(found.st_mode):
                os.mkdir(twin)
            elif stat.S_ISLNK(found.st_mode):  # much quicker than making it anew
                os.link(source, twin, follow_symlinks=False)
            else:
                shutil.copy2(source, twin)
        own = {"PWD": str(top / self._inner), "TMPDIR": str(temporary)}
        return Site(top / self._inner, os.environ | own)

    def products(self, number: int) -> Listing:
        """The files that have been written in a copy."""
        top = self.root / str(number) / "files"

        def is_new(path: Path, found: os.stat_result) -> bool:
            first = self._entries.get(str(path).removeprefix(f"{top}/"))
            return not first or version_of(first)[:2] != version_of(found)[:2]

        entries = listing(top.parent).items()
        return {
            n: found for n, found in entries if stat.S_ISREG(found.st_mode) and is_new(n, found)
        }

    def originals(self, number: int, products: Listing) -> list[Path]:
        """Where they would be, had the build run in the folder itself."""
        copy = self.root / str(number) / "files" / self._inner
        return [self._folder / n.relative_to(copy) for n in products if n.is_relative_to(copy)]

    def remove(self, number: int) -> None:
        shutil.rmtree(self.root / str(number), ignore_errors=True)

    def close(self) -> None:
        with suppress(OSError), ThreadPoolExecutor(_REMOVERS) as threads:  # each waits for the disk
            for each in self.root.iterdir():
                threads.submit(shutil.rmtree, each, ignore_errors=True)
        self._temporary.cleanup()


def _to_copy(folder: Path, named: Collection[str]) -> tuple[Listing, list[Path]]:
    """And the entries of the folder for which there is no room."""
    nearest = listing(folder, MOST_FILES + 1, is_deep=False)
    if len(nearest) > MOST_FILES:
        return {}, [folder]
    chosen, too_large = {folder: folder.stat()}, []
    folders = set(filter(_is_open, nearest))
    files_left, bytes_left = MOST_FILES, MOST_BYTES
    for path in sorted(nearest, key=lambda n: (n.name not in named, n in folders, n.name)):
        if path.name not in named:  # copying it for each build would eat up the gain
            files_left = min(files_left, _MOST_UNNAMED_FILES)
            bytes_left = min(bytes_left, _MOST_UNNAMED_BYTES)
        entries = {path: nearest[path]} | (listing(path, files_left) if path in folders else {})
        size = _bytes_in(entries)
        if stat.S_ISLNK(nearest[path].st_mode):  # where it leads must be watched
            chosen |= entries
        elif len(entries) <= files_left and size <= bytes_left:
            chosen |= entries
            files_left, bytes_left = files_left - len(entries), bytes_left - size
        else:
            too_large.append(path)
    return chosen, too_large


def _is_open(path: Path) -> bool:
    """Whether it is a folder that builds may write in."""
    return path.is_dir() and not (path.is_symlink() or is_linked(path))


def _bytes_in(entries: Listing) -> int:
    return sum(each.st_size for each in entries.values() if _is_copied(each))


def _is_copied(found: os.stat_result) -> bool:
    return stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST_COPIED
