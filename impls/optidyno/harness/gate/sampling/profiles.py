"""Profiles a case on BASE and HEAD in turn, and finds the functions whose cost grew."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from optidyno.harness.gate.report import Cause
from optidyno.harness.gate.sampling.paired import PairedSampler, noting_failure
from optidyno.harness.gate.sampling.processes import Server
from optidyno.harness.gate.sampling.samples import BASE, HEAD, Samples

_SECONDS, _MOST_ROUNDS = 1.5, 40
_MOST_CAUSES, _LEAST_SHARE = 5, 0.05
_AGREEING_ROUNDS = 0.75  # growth that shows in fewer is noise
_ABSENT = {"seconds": 0.0, "calls": 0.0, "callers": {}}

Profile = dict[tuple[str, str], dict[str, Any]]
"""By file and name, which stay the same where lines move."""


@dataclass
class ProfilingSampler(PairedSampler):
    """Takes `rounds` in place of samples."""

    rounds: list[dict[int, Profile]] = field(default_factory=list)

    def take_turns(
        self, workers: dict[int, Server], plans: list[Any], samples: Samples, until: float
    ) -> None:
        number = min(plan.get("sizes", {}).get("number", 1) for plan in plans)
        order, until = self._order(), time.monotonic() + _SECONDS
        needs_warming = not self.calibrates()
        while len(self.rounds) < _MOST_ROUNDS and (not self.rounds or time.monotonic() < until):
            profiles = {}
            for index in order:
                revision = self.revisions[index]
                roots = [revision.build.site, revision.placed.folder]
                asked = {"number": number, "roots": list(map(str, roots))}
                with noting_failure(samples, index):
                    functions = workers[index].ask("profiling.profile", **asked)["functions"]
                    profiles[index] = {(n["file"], n["function"]): n for n in functions}
            if samples.failures:
                return
            if not needs_warming:
                self.rounds.append(profiles)
            order, needs_warming = order[::-1], False


def causes(rounds: list[dict[int, Profile]]) -> list[Cause]:
    """The functions that grew most, first."""
    seen = defaultdict(list)
    for key in {key for each in rounds for key in each[HEAD]}:
        seen[key] = [[each[side].get(key, _ABSENT) for side in (BASE, HEAD)] for each in rounds]
    growth = {}
    for key, pairs in seen.items():
        changes = [head["seconds"] - base["seconds"] for base, head in pairs]
        if sum(each > 0 for each in changes) >= _AGREEING_ROUNDS * len(changes):
            growth[key] = median(changes)
    total = sum(growth.values())
    most = sorted(growth, key=growth.__getitem__, reverse=True)[:_MOST_CAUSES]
    return [_cause(seen[n], growth[n] / total) for n in most if growth[n] >= _LEAST_SHARE * total]


def _cause(pairs: list[list[dict[str, Any]]], share: float) -> Cause:
    def usual(name: str) -> tuple[float, float]:
        base, head = (median(pair[side][name] for pair in pairs) for side in (BASE, HEAD))
        return base, head

    base, head = next(pair for pair in reversed(pairs) if pair[HEAD] is not _ABSENT)
    added = Counter(head["callers"]) - Counter(base["callers"])
    caller = max(added, key=added.__getitem__, default=None)
    place = head["function"], head["file"], head["line"]
    return Cause(*place, share, usual("seconds"), usual("calls"), caller)
