"""The action's comment, against a stand-in for GitHub."""

import json
import os
import re
from pathlib import Path
from unittest import mock

import pytest
from markdown_it import MarkdownIt

from optidyno.core.errors import InvalidInput
from optidyno.harness.action import steps
from optidyno.harness.gate import formats
from optidyno.harness.gate.report import Report, Row, Verdict
from tests.harness.action.stand_in import BOT

PASS, SLOWER = Row("time_a", Verdict.PASS), Row("time_b", Verdict.REGRESSION)
MARKUP = "--> <img src=x> [a](b) | `$(id)` @all\n# 日本"


def post(*rows, base="main", **inputs):
    Path("report.json").write_text(formats.to_json(Report(base, "topic", rows=list(rows))))
    usual = {"report": "report.json", "comment": "true", "token": "workflow"}
    inputs = usual | {"app": "github-actions"} | inputs
    with mock.patch.dict(os.environ, {f"INPUT_{n.upper()}": each for n, each in inputs.items()}):
        assert steps.comment() == 0


@pytest.mark.parametrize(
    ("inputs", "login"),
    [
        ({}, BOT),
        ({"token": "personal"}, "maintainer"),
        ({"token": "app", "app": "speedy"}, "speedy[bot]"),
    ],
)
def test_one_comment_is_kept_among_hundreds_that_quote_it(github, inputs, login):
    post(SLOWER, **inputs)
    (first,) = github.comments
    github.comments.clear()
    for other in ["stranger", "another[bot]", None] * 80:
        github.add(other, first["body"])
    github.add(login, f"> {first['body']}")
    others = json.dumps(github.comments)
    github.comments.append(first)
    github.add(login, first["body"])  # from a run at the same moment
    post(PASS, **inputs)
    assert github.comments.pop() is first and json.dumps(github.comments) == others
    assert "gate: pass" in first["body"] and "/o/r/actions/runs/55) at bbbb" in first["body"]


def test_each_key_has_its_own_comment(github):
    for key in ("", "3.1", "3.11", MARKUP) * 2:
        post(PASS, key=key)
    assert len(github.comments) == 4


def test_names_stay_text(github):
    post(Row(MARKUP, Verdict.BROKEN, MARKUP, f"```\n{MARKUP}"), base=MARKUP, key=MARKUP)
    page = MarkdownIt().enable("table").render(*github.bodies())
    assert page.count("<a ") == page.count("<!--") == page.count("-->") == 1
    assert page.count("<td") == page.count("<th ") + page.count("<th>")
    assert (
        "<img" not in page
        and "<h1" not in page
        and "@all" not in re.sub(r"(?s)<code.*?</code>", "", page)
    )


@pytest.mark.parametrize("output", ["", "語" * 10**5], ids=["rows", "one line"])
def test_a_long_report_is_cut_and_keeps_its_verdict(github, output):
    rows = [Row(f"語{n}" * 9, Verdict.PASS) for n in range(2000)]
    post(Row("time_worst", Verdict.BROKEN, "crashed", output), *rows, key="😀" * 100)
    (body,) = github.bodies()
    assert all(each in body for each in ("gate: broken", "time\\_worst", "cut short", "2000 pass"))


@pytest.mark.parametrize(
    ("inputs", "fault", "said"),
    [
        ({"token": "read-only"}, None, "pull-requests: write"),
        ({"token": "expired"}, None, "401"),
        ({}, (502, b"bad\n::error::gateway"), "not updated. GitHub answered 502"),
        ({}, (200, b"<html>"), "no usable answer"),
    ],
)
def test_a_refusal_only_warns(github, capsys, inputs, fault, said):
    github.fault = fault
    post(SLOWER, **inputs)
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("::warning") and said in line and not github.comments


def test_an_unnamed_app_is_pointed_out(github, capsys):
    post(PASS, token="app")
    assert "the input `app`" in capsys.readouterr().out


def test_no_comment_when_unwanted_outdated_or_on_a_push(github):
    post(PASS, comment="false")
    github.head = "c" * 40
    post(PASS)
    Path("event.json").write_text('{"before": "a"}')
    post(PASS)
    assert not github.comments


@pytest.mark.parametrize(("commit", "count"), [("b", 1), ("c", 0)])
def test_a_fork_s_report_is_posted_by_a_later_workflow(github, commit, count):
    github.branch = "a&b#c+$(id)"
    fork = {"head_branch": github.branch, "head_repository": {"owner": {"login": "someone"}}}
    run = {"id": 54, "head_sha": commit * 40, "pull_requests": []} | fork
    Path("event.json").write_text(json.dumps({"workflow_run": run}))
    post(SLOWER)
    assert ["/runs/54" in each for each in github.bodies()] == [True] * count


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ({"report": "event.json"}, "not a report"),
        ({"comment": "yes"}, "true or false"),
        ({"key": "k" * 101}, "100 characters"),
    ],
)
def test_bad_input(github, inputs, said):
    with pytest.raises(InvalidInput, match=said):
        post(PASS, **inputs)
