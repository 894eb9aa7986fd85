import json
from xml.etree import ElementTree

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.text import Text

from optidyno.core.errors import InvalidInput
from optidyno.harness.gate import formats
from optidyno.harness.gate.report import Cause, Report, Row, Verdict
from tests.harness.scratch import commit, start
from tests.released import FIXTURES

SUITE = """
import toy
def track_rate(): return toy.RATE
track_rate.unit = "evaluations/s"
def track_same(): return 1
def track_crash(): return 1 / (toy.RATE - 50)
"""


def shape(value):
    if isinstance(value, dict):
        return {(key, part) for key, each in value.items() for part in shape(each)}
    return (
        {part for each in value for part in shape(each)}
        if isinstance(value, list)
        else {type(value)}
    )


def test_every_format_of_one_run(gate, tmp_path):
    base, head = start("RATE = 100", SUITE), commit("RATE = 50")
    files = ["--markdown", str(tmp_path / "gate.md"), "--junit", str(tmp_path / "gate.xml")]
    result = gate(base, head, "--bisect", *files)
    cells = "100 evaluations/s | 50 evaluations/s | 0.500 | 0.500 to 0.500 | ≥ 0.95 | 5.0%"
    assert cells.replace(" | ", " ") in " ".join(result.out.split())
    assert f"| regression | suite.track\\_rate | {cells} |" in (tmp_path / "gate.md").read_text()

    (suite,) = ElementTree.parse(tmp_path / "gate.xml").getroot()
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["3", "1", "1"]
    outcomes = {case.get("name"): case[0].tag for case in suite}
    assert outcomes == {"track_crash": "error", "track_rate": "failure", "track_same": "system-out"}

    released = json.loads((FIXTURES / "gate-version-1.json").read_text())
    assert shape(released) <= shape(json.loads((tmp_path / "report.json").read_text()))


@pytest.mark.parametrize("version", [1, 2])
def test_every_version_opens_whole(version):
    text = (FIXTURES / f"gate-version-{version}.json").read_text()
    stored, rewritten = json.loads(text), json.loads(formats.to_json(formats.from_json(text)))
    for old, new in zip(stored.pop("rows"), rewritten.pop("rows"), strict=True):
        assert old.items() <= new.items()
    assert stored | {"version": 2} == rewritten


@pytest.mark.parametrize(
    "text",
    ["", "[]", "{}", '{"format": "optidyno-gate", "version": 3}', "[" * 10**5, b"\xff"],
    ids=range(6),
)
def test_other_files_are_refused(text):
    with pytest.raises(InvalidInput):
        formats.from_json(text)


def test_a_slowdown_within_the_limit_and_the_causes_of_a_regression_are_shown():
    report = formats.from_json((FIXTURES / "gate-version-2.json").read_text())
    text, markdown = formats.to_text(report, colour=False), formats.to_markdown(report)
    for shown in (text, markdown.partition("<details>")[0]):
        assert "1 slower" in shown and "could have caught a worsening of" in shown
        assert "parse (toy.py:" in shown and "instr." in shown


def test_a_gate_that_could_not_start_still_writes_its_reports(gate, tmp_path):
    assert gate("HEAD", "--junit", str(tmp_path / "gate.xml")).status == 2
    error = ElementTree.parse(tmp_path / "gate.xml").find(".//error")
    assert "not in a git checkout" in error.get("message")


@given(st.text())
@example("a|b\n# c <img src=x> [d](e) `f` ```\n*g* @h &amp; \x1b[31m \x00 \udc80")
@example("```\n# after the fence")
@example("- item")
@example("1. item")
def test_names_and_output_stay_text(text):
    def tags(words):
        row = Row(words, Verdict.BROKEN, f"note {words}", f"output\n{words}", unit=words, base=1.0)
        row.causes.append(Cause(f"f{words}", words, 1, 1.0, 1.0, (1.0, 2.0), f"g{words}"))
        report = Report(words, words, rows=[row])
        assert "\x1b" not in formats.to_text(report, colour=False)
        assert len(ElementTree.fromstring(formats.to_junit(report).encode())[0]) == 1
        assert json.loads(formats.to_json(report).encode())["rows"][0]["name"] == words
        tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(formats.to_markdown(report))
        inline = {child.type for token in tokens for child in token.children or ()}
        return [token.type for token in tokens], inline

    assert tags(text) == tags("plain")


def test_a_name_notifies_nobody_and_links_no_issue():
    report = Report("a", "b", rows=[Row("@someone #12", Verdict.BROKEN)])
    shown = MarkdownIt().render(formats.to_markdown(report))
    assert "someone" in shown and "@someone" not in shown and "#12" not in shown


@pytest.mark.parametrize("colour", [False, True])
def test_the_terminal_table_shows_each_name_whole_and_as_typed(colour, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    names = ["[bold]a[/bold] :smile:", "b" * 300, "c"]
    rows = [Row(name, Verdict.REGRESSION, "why", unit="[red]", base=1.0) for name in names]
    text = formats.to_text(Report("a", "b", rows=rows), colour)
    _, *lines = text.splitlines()[:4]
    assert all(name in line and "1 [red]" in line for name, line in zip(names, lines, strict=True))
    assert len(Text.from_ansi(lines[2])) < 150
    assert ("\x1b[31m" in text) == colour
