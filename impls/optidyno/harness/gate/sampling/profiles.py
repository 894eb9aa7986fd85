"""Profiles a case on BASE and HEAD in turn, and finds the functions whose cost grew."""

import time
from collections import Counter
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from optidyno.harness.gate.report import Cause
from optidyno.harness.gate.sampling.paired import PairedSampler
from optidyno.harness.gate.sampling.processes import Server
from optidyno.harness.gate.sampling.samples import BASE, HEAD, Samples, noting_failure

_SECONDS, _MOST_SECONDS = 1.0, 5.0
_FEWEST_ROUNDS, _MOST_ROUNDS = 6, 40
_LONGER_IN_TOTAL = 40  # so that each round holds a periodic cost
_MANY_FUNCTIONS = 10
_MOST_CAUSES = 5
_LEAST_SHARE, _LEAST_OF_WHOLE = 0.05, 0.002  # of the growth, and of the profile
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
        if self.in_total and all(plan["sizes"]["lead_in"] for plan in plans):
            number *= _LONGER_IN_TOTAL
        order, began, on_cpu = self._order(), time.monotonic(), False
        for turn in range(_MOST_ROUNDS):
            replies = {}
            for index in order:
                revision = self.revisions[index]
                roots = [str(revision.build.site), str(revision.placed.folder)]
                with noting_failure(samples, index):
                    asked = {"number": number, "roots": roots, "on_cpu": on_cpu}
                    replies[index] = workers[index].ask("profiling.profile", **asked)
            if samples.failures:
                return
            if turn:  # the first warms up, and chooses the clock
                self.rounds.append({side: _by_name(each) for side, each in replies.items()})
            else:
                on_cpu = all(each["is_busy"] for each in replies.values())
            allowed = _SECONDS if len(self.rounds) >= _FEWEST_ROUNDS else _MOST_SECONDS
            if self.rounds and time.monotonic() > began + allowed:
                return
            order.reverse()


def _by_name(reply: dict[str, Any]) -> Profile:
    return {(each["file"], each["function"]): each for each in reply["functions"]}


def causes(rounds: list[dict[int, Profile]]) -> list[Cause]:
    """The functions that grew most, first."""
    seen, growth, drifts = {}, {}, list(map(_drift, rounds))
    for key in {key for each in rounds for key in each[HEAD]}:
        seen[key] = [[each[side].get(key, _ABSENT) for side in (BASE, HEAD)] for each in rounds]
        pairs = zip(seen[key], drifts, strict=True)
        changes = [head["seconds"] - drift * base["seconds"] for (base, head), drift in pairs]
        if sum(each > 0 for each in changes) >= _AGREEING_ROUNDS * len(changes):
            growth[key] = median(changes)
    total = sum(growth.values())
    whole = sum(median(head["seconds"] for _, head in pairs) for pairs in seen.values())
    least = max(_LEAST_SHARE * total, _LEAST_OF_WHOLE * whole)
    most = sorted(growth, key=growth.__getitem__, reverse=True)[:_MOST_CAUSES]
    return [_cause(seen[key], growth[key], total) for key in most if growth[key] >= least]


def _drift(profiles: dict[int, Profile]) -> float:
    """The machine's change of speed within a round, as the many unchanged functions show it."""
    pairs = ((profiles[BASE].get(key, _ABSENT), head) for key, head in profiles[HEAD].items())
    ratios = [
        head["seconds"] / base["seconds"]
        for base, head in pairs
        if base["calls"] == head["calls"] and base["seconds"] > 0
    ]
    return float(median(ratios)) if len(ratios) >= _MANY_FUNCTIONS else 1.0


def _cause(pairs: list[list[dict[str, Any]]], seconds: float, total: float) -> Cause:
    before, after = (median(pair[side]["calls"] for pair in pairs) for side in (BASE, HEAD))
    base, head = next(pair for pair in reversed(pairs) if pair[HEAD] is not _ABSENT)
    added = Counter(head["callers"]) - Counter(base["callers"])
    caller = max(added, key=added.__getitem__, default=None)
    place = head["function"], head["file"], head["line"]
    return Cause(*place, seconds / total, seconds, (before, after), caller)
