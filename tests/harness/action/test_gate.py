"""The action's choice of base in shallow checkouts, and action.yml's steps from end to end."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest
import yaml

from optidyno.core.errors import InvalidInput
from optidyno.harness.action import base, steps
from optidyno.harness.action.event import Event
from optidyno.harness.gate.report import Report, Row, Verdict
from tests.harness.action.stand_in import BOT
from tests.harness.scratch import commit, git, start, write

ACTION = yaml.safe_load((Path(__file__).parents[3] / "action.yml").read_text())
BRANCH = "x$(touch${IFS}ran)`id`"
SUITE = "import toy\n\ndef track_cost():\n    return toy.COST\n"


@pytest.fixture
def origin(tmp_path, monkeypatch):
    """A pull request from `fork` to `head`, while main has moved on to `tip`."""
    (folder := tmp_path / "origin").mkdir()
    monkeypatch.chdir(folder)
    fork = start("COST = 1", SUITE)
    git("branch", BRANCH)
    git("checkout", "-qb", "topic")
    middle, head = commit(message="a start"), commit("COST = 2")
    git("checkout", "-q", "main")
    tip = commit(message="parent of others")
    git("checkout", "-qb", "merge")
    git("merge", "-q", "--no-edit", "topic")

    def check_out(ref):
        """As actions/checkout does by default."""
        monkeypatch.chdir(tmp_path)
        git("clone", "-q", "--depth=1", "-b", ref, folder.as_uri(), "checkout")
        monkeypatch.chdir("checkout")

    # The event's base can be older than the trial merge's.
    request = {"pull_request": {"number": 7, "head": {"sha": head}, "base": {"sha": fork}}}
    return SimpleNamespace(**locals())


def choose(event, given="", needs_history=False):
    chosen = base.choose(msgspec.convert(event, Event), given, needs_history)
    return git("rev-parse", f"{chosen}^{{commit}}")


def test_a_trial_merge_is_compared_with_its_first_parent(origin):
    origin.check_out("merge")
    assert choose(origin.request) == origin.tip and git("rev-list", "--count", "HEAD") == "1"
    assert choose(origin.request, needs_history=True) == origin.tip
    assert git("rev-list", "--count", "HEAD") == "5"


def test_a_branch_is_compared_with_where_it_began(origin):
    origin.check_out("topic")
    origin.request["pull_request"]["base"]["sha"] = origin.tip
    assert choose(origin.request) == origin.fork


def test_the_base_is_not_compared_with_itself(origin):
    origin.check_out("main")
    with pytest.raises(InvalidInput, match="does not hold the pull request"):
        choose(origin.request)


def test_other_events_and_named_bases(origin):
    origin.check_out("topic")
    assert choose({"before": origin.middle}) == origin.middle
    assert choose({"merge_group": {"base_sha": origin.tip}}) == origin.tip
    assert choose({}, BRANCH) == choose({}, "HEAD~2") == origin.fork
    assert choose({"before": "0" * 40, "repository": {"default_branch": "main"}}) == origin.fork


def test_a_failed_fetch_names_the_remedy(origin):
    origin.check_out("merge")
    origin.folder.rename(origin.folder.with_name("gone"))
    with pytest.raises(InvalidInput, match="fetch-depth: 0"):
        choose(origin.request)


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({"GITHUB_EVENT_NAME": "pull_request_target"}, "use pull_request"),
        ({"INPUT_ARGS": "-k 'open"}, "cannot read the input `args`"),
        ({"INPUT_ARGS": "--json=x"}, "leave --json out"),
        ({"INPUT_ARGS": "--no-such-flag", "INPUT_BASE": "main"}, "status 2 and no report"),
        ({}, "name one in the input `base`"),
    ],
)
def test_a_gate_that_cannot_start_is_reported_as_broken(
    github, origin, monkeypatch, variables, said
):
    write("../event.json", "{}")
    for name, value in (variables | {"INPUT_FAIL_ON": "broken"}).items():
        monkeypatch.setenv(name, value)
    assert steps.gate() == 1
    assert said in Path("../summary.md").read_text()
    assert Path("../outputs").read_text().startswith("verdict=broken\nreport=")


@pytest.mark.parametrize(
    ("verdict", "failing", "status", "level"),
    [
        ("pass", None, 0, ""),
        ("inconclusive", None, 0, "::warning"),
        ("inconclusive", "regression inconclusive", 1, "::error"),
        ("regression", "", 0, "::warning"),
    ],
)
def test_which_verdicts_fail(github, monkeypatch, capsys, verdict, failing, status, level):
    report = Report("main", "topic", rows=[Row("time_a", Verdict(verdict))])
    monkeypatch.setattr(steps, "_run_gate", lambda path: report)
    default = ACTION["inputs"]["fail-on"]["default"]
    monkeypatch.setenv("INPUT_FAIL_ON", default if failing is None else failing)
    assert (steps.gate(), capsys.readouterr().out.partition(" ")[0]) == (status, level)


def test_a_misspelt_verdict_does_not_switch_the_gate_off(github, monkeypatch):
    monkeypatch.setenv("INPUT_FAIL_ON", "regressions")
    with pytest.raises(InvalidInput, match="the verdicts are"):
        steps.gate()


def run_action(**given):
    """Runs the steps after the install as a runner would. Returns their statuses and outputs."""
    defaults = {name: each.get("default", "") for name, each in ACTION["inputs"].items()}
    known = {f"inputs.{name}": each for name, each in (defaults | given).items()}
    outputs, statuses = Path(os.environ["GITHUB_OUTPUT"]), []
    for step in ACTION["runs"]["steps"][2:]:
        variables = {
            name: next(filter(None, (known[n] for n in re.findall(r"\w+\.[\w.-]+", each))), "")
            for name, each in step["env"].items()
        }
        script = ["bash", "-eo", "pipefail", "-c", step["run"]]
        statuses.append(subprocess.run(script, env=os.environ | variables).returncode)
        written = dict(line.split("=", 1) for line in outputs.read_text().splitlines())
        known |= {f"steps.gate.outputs.{name}": each for name, each in written.items()}
    return statuses, written["verdict"]


def test_a_regression_fails_the_step_and_updates_the_comment(github, origin, tmp_path):
    assert not any("${{" in each.get("run", "") for each in ACTION["runs"]["steps"])
    (tmp_path / "optidyno").symlink_to(sys.prefix)
    write("../event.json", json.dumps(origin.request))
    github.head = origin.head
    origin.check_out("merge")
    write("msgspec.py", "raise SystemExit('the project stood in for a dependency')")
    inputs = {"token": "workflow", "python": sys.executable, "args": "-k 'cost or `id`'"}
    github.add(BOT, "<!-- optidyno gate  -->\n### Benchmark gate: pass")
    assert run_action(**inputs, base=BRANCH) == ([1, 0], "regression")
    assert ["gate: regression" in each for each in github.bodies()] == [True]
    assert "gate: regression" in (tmp_path / "summary.md").read_text() and not Path("ran").exists()
