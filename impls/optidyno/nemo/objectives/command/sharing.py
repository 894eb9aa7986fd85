"""Notices files that builds share in spite of their private folders.

It watches the original folder, and each place that a command or one of its scripts names. A file
that builds write there is harmless if nothing reads it, as with a log, or if each has its own.
"""

import os
import re
import stat
import tempfile
import time
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from optidyno.nemo.objectives.command.writes import (
    Listing,
    listing,
    mark_unread,
    status,
    version_of,
    was_read,
)

Values = tuple[str, ...]
"""Of the parameters that tell one build from another, as text."""

_START = r"(?:~|\$\{?HOME\}?|(?:\./)?\.\.)?/"
_PATH = re.compile(rf"(?:(?<![\w.)}}/])|(?<=\s-\w))({_START}[\w.+@=/-]+)")
_QUOTED = re.compile(rf"""["']({_START}[^"'\n]+)["']""")
_WORD = re.compile(r"[\w.+@/-]+")
_NAME = re.compile(r"\w+")
_NOT_OUTPUTS = "PATH", "PWD", "TMPDIR", "_"
_READ_BY_TOOLS = "Makefile", "makefile", "GNUmakefile", "CMakeLists.txt", "build.ninja"
_NOT_FILES = "/dev", "/proc", "/sys"
_LARGEST_SCRIPT, _MOST_SCRIPTS, _MOST_IN_A_PLACE = 2**17, 64, 2000
_CLOCKS_APART = 600


