"""The tunings of one program or kernel, by key: where each is kept, and which are alike."""

import hashlib
import heapq
import json
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any

from optidyno.core import checks, files
from optidyno.core.errors import InvalidInput
from optidyno.nemo.backends.search import Prior
from optidyno.nemo.formats import log
from optidyno.nemo.formats.tables import read
from optidyno.nemo.preferences import Ranking
from optidyno.nemo.search.priors import each_prior
from optidyno.nemo.spaces.space import Space

_MOST_PRIORS, _MOST_OPENED = 4, 16
_NUMBER = re.compile(r"(?<![\w.])(\d{1,30}(?:\.\d+)?)")
_OTHER_KIND = 8.0
"""How far apart keys are that differ in more than their numbers, in doublings of a size."""
_MOST_HEADER_BYTES = 2**20


def digest(thing: Any, length: int) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(thing).encode()).hexdigest()[:length]


def folder_of(cache: str | os.PathLike[str] | bool, name: str) -> Path | None:
    """From a user's `cache` argument. True is the folder `name` in the user's cache."""
    if isinstance(cache, bool):
        return files.cache_folder() / name if cache else None
    return checks.path("cache", cache)


def _parsed(key: str) -> tuple[list[str], list[float]]:
    """Its words, and the logs of its numbers. Only its first line counts."""
    parts = _NUMBER.split(key.partition("\n")[0])
    return parts[::2], [math.log2(1 + float(each)) for each in parts[1::2]]


class Store:
    """A log for each key, whose first line names that key. With no folder, it is only in memory.

    Args:
        family: What the keys have in common, such as the kernel and the GPU.
    """

    def __init__(self, folder: Path | None, family: Any) -> None:
        self.folder, self._prefix = folder, digest(family, 16)

    def path(self, key: str) -> Path | None:
        return self.folder and self.folder / f"{self._prefix}-{digest(key, 16)}.jsonl"

    @cached_property
    def _known(self) -> dict[str, tuple[list[str], list[float], Callable[[], Any]]]:
        """The folder is listed once, so a key that another process adds later is not seen."""
        known: dict[str, Any] = {}
        for path in sorted(self.folder.glob(f"{self._prefix}-*.jsonl")) if self.folder else ():
            with suppress(OSError, ValueError), path.open("rb") as stream:
                header = log.header_of(stream.readline(_MOST_HEADER_BYTES).decode())
                if (key := header.get("key") or header.get("subject")) and self.path(key) == path:
                    known[key] = *_parsed(key), partial(read, path)
        return known

    def add(self, key: str, measured: Callable[[], Any]) -> None:
        """`measured` gives that key's table or result so far, when another key wants it."""
        self._known[key] = *_parsed(key), measured

    def priors(self, key: str, space: Space, ranking: Ranking) -> list[Prior]:
        """From the other keys whose numbers are the nearest."""
        words, logs = _parsed(key)

        def distance(other: str) -> float:
            their_words, their_logs, _ = self._known[other]
            gaps = (abs(a - b) for a, b in zip(logs, their_logs, strict=False))
            return sum(gaps) + _OTHER_KIND * (words != their_words)

        def found() -> Iterator[Prior]:
            for other in heapq.nsmallest(
                _MOST_OPENED, sorted(self._known.keys() - {key}), distance
            ):
                with suppress(InvalidInput):  # it is empty or damaged, or of other metrics
                    for prior in islice(each_prior(self._known[other][2](), space, ranking), 1):
                        yield prior._replace(weight=(1 + distance(other)) ** -2)

        return list(islice(found(), _MOST_PRIORS))
