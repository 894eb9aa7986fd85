"""The action's two steps. Only the second has the token, and only the first runs benchmarks."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import quote

from optidyno.core.errors import InvalidInput
from optidyno.core.files import read_text, write_atomically
from optidyno.harness.action import base
from optidyno.harness.action.event import PullRequest, this_event
from optidyno.harness.action.github import GitHub, RequestFailed, is_by
from optidyno.harness.builds.builder import WORKING_TREE
from optidyno.harness.gate import formats
from optidyno.harness.gate.report import EXIT_STATUS, Report, Verdict
from optidyno.harness.units import one_line

# GitHub's limits are 65,536 characters and 1 MiB. These leave room for the marker and the notes.
_COMMENT_BYTES, _SUMMARY_BYTES, _LONGEST_KEY = 62_000, 1_000_000, 100
_REPORT_BYTES = 64 * 2**20
_READ_ONLY = (
    "The token may not write comments, so the report is only in the job's summary. Grant "
    "`pull-requests: write`; for a fork's pull request, post it from a workflow_run workflow."
)


def gate() -> int:
    """Runs the gate, and writes the job's summary and the outputs. Returns the exit status."""
    failing = set(re.findall(r"[^\s,]+", _input("fail_on")))
    if unknown := failing - set(EXIT_STATUS):
        known = ", ".join(EXIT_STATUS)
        raise InvalidInput(f"`fail-on` has {min(unknown)!r}; the verdicts are {known}")
    path = Path(tempfile.mkdtemp(dir=os.environ["RUNNER_TEMP"]), "report.json")
    try:
        report = _run_gate(path)
    except InvalidInput as error:  # it is reported too, or an older "pass" would stay up
        report = Report(_input("base") or "its base", WORKING_TREE, problem=str(error))
        write_atomically(path, formats.to_json(report))
    _append("GITHUB_STEP_SUMMARY", _markdown(report, _SUMMARY_BYTES, [], "the log"))
    _append("GITHUB_OUTPUT", f"verdict={report.verdict}\nreport={path}\n")
    if report.verdict is not Verdict.PASS:
        message = report.problem or f"The verdict is {report.verdict}; see the job's summary."
        annotate("error" if report.verdict in failing else "warning", message)
    return int(report.verdict in failing)


def _run_gate(path: Path) -> Report:
    if os.environ["GITHUB_EVENT_NAME"] == "pull_request_target":
        raise InvalidInput(
            "pull_request_target would run a fork's code with the repository's secrets, or else "
            "compare the base with itself; use pull_request"
        )
    try:
        arguments = shlex.split(_input("args"))
    except ValueError as error:
        raise InvalidInput(f"cannot read the input `args`: {error}") from None
    if any(each.partition("=")[0] == "--json" for each in arguments):
        raise InvalidInput("leave --json out of `args`; the output `report` names that file")
    chosen = base.choose(this_event(), _input("base"), "--bisect" in arguments)
    is_apart = any(each == "--asv-env" or each.startswith("-E") for each in arguments)
    python = [] if is_apart else [f"--python={_project_python()}"]
    command = [sys.executable, "-P", "-m", "optidyno", "gate", *python, *arguments]
    status = subprocess.run([*command, f"--json={path}", "--", chosen]).returncode
    if not path.exists():
        raise InvalidInput(f"the gate ended with status {status} and no report; the log says why")
    return _read(path)


def _project_python() -> str:
    unactivated = ".venv" if Path(".venv/pyvenv.cfg").exists() else "python3"
    return _input("python") or os.environ.get("VIRTUAL_ENV") or unactivated


def comment() -> int:
    """Posts the report. The verdict decides the job, so a comment that fails only warns."""
    if (is_wanted := _input("comment").lower()) not in ("true", "false"):
        raise InvalidInput(f"`comment` must be true or false, not {is_wanted!r}")
    if is_wanted == "false":
        return 0
    # A fork may have written the file, so it is checked and escaped, and picks no pull request.
    report, event = _read(Path(_input("report"))), this_event()
    github = GitHub(os.environ["GITHUB_API_URL"], os.environ["GITHUB_REPOSITORY"], _input("token"))
    try:
        if run := event.workflow_run:
            for each in github.pull_requests(run):
                _post(github, each, report, str(run.id))
        elif event.pull_request and github.has_moved_on(event.pull_request):
            annotate("notice", "The pull request has a newer commit, so its comment is left alone.")
        elif event.pull_request:
            _post(github, event.pull_request, report, os.environ["GITHUB_RUN_ID"])
    except RequestFailed as error:
        remedy = _READ_ONLY if error.status in (403, 404) else "The comment was not updated."
        annotate("warning", f"{remedy} {error}")
    return 0


def _post(github: GitHub, request: PullRequest, report: Report, run: str) -> None:
    if len(key := one_line(_input("key"))) > _LONGEST_KEY:
        raise InvalidInput(f"`key` is longer than the limit of {_LONGEST_KEY} characters")
    marker = f"<!-- optidyno gate {quote(key, safe='').replace('-', '%2D')} -->"
    address = f"{os.environ['GITHUB_SERVER_URL']}/{github.repository}/actions/runs/{run}"
    inert = re.sub(r"[^\w ]|_", lambda found: f"&#{ord(found[0])};", key)
    notes = [f"<code>{inert}</code>:"] * bool(key)
    notes.append(f"[Measured]({address}) at {request.head.sha}.")
    text = _markdown(report, _COMMENT_BYTES, notes, "that run's summary")
    author = github.author(_input("app"))
    if not is_by(github.put_comment(request.number, author, marker, text), author):
        annotate("warning", f"The token is not {author}'s; name its app in the input `app`.")


def _markdown(report: Report, most_bytes: int, notes: list[str], whole: str) -> str:
    """The worst rows come first, so a cut loses the least. Notes go on top, clear of the cut."""
    heading, _, rest = formats.to_markdown(report).partition("\n")
    if len(encoded := rest.encode()) > most_bytes:
        rest = encoded[:most_bytes].rpartition(b"\n")[0].decode() + "\n"
        notes = [*notes, f"This is cut short; {whole} has the rest."]
    return f"{heading}\n\n{' '.join(notes)}\n{rest}"


def _read(path: Path) -> Report:
    try:
        return formats.from_json(read_text(path, _REPORT_BYTES))
    except InvalidInput as error:
        raise InvalidInput(f"cannot read {path}: {error}") from None


def annotate(level: str, message: str) -> None:
    """Shows it on the workflow's page. A line break would start another command."""
    print(f"::{level} title=optidyno gate::{one_line(message).replace('%', '%25')}")


def _input(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as stream:
        stream.write(text)