class Sharing:
    """Call `expect` before each build, and `after_builds` before the runs that follow builds."""

    def __init__(self, folder: Path, link_targets: Iterable[Path], private: Path) -> None:
        self._folder, self._private = folder, private
        self._crowded = {Path(tempfile.gettempdir()).resolve(), Path("/tmp"), Path.home()}
        """Others write in these all the time, so only the names that are mentioned count."""
        self._places: set[tuple[Path, bool]] = set()
        self._paths, self._scripts, self._words = set[Path](), set[Path](), set[str]()
        self._seen: Listing = {}
        self._written: Listing = {}
        self._read, self._intermediates = set[Path](), Counter[Path]()
        self._sizes, self._began = set[Path](), time.time()
        self.written_bytes = 0
        """By builds, in the places that are watched."""
        self._watch_folder(folder, is_deep=True)
        for each in link_targets:
            self._watch(each)

    def expect(
        self, build: Sequence[Sequence[str]], others: Sequence[Sequence[str]], size: str | None
    ) -> None:
        """Watches the places that those steps name, for writes from now on."""
        mentions = Counter(path for step in build for word in step for path in self._named(word))
        self._intermediates.update(path for path, count in mentions.items() if count > 1)
        texts = [*_READ_BY_TOOLS, *(word for step in (*build, *others) for word in step)]
        if size:
            texts.append(size)
            self._sizes |= {Path(os.path.normpath(whole := self._folder / size)), whole.resolve()}
        new_words = set()
        for text in texts:  # it grows, by each script and variable that is named
            for word in {*_WORD.findall(text), *_NAME.findall(text), text[:256]} - self._words:
                self._words.add(word)
                new_words.add(word)
                texts += filter(None, [self._script(self._folder / word)])
                if (value := os.environ.get(word)) and word not in _NOT_OUTPUTS:
                    texts += value.split(os.pathsep)
            for path in set(self._named(text)) - self._paths:
                texts += filter(None, [self._script(path)])
                self._watch(path)
        self._look_at(self._in_crowded(new_words))

    def _in_crowded(self, words: set[str]) -> list[Path]:
        paths = []
        for folder in self._crowded if words else ():
            with suppress(OSError):
                paths += [folder / each for each in words.intersection(os.listdir(folder))]
        return paths

    def _named(self, text: str) -> list[Path]:
        """The paths in an argument or a script that may lead out of a private folder."""
        found = _PATH.findall(" " + text)
        found += [each for each in _QUOTED.findall(text) if each not in found]
        whole = re.sub(r"^(-\w|[\w-]+=)(?=[/~.])", "", text)
        if re.match(_START, whole) and "\n" not in whole and whole not in found:
            found.append(whole)
        expanded = (os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", each)) for each in found)
        paths = (Path(os.path.normpath(self._folder / each)) for each in expanded)
        return [each for each in paths if not any(map(each.is_relative_to, _NOT_FILES))]

    def _script(self, path: Path) -> str | None:
        """Its text, if it is a small text file that has not been read before."""
        with suppress(OSError, ValueError):
            is_new = path not in self._scripts and len(self._scripts) < _MOST_SCRIPTS
            if is_new and path.is_file() and (found := path.stat()).st_size <= _LARGEST_SCRIPT:
                self._scripts.add(path)
                if path not in self._written and self._is_as_seen(path, found):
                    return None if "\0" in (text := path.read_text()) else text
        return None

    def _is_as_seen(self, path: Path, found: os.stat_result) -> bool:
        """Reading what a build has written would look like sharing it."""
        if path in self._seen:
            return stat.S_ISLNK(self._seen[path].st_mode) or _is_same(self._seen[path], found)
        return True

    def _look_at(self, paths: Iterable[Path]) -> None:
        for path in set(paths) - self._paths:
            self._paths.add(path)
            if not self._is_listed(path) and (found := status(path)):
                self._seen.setdefault(path, found)

    def _is_listed(self, path: Path) -> bool:
        return (path.parent, False) in self._places or (path.parent, True) in self._places

    def _watch(self, path: Path) -> None:
        """With what is beside it, since a script may add to a name or write next to itself."""
        for each in {path, Path(os.path.realpath(path))}:
            self._watch_folder(each.parent, is_deep=each in self._scripts)
            if not os.path.isfile(each):
                self._watch_folder(each, is_deep=True)
            self._look_at([each])

    def _watch_folder(self, folder: Path, is_deep: bool) -> None:
        is_crowded = folder != self._folder and (folder in self._crowded or not folder.name)
        if not is_crowded and (folder, is_deep) not in self._places:
            is_known = self._is_listed(folder / "any")
            self._places.add((folder, is_deep))
            for path, found in self._listing(folder, is_deep).items():
                if not (is_known and path.parent == folder):  # or a build's file would seem old
                    self._seen.setdefault(path, found)

    def _listing(self, folder: Path, is_deep: bool) -> Listing:
        return listing(folder, _MOST_IN_A_PLACE * (4 if folder == self._folder else 1), is_deep)

    def _now(self) -> Listing:
        paths = (*self._paths, *self._in_crowded(self._words))
        now = {path: found for path in paths if (found := status(path))}
        for place in self._places:
            now |= self._listing(*place)
        return now

    def pass_over_runs(self) -> None:
        """What has been written since `after_builds` was not written by a build."""
        self._seen = self._now()

    def after_builds(self) -> None:
        """Notes what they wrote."""
        import psutil

        before, self._seen = self._seen, self._now()
        own = {Path(each.path) for each in psutil.Process().open_files()}  # such as the log
        for path, found in self._seen.items():
            is_other = path in own or path.is_relative_to(self._private)
            if stat.S_ISDIR(found.st_mode) or is_other or _is_same(before.get(path), found):
                continue
            if found.st_ctime < self._began - _CLOCKS_APART:  # it was past a listing's limit
                continue
            is_used = (
                stat.S_ISLNK(found.st_mode) or path in self._sizes or path in self._intermediates
            )
            is_used = is_used or found.st_atime_ns > found.st_mtime_ns
            if is_used or (found.st_size and not mark_unread(path)):
                self._read.add(path)
            earlier = before[path].st_size if path in before else 0
            self.written_bytes += found.st_size - earlier * (found.st_size > earlier)
            self._seen[path] = self._written[path] = status(path) or found

    def used(self) -> set[Path]:
        """What builds wrote, and a build or a run may have used."""
        self._read |= {n for n, found in self._written.items() if found.st_size and was_read(n)}
        return self._read

    def shared(self, used: Collection[Path], builds: Collection[Values]) -> Path | None:
        """A file that is used, and is not named for one of the builds that have worked."""
        names = [{_without(each, n): n for n in map(str, self._written)} for each in builds]
        own = set()
        for pattern in set.intersection(*map(set, names)) - {None} if used and names else ():
            if len(paths := {each[pattern] for each in names}) == len(builds):
                own |= paths
        every_time = (
            path for path, count in self._intermediates.items() if count >= max(len(builds), 2)
        )
        gone = (each for each in every_time if self._is_gone(each))
        return next((each for each in (*sorted(used), *gone) if str(each) not in own), None)

    def _is_gone(self, path: Path) -> bool:
        is_prefix = any(str(each).startswith(str(path)) for each in self._written)
        return not (status(path) or is_prefix) and path.parent.is_dir()


def _is_same(before: os.stat_result | None, after: os.stat_result) -> bool:
    return before is not None and version_of(before) == version_of(after)


def _without(values: Values, name: str) -> str | None:
    """The name with those values taken out, or None if it lacks one."""
    for value in sorted(filter(None, values), key=len, reverse=True):
        if not (found := list(re.finditer(rf"(?<!\d){re.escape(value)}(?!\d)", name))):
            return None
        name = name[: found[-1].start()] + name[found[-1].end() :]
    return name
