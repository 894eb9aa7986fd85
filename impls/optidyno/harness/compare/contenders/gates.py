"""Regression gates: ours, asv's and pytest-benchmark's, each run as a CI job would run it."""

import re
import shutil
from functools import partial
from pathlib import Path
from subprocess import CompletedProcess

from optidyno.harness.commits import git
from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.workload import timed
from optidyno.harness.compare.workloads.gate.project import Outcome, Project


def _printed(done: CompletedProcess[str], expected: str) -> str:
    """Each exits with 1 for a regression and for some failures too, so its words tell which."""
    printed = done.stdout + done.stderr
    if not re.search(expected, printed):
        raise RuntimeError(printed[-400:])
    return printed


def _ours(project: Project, head: str, threshold: float, *, options: tuple[str, ...]) -> Outcome:
    arguments = ("gate", project.base, head, f"--threshold={threshold}", *options)
    seconds, done = timed(lambda: project.run("optidyno", *arguments))
    printed = _printed(done, r"\n(PASS|REGRESSION|INCONCLUSIVE) ")
    blamed = re.findall(r"^regression +\S+\('(\w+)'\)", printed, re.MULTILINE)
    return Outcome(set(blamed), "\ninconclusive " in printed, seconds)


for _task, _options in (("gate.time", ()), ("gate.count", ("--count",))):
    contender(_task, "optidyno", is_peer=False)(partial(_ours, options=_options))


@contender("gate.peer", "asv continuous", needs=("asv",), is_slow=True)
def _asv(project: Project, head: str, threshold: float) -> Outcome:
    """On its quickest settings, with its environment and BASE built beforehand."""
    if not (Path.home() / ".asv-machine.json").exists():
        project.run("asv", "machine", "--yes").check_returncode()
    if not (project.folder / "env").exists():
        project.run("asv", "run", "--quick", f"{project.base}^!").check_returncode()
    options = (f"--factor={1 + threshold}", "--launch-method=forkserver", "--interleave-rounds")
    seconds, done = timed(lambda: project.run("asv", "continuous", *options, project.base, head))
    blamed = re.findall(r"^\| \+ .*\('(\w+)'\)", _printed(done, "SIGNIFICANTLY"), re.MULTILINE)
    return Outcome(set(blamed), False, seconds)


@contender("gate.peer", "pytest-benchmark", needs=("pytest_benchmark",))
def _pytest_benchmark(project: Project, head: str, threshold: float) -> Outcome:
    """It compares the least times, as its manual's example does, and needs no build."""

    def run(commit: str, *options: str) -> CompletedProcess[str]:
        git(project.folder, "checkout", "--quiet", commit, "--", "src")
        shutil.rmtree(project.folder / "src/work/__pycache__", ignore_errors=True)
        return project.run("pytest", "tests", "-o", "pythonpath=src", *options)

    def compare() -> CompletedProcess[str]:
        run(project.base, "--benchmark-autosave").check_returncode()
        return run(head, "--benchmark-compare", f"--benchmark-compare-fail=min:{threshold:.0%}")

    seconds, done = timed(compare)
    printed = _printed(done, "Comparing against benchmarks")
    return Outcome(
        set(re.findall(r"\[(\w+)\].* - Field 'min' has failed", printed)), False, seconds
    )
