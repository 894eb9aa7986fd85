"""Reads the stored results, and decides which of them are current."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from optidyno.harness.compare import store
from optidyno.harness.compare.measures import Measure
from optidyno.harness.compare.store import Comparison, Score
from optidyno.harness.report.sources import replaces

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "results"


class Run(NamedTuple):
    """One workload's scores, and the stem of the file that holds them."""

    file: str
    work: Comparison

    @property
    def name(self) -> str:
        """The workload's, with the card's model, such as H100, in place of "GPU"."""
        card = next(iter(re.findall(r"\b[A-Z]+\d\w*", self.work.machine)), "GPU")
        return self.work.name.replace("GPU", card)


@dataclass(frozen=True)
class Results:
    """The current runs, oldest first, and the parsed files by their stems."""

    runs: Sequence[Run]
    documents: dict[str, Any] = field(default_factory=dict)

    def of(self, system: str, pattern: str = "") -> list[Run]:
        """The runs of that system in whose stored names the regular expression is found."""
        runs = (each for each in self.runs if each.work.system == system)
        return [each for each in runs if re.search(pattern, each.work.name)]


def current(runs: Sequence[Run]) -> list[Run]:
    """Leave out each run whose workload ran again later, with all the same contenders.

    The gate's runs are batches that add up, so only a batch of the same number replaces one.
    """
    return [
        each
        for place, each in enumerate(runs, 1)
        if not any(replaces(later.work, each.work) for later in runs[place:])
    ]


def newest(runs: Iterable[Run]) -> list[Run]:
    """The last of these runs for each workload."""
    return list({each.work.name: each for each in runs}.values())


def best(scores: Iterable[Score], measure: Measure) -> Score | None:
    """The best by that figure, among those whose answers are mostly right."""
    having = (each for each in scores if measure.key in each.figures)
    right = (n for n in having if n.figures.get("right", n.figures.get("good", 1)) > 0.5)
    choose = max if measure.higher_is_better else min
    return choose(right, key=lambda each: each.figures[measure.key], default=None)


@cache
def load(folder: Path = RESULTS) -> Results:
    """Read the comparisons and the calibrations in a folder of results."""
    paths = sorted((*folder.glob("comparisons/*.json5"), *folder.glob("calibration/*.json5")))
    documents = {each.stem: json.loads(each.read_bytes()) for each in paths}
    benches = sorted(
        (n for n in documents if "systems" in documents[n]), key=lambda n: documents[n]["date"]
    )
    runs = [Run(name, work) for name in benches for work in store.read(documents[name])]
    return Results(current(runs), documents)
