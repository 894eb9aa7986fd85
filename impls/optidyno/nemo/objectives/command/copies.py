"""Private copies of a command's folder, so that each build writes its own files."""

import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

from optidyno.nemo.objectives.command.processes import Site
from optidyno.nemo.objectives.command.writes import Listing, is_linked, listing, version_of

MOST_FILES, MOST_BYTES = 5000, 2**28
_LARGEST_COPIED = 2**24
_MOST_LEVELS, _MOST_NEIGHBOURS = 4, 256


class Copies:
    """They are all of the folder as it was at first. Raises `OSError` if it cannot be copied.

    A large file is a link to the original, as is each neighbour, so that `../include` is found.
    """

    def __init__(self, folder: Path) -> None:
        entries = listing(folder, MOST_FILES + 1)
        self.bytes = sum(each.st_size for each in entries.values() if _is_copied(each))
        self.files = len(entries)
        if self.files > MOST_FILES or self.bytes > MOST_BYTES:
            raise OSError(f"it has over {MOST_FILES:,} files or {MOST_BYTES // 2**20} MiB")
        self._folder, self._top = folder, (folder, *folder.parents[:_MOST_LEVELS])[-1]
        self._inner = folder.relative_to(self._top)
        self._temporary = tempfile.TemporaryDirectory("", "optidyno-", ignore_cleanup_errors=True)
        self.root = Path(self._temporary.name).resolve()
        self._first = self.root / "first"
        self.link_targets: list[Path] = []
        """Where the folder's own links lead out of it."""
        try:
            self._copy(entries)
            self._link_neighbours()
        except BaseException:
            self.close()
            raise
        self._versions = {
            path.relative_to(self._first): (found.st_size, found.st_mtime_ns)
            for path, found in listing(self._first).items()
        }

    def _twin(self, path: Path) -> Path:
        return self._first / path.relative_to(self._top)

    def _copy(self, entries: Listing) -> None:
        self._twin(self._folder).mkdir(parents=True)
        for path, found in entries.items():
            twin = self._twin(path)
            if stat.S_ISLNK(found.st_mode):
                if (target := Path(os.path.realpath(path))).is_relative_to(self._folder):
                    twin.symlink_to(os.path.relpath(target, path.parent))
                else:
                    twin.symlink_to(target)
                    self.link_targets.append(target)
            elif stat.S_ISDIR(found.st_mode) and not is_linked(path):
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
        shutil.copytree(self._first, top, symlinks=True)
        temporary.mkdir()
        own = {"PWD": str(top / self._inner), "TMPDIR": str(temporary)}
        return Site(top / self._inner, os.environ | own)

    def products(self, number: int) -> Listing:
        """The files that have been written in a copy."""
        top = self.root / str(number) / "files"

        def is_new(path: Path, found: os.stat_result) -> bool:
            first = path.is_relative_to(top) and self._versions.get(path.relative_to(top))
            return stat.S_ISREG(found.st_mode) and first != version_of(found)[:2]

        return {path: found for path, found in listing(top.parent).items() if is_new(path, found)}

    def remove(self, number: int) -> None:
        shutil.rmtree(self.root / str(number), ignore_errors=True)

    def close(self) -> None:
        self._temporary.cleanup()


def _is_copied(found: os.stat_result) -> bool:
    return stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST_COPIED
