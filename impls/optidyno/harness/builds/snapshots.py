"""Copies a commit, or the working tree, into a folder that can be built.

`git worktree` would register the copy in the user's repository, and `git archive` leaves files out.
"""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from optidyno.core.errors import InvalidInput
from optidyno.harness.commits import git, list_files

# Untracked copies of these can hold stale code that a build would pick up.
_LEFTOVERS = ("__pycache__/", "*.egg-info/", "/build/", ".asv/")
_SUBMODULE_MODE = "160000"


def copy_commit(repository: Path, commit: str, folder: Path) -> None:
    """With the submodules that are checked out."""
    _borrow_history(repository, commit, folder)
    # Run in the user's repository, which alone can fetch the files that a partial clone lacks.
    places = {"GIT_INDEX_FILE": str(folder / ".git" / "index"), "GIT_WORK_TREE": str(folder)}
    git(repository, "checkout-index", "--all", **places)
    for entry in list_files(folder, "--stage"):
        details, _, path = entry.partition("\t")
        mode, pinned, _ = details.split()
        if mode == _SUBMODULE_MODE and (repository / path / ".git").exists():
            try:
                copy_commit(repository / path, pinned, folder / path)
            except InvalidInput:
                raise InvalidInput(
                    f"the submodule {path} lacks commit {pinned[:8]}; run `git fetch` in it"
                ) from None


def copy_working_tree(repository: Path, folder: Path, leave_out: Sequence[Path] = ()) -> None:
    """Tracked files as they stand, and untracked ones that git does not ignore."""
    _borrow_history(repository, git(repository, "rev-parse", "HEAD"), folder)
    patterns = [
        *_LEFTOVERS,
        *(f"/{marker.parent.name}/" for marker in repository.glob("*/pyvenv.cfg")),
    ]
    patterns += [
        f"/{path.relative_to(repository)}/" for path in leave_out if repository in path.parents
    ]
    excludes = ["--exclude-standard", *(f"--exclude={pattern}" for pattern in patterns)]
    for name in dict.fromkeys(list_files(repository, "--cached", "--others", *excludes)):
        source, copy = repository / name, folder / name
        if source.is_symlink() or source.is_file():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copy, follow_symlinks=False)
        elif (source / ".git").exists():
            copy_working_tree(source, copy)


def _borrow_history(repository: Path, commit: str, folder: Path) -> None:
    """Makes `folder` a repository at that commit, since builds ask git for their version."""
    folder.mkdir(parents=True, exist_ok=True)
    where = ("--git-path", "objects", "--git-path", "shallow", "--show-object-format")
    objects, shallow, hash_kind = git(repository, "rev-parse", *where).split("\n")
    git(folder, "init", "--quiet", "--template=", f"--object-format={hash_kind}")
    inside = folder / ".git"
    (inside / "objects/info/alternates").write_bytes(os.fsencode(repository.resolve() / objects))
    if (repository / shallow).exists():
        shutil.copy(repository / shallow, inside)
    tags = git(repository, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    if tags:
        (inside / "packed-refs").write_bytes(os.fsencode(f"{tags}\n"))
    git(folder, "update-ref", "--no-deref", "HEAD", commit)
    git(folder, "read-tree", commit)
