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
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

from optidyno.nemo.objectives.command.copies import MOST_FILES, Copies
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
_TOOL = re.compile(r"[cg]?make|ninja")
_READ_BY_TOOLS = "Makefile makefile GNUmakefile CMakeLists.txt build.ninja"
_PROSE = ".md", ".rst"
_NOT_FILES = "/dev", "/proc", "/sys"
_LARGEST_SCRIPT, _MOST_SCRIPTS, _MOST_IN_A_PLACE = 2**17, 64, 2000
_MOST_IN_A_LINKED_FOLDER = 100_000
_CLOCKS_APART, _MOST_TEMPLATES = 600, 256


class Sharing:
    """Call `expect` before each build, and `after_builds` before the runs that follow builds.

    The first `expect` gives the `names` for making the copies. Call `follow` with those.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._linked = folder, list[Path]()
        self.names: set[str] = set()
        """What the commands and their scripts may mean as the parts of relative paths."""
        self._crowded = {Path(tempfile.gettempdir()).resolve(), Path("/tmp"), Path.home()}
        """Others write in these all the time, so only the names that are mentioned count."""
        self._places: dict[tuple[Path, bool], int] = {}
        """With the most entries that are looked at."""
        self._mentioned: set[Path] = set()
        self._marked: dict[Path, int] = {}
        """With the time that each was last read before."""
        self._paths, self._scripts, self._words = set[Path](), set[Path](), set[str]()
        self._seen: Listing = {}
        self._written: Listing = {}
        self._read, self._intermediates = set[Path](), Counter[Path]()
        self._sizes, self._began = set[Path](), time.time()
        self.written_bytes = 0
        """By builds, in the places that are watched."""
        self._watch_folder(folder, is_deep=True, most=MOST_FILES)

    def follow(self, copies: Copies) -> None:
        """Watches the ways out of them. Raises `OSError` if there is too much to watch."""
        self._private, self._linked = copies.root, copies.linked
        for each in copies.link_targets:
            self._watch(each)
        for each in copies.linked:
            self._places[each, True] = most = _MOST_IN_A_LINKED_FOLDER
            if len(entries := listing(each, most)) == most:
                raise OSError(f"{each} has over {most:,} files")
            self._paths.add(each)
            self._seen |= entries | {each: each.lstat()}
        if copies.linked or any(each.is_relative_to(self._folder) for each in self._mentioned):
            self.mark(self._folder / each for each in self._words if not each.startswith("/"))

    def mark(self, originals: Iterable[Path]) -> None:
        """Makes it show if those files of the folder itself are read from now on."""
        for path in set(originals) - self._marked.keys() - self._written.keys():
            if ".." not in path.parts and os.path.isfile(path):
                read_at = path.stat().st_atime_ns
                if mark_unread(path):
                    self._marked[path] = read_at
                self._seen[path] = path.lstat()

    def unmark(self) -> None:
        """Puts the access times back."""
        while self._marked:
            path, read_at = self._marked.popitem()
            with suppress(OSError):
                os.utime(path, ns=(read_at, path.stat().st_mtime_ns))

    def stale(self, originals: Iterable[Path]) -> Path | None:
        """Of files that a build has written in its copy, one that is used in the folder itself."""
        used = (n for n in originals if n in self._mentioned or (n in self._marked and was_read(n)))
        return next(used, None)

    def expect(
        self, build: Sequence[Sequence[str]], others: Sequence[Sequence[str]], size: str | None
    ) -> None:
        """Watches the places that those steps name, for writes from now on."""
        mentions = Counter(path for step in build for word in step for path in self._named(word))
        self._intermediates.update(path for path, count in mentions.items() if count > 1)
        texts = [word for step in (*build, *others) for word in step]
        if size:
            texts.append(size)
            self._sizes |= {Path(os.path.normpath(whole := self._folder / size)), whole.resolve()}
        new_words = set()
        for text in texts:  # it grows, by each script and variable that is named
            for word in {*_WORD.findall(text), *_NAME.findall(text), text[:256]} - self._words:
                self._words.add(word)
                new_words.add(word)
                texts += [_READ_BY_TOOLS] if _TOOL.fullmatch(word) else []
                texts += filter(None, [self._script(self._folder / word)])
                if (value := os.environ.get(word)) and word not in _NOT_OUTPUTS:
                    texts += value.split(os.pathsep)
            for word in _WORD.findall(_PATH.sub("", " " + text)):
                self.names.update(word.split("/"), re.sub(r"^-\w", "", word).split("/"))
            self._mentioned.update(named := self._named(text))
            for path in set(named) - self._paths:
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
            is_new = is_new and path.suffix not in _PROSE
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

    def _watch_folder(self, folder: Path, is_deep: bool, most: int = _MOST_IN_A_PLACE) -> None:
        is_crowded = folder in self._crowded - {self._folder} or not folder.name
        if not is_crowded and (folder, is_deep) not in self._places:
            is_known = self._is_listed(folder / "any")
            self._places[folder, is_deep] = most
            for path, found in listing(folder, most, is_deep).items():
                if not (is_known and path.parent == folder):  # or a build's file would seem old
                    self._seen.setdefault(path, found)

    def _now(self) -> Listing:
        paths = (*self._paths, *self._in_crowded(self._words))
        now = {path: found for path in paths if (found := status(path))}
        for (folder, is_deep), most in self._places.items():
            if is_deep or (folder, True) not in self._places:
                now |= listing(folder, most, is_deep)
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
            if _is_same(before.get(path), found) or path in own:
                continue
            if path.is_relative_to(self._private) or "__pycache__" in path.parts:
                continue
            if stat.S_ISDIR(found.st_mode):
                if any(map(path.is_relative_to, self._linked)):  # a file may have come and gone
                    self._read.add(path)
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
        own, written = set[str](), set(map(str, self._written))
        for path in sorted(used):
            if str(path) not in own:
                own |= _one_for_each(str(path), builds, written)
                if str(path) not in own:
                    return path
        every_time = (
            path for path, count in self._intermediates.items() if count >= max(len(builds), 2)
        )
        return next(filter(self._is_gone, every_time), None)

    def _is_gone(self, path: Path) -> bool:
        is_prefix = any(str(each).startswith(str(path)) for each in self._written)
        return not (status(path) or is_prefix) and path.parent.is_dir()


def _is_same(before: os.stat_result | None, after: os.stat_result) -> bool:
    return before is not None and version_of(before) == version_of(after)


def _one_for_each(name: str, builds: Collection[Values], written: set[str]) -> set[str]:
    """A file for each build, if the name holds one build's values and theirs were written too."""
    for values in builds:
        places = [
            [(*each.span(1), axis) for each in _occurrences(value, name)][::-1]
            for axis, value in enumerate(values)
            if value
        ]
        for spans in islice(product(*places), _MOST_TEMPLATES):
            names = {_with_values(name, spans, each) for each in builds}
            if len(names) == len(builds) and name in names and names <= written:
                return names
    return set()


def _occurrences(value: str, name: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"(?<!\d)(?=({re.escape(value)})(?!\d))", name)


def _with_values(name: str, spans: Iterable[tuple[int, int, int]], values: Values) -> str:
    for start, end, axis in sorted(spans, reverse=True):
        name = name[:start] + values[axis] + name[end:]
    return name
