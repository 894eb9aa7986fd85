"""Keeps one comment on a pull request up to date, through GitHub's REST API."""

import http.client
import itertools
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlencode

import msgspec

from optidyno.core.errors import OptidynoError
from optidyno.harness.action.event import Account, PullRequest, WorkflowRun

_TIMEOUT_SECONDS = 30
_Reply = TypeVar("_Reply")


class RequestFailed(OptidynoError):
    """GitHub refused, or did not answer."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Comment(msgspec.Struct):
    id: int
    body: str | None = None
    user: Account | None = None


@dataclass(frozen=True)
class GitHub:
    """One repository, as one token sees it."""

    address: str
    repository: str
    token: str = field(repr=False)

    def author(self, app: str) -> str:
        """Whose comments the token writes. An app's token, the workflow's too, may not ask."""
        try:
            return self._request("GET", "user", Account)[0].login
        except RequestFailed as error:
            if error.status not in (403, 404):
                raise
        return f"{app}[bot]"

    def has_moved_on(self, request: PullRequest) -> bool:
        """Whether it has a newer commit than the event's."""
        path = f"repos/{self.repository}/pulls/{request.number}"
        try:
            return self._request("GET", path, PullRequest)[0].head.sha != request.head.sha
        except RequestFailed:  # a comment names its commit, so a stale one is better than none
            return False

    def pull_requests(self, run: WorkflowRun) -> list[PullRequest]:
        """The open ones at that run's commit. The event itself lists none from a fork."""
        if not (run.head_repository and run.head_repository.owner):
            return []
        head = f"{run.head_repository.owner.login}:{run.head_branch}"
        found = self._pages(f"repos/{self.repository}/pulls", list[PullRequest], head=head)
        return [each for each in found if each.head.sha == run.head_sha]

    def put_comment(self, number: int, author: str, marker: str, text: str) -> Comment:
        """Replaces the author's comment that starts with the marker, or else adds one."""
        issues = f"repos/{self.repository}/issues"
        ours = [
            each
            for each in self._pages(f"{issues}/{number}/comments", list[Comment])
            if is_by(each, author) and (each.body or "").startswith(marker)
        ]
        body = {"body": f"{marker}\n{text}"}
        if not ours:
            return self._request("POST", f"{issues}/{number}/comments", Comment, body)[0]
        updated = self._request("PATCH", f"{issues}/comments/{ours[0].id}", Comment, body)[0]
        for each in ours[1:]:  # two runs at once may each have added one
            self._request("DELETE", f"{issues}/comments/{each.id}", msgspec.Raw)
        return updated

    def _pages(self, path: str, schema: type[list[_Reply]], **query: str) -> Iterator[_Reply]:
        for page in itertools.count(1):
            asked = urlencode(query | {"per_page": 100, "page": page})
            items, links = self._request("GET", f"{path}?{asked}", schema)
            yield from items
            if not items or 'rel="next"' not in links:
                return

    def _request(
        self, method: str, path: str, schema: type[_Reply], body: Any = None
    ) -> tuple[_Reply, str]:
        """The reply, and its Link header."""
        headers = {"Accept": "application/vnd.github+json", "Content-Type": "application/json"}
        data = None if body is None else msgspec.json.encode(body)
        request = urllib.request.Request(f"{self.address}/{path}", data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
                content = msgspec.json.decode(reply.read() or b"null", type=schema)
                return content, reply.headers.get("Link", "")
        except urllib.error.HTTPError as error:
            said = error.read(300).decode(errors="replace")
            raise RequestFailed(f"GitHub answered {error.code}: {said}", error.code) from None
        except (OSError, http.client.HTTPException, msgspec.DecodeError) as error:
            raise RequestFailed(f"GitHub gave no usable answer: {error}") from None


def is_by(comment: Comment, author: str) -> bool:
    """A deleted account's comments have no user."""
    return comment.user is not None and comment.user.login.lower() == author.lower()
