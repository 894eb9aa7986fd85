"""The parts of GitHub's description of an event that the action reads."""

import os
from pathlib import Path

import msgspec


class Account(msgspec.Struct):
    login: str


class Repository(msgspec.Struct):
    owner: Account | None = None
    default_branch: str = ""


class End(msgspec.Struct):
    """The head or the base of a pull request."""

    sha: str


class PullRequest(msgspec.Struct):
    number: int
    head: End
    base: End


class MergeGroup(msgspec.Struct):
    base_sha: str


class WorkflowRun(msgspec.Struct):
    id: int
    head_sha: str
    head_branch: str | None = None
    head_repository: Repository | None = None


class Event(msgspec.Struct):
    """Each kind of event has only some of these."""

    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    workflow_run: WorkflowRun | None = None
    repository: Repository | None = None
    before: str | None = None


def this_event() -> Event:
    """The one that started the workflow."""
    return msgspec.json.decode(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes(), type=Event)
