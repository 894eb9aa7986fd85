"""Chooses the commit that the gate compares with, and fetches it into a shallow checkout."""

from pathlib import Path

from optidyno.core.errors import InvalidInput
from optidyno.harness import commits
from optidyno.harness.action.event import Event, PullRequest

_BRANCHES = "+refs/heads/*:refs/remotes/origin/*"


def choose(event: Event, given: str, needs_history: bool) -> str:
    """`given` is the user's choice, if any. Bisection needs the commits in between."""
    if needs_history:
        _fetch_history()
    if given:
        return _named(given)
    if event.pull_request:
        return _start_of(event.pull_request)
    if event.merge_group:
        return _fetched(event.merge_group.base_sha)
    if event.before and event.before.strip("0"):
        return _fetched(event.before)
    if event.before and event.repository:  # a new branch
        _fetch_history()
        return _git("merge-base", "HEAD", f"refs/remotes/origin/{event.repository.default_branch}")
    raise InvalidInput("this event has no commit to compare with; name one in the input `base`")


def _start_of(request: PullRequest) -> str:
    """Never the tip of a branch that has moved on, whose own gains would look like losses."""
    # A shallow commit's parents are hidden from all but its raw text.
    header = _git("cat-file", "commit", "HEAD").partition("\n\n")[0].split("\n")
    parents = [line.removeprefix("parent ") for line in header if line.startswith("parent ")]
    if parents[1:] == [request.head.sha]:  # GitHub's trial merge, the default checkout
        return _fetched(parents[0])
    _fetch_history()
    if not _has(request.head.sha) or commits.distance(Path(), request.head.sha, "HEAD")[0]:
        raise InvalidInput(
            "the checkout does not hold the pull request's commits; remove `ref` from "
            "actions/checkout, or name the input `base`"
        )
    return _git("merge-base", "HEAD", _fetched(request.base.sha))


def _named(name: str) -> str:
    """A branch other than the one checked out exists here only as origin's."""
    if not _has(name):
        _fetch_history()
    return f"origin/{name}" if not _has(name) and _has(f"origin/{name}") else name


def _fetched(commit: str) -> str:
    if not _has(commit):
        _fetch(*["--depth=1"] * _is_shallow(), "--end-of-options", "origin", commit)
    return commit


def _fetch_history() -> None:
    if _is_shallow():
        _fetch("--unshallow", "origin", _BRANCHES, "+refs/tags/*:refs/tags/*")


def _fetch(*arguments: str) -> None:
    try:
        commits.git(Path(), "fetch", "--quiet", *arguments, GIT_TERMINAL_PROMPT="0")
    except InvalidInput as error:
        raise InvalidInput(
            f"cannot fetch the commit to compare with ({error}); give actions/checkout "
            "`fetch-depth: 0`, or name the input `base`"
        ) from None


def _has(name: str) -> bool:
    try:
        return bool(_git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"))
    except InvalidInput:
        return False


def _is_shallow() -> bool:
    return _git("rev-parse", "--is-shallow-repository") == "true"


def _git(*arguments: str) -> str:
    return commits.git(Path(), *arguments)
