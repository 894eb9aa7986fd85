"""Finds the commit that brought each regression, by comparing the commits between with BASE."""

from dataclasses import dataclass, field

from optidyno.core.errors import InvalidInput
from optidyno.harness import commits
from optidyno.harness.builds.builder import WORKING_TREE, BuildFailed
from optidyno.harness.gate.comparison import Comparer
from optidyno.harness.gate.report import Culprit, Verdict
from optidyno.harness.gate.sampling.restarts import Revision
from optidyno.harness.gate.selection import SelectedCase

_GOOD = (Verdict.PASS, Verdict.IMPROVED)
_MOST_UNCLEAR = 8


@dataclass
class Bisection:
    """The search between `base` and `head`. Regressions share the commits that it builds."""

    comparer: Comparer
    base: str
    head: str
    _revisions: dict[str, Revision | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._repository = self.comparer.base.builder.project.repository

    def find(self, selected: SelectedCase) -> Culprit:
        """As `git bisect` does, it follows merges and steps over commits that it cannot judge."""
        bad, unclear = self.head, []
        if bad == WORKING_TREE:
            bad = commits.resolve_one(self._repository, "HEAD")
            if commits.has_changes(self._repository):
                verdict = self._verdict(selected, bad)
                if verdict in _GOOD:
                    return self._culprit([WORKING_TREE])
                if verdict is not Verdict.REGRESSION:
                    unclear = [WORKING_TREE, bad]

        try:
            fork = commits.git(self._repository, "merge-base", self.base, bad)
        except InvalidInput:
            return Culprit([], "cannot bisect without the history from BASE; fetch it first")
        if self._verdict(selected, fork) is Verdict.REGRESSION:
            return Culprit([], f"BASE improved after the branches parted at {self._describe(fork)}")

        good = [self.base]
        while True:
            # Listed with the commit that best halves the rest first.
            listing = commits.git(self._repository, "rev-list", "--bisect-all", bad, "--not", *good)
            suspects = [line.split()[0] for line in listing.splitlines()]
            untried = [each for each in suspects if each != bad and each not in unclear]
            if not untried or len(unclear) >= _MOST_UNCLEAR:
                uncommitted = [WORKING_TREE] if bad in unclear else []
                return self._culprit([*suspects, *uncommitted])
            verdict = self._verdict(selected, untried[0])
            if verdict is Verdict.REGRESSION:
                bad = untried[0]
            else:
                (good if verdict in _GOOD else unclear).append(untried[0])

    def _verdict(self, selected: SelectedCase, commit: str) -> Verdict:
        base = self.comparer.base
        if commit == self.base:
            return Verdict.PASS
        if commit not in self._revisions:
            self.comparer.show(f"bisecting: building commit {commit[:8]}")
            try:
                (build,) = base.builder.build(commit)
                self._revisions[commit] = Revision(build, base.suite, base.builder)
            except BuildFailed:
                self._revisions[commit] = None
        head = self._revisions[commit]
        return self.comparer.compare([selected], head)[0].verdict if head else Verdict.BROKEN

    def _culprit(self, suspects: list[str]) -> Culprit:
        names = [self._describe(each) for each in suspects[:_MOST_UNCLEAR]]
        if len(suspects) == 1:
            return Culprit(suspects, f"brought by {names[0]}")
        return Culprit(
            suspects,
            f"brought by one of {len(suspects)}, some of which could not be judged: "
            + ", ".join(names),
        )

    def _describe(self, revision: str) -> str:
        if revision == WORKING_TREE:
            return "the uncommitted changes"
        return f"{revision[:8]} ({commits.subject(self._repository, revision)})"
