"""Reads a git repository, and never writes to it."""

import os
import subprocess
from pathlib import Path

from optidyno.core.errors import InvalidInput

# Git sets these for its hooks. They would point every command at the user's repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")


def plain_environment() -> dict[str, str]:
    """This process's environment, less the variables of a git hook."""
    return {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}


def git(repository: Path, *args: str | Path, **variables: str) -> str:
    """What the command prints. A failure raises `InvalidInput` with git's message."""
    environment = plain_environment() | {"GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"} | variables
    try:
        done = subprocess.run(
            ["git", "-C", repository, *args], capture_output=True, env=environment
        )
    except FileNotFoundError:
        raise InvalidInput("git is not installed") from None
    if done.returncode:
        raise InvalidInput(" ".join(done.stderr.decode(errors="replace").split()))
    return os.fsdecode(done.stdout).removesuffix("\n")


def resolve(repository: Path, specs: list[str]) -> list[str]:
    """Each spec names one commit, or a range such as `v1..main`, which is taken oldest first."""
    hashes: list[str] = []
    for spec in specs:
        walk = ["--first-parent", "--reverse"] if ".." in spec or "^!" in spec else ["--no-walk"]
        try:
            found = git(repository, "rev-list", *walk, "--end-of-options", spec, "--").split()
        except InvalidInput:
            raise _not_found(repository, spec) from None
        if not found:
            raise InvalidInput(f"{spec!r} holds no commits")
        hashes += found
    return list(dict.fromkeys(hashes))


def resolve_one(repository: Path, name: str) -> str:
    """The hash of the one commit that it names."""
    if ".." in name:
        raise InvalidInput(f"{name!r} is a range; give its two ends as separate arguments")
    hashes = resolve(repository, [name])
    if len(hashes) > 1:
        raise InvalidInput(f"{name!r} names {len(hashes)} commits; name one")
    return hashes[0]


def _not_found(repository: Path, spec: str) -> InvalidInput:
    if git(repository, "rev-parse", "--is-shallow-repository") == "true":
        return InvalidInput(
            f"cannot find {spec!r} in this shallow clone; run `git fetch --unshallow`, "
            "or give actions/checkout `fetch-depth: 0`"
        )
    return InvalidInput(
        f"cannot find {spec!r}; check the spelling, or run `git fetch` (a branch that was never "
        "checked out here is origin/NAME)"
    )


def list_files(repository: Path, *options: str) -> list[str]:
    """The entries of `git ls-files`."""
    return git(repository, "ls-files", "-z", *options).split("\0")[:-1]


def subject(repository: Path, commit: str) -> str:
    """The first line of the commit's message."""
    return git(repository, "show", "-s", "--no-show-signature", "--format=%s", commit, "--")


def subjects(repository: Path, hashes: list[str]) -> dict[str, str]:
    """The first lines of those that it has, by hash, with each after all its ancestors."""
    walk = ("--ignore-missing", "--date-order", "--reverse", "--format=oneline")
    found = git(repository, "rev-list", *walk, *hashes, "--").split("\n")
    wanted = set(hashes)
    return {name: text for name, _, text in (n.partition(" ") for n in found) if name in wanted}


def distance(repository: Path, first: str, second: str) -> tuple[int, int]:
    """How many commits each has that the other lacks."""
    counts = git(repository, "rev-list", "--count", "--left-right", f"{first}...{second}", "--")
    behind, ahead = map(int, counts.split())
    return behind, ahead


def has_changes(repository: Path) -> bool:
    """Whether the working tree differs from HEAD, untracked files included."""
    return bool(git(repository, "status", "--porcelain", "--untracked-files=normal"))
