"""Writes a report as a terminal table, Markdown, JUnit XML or JSON, and reads the last."""

import io
import json
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from statistics import median_high
from xml.etree import ElementTree

import msgspec
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from optidyno.core.errors import InvalidInput
from optidyno.harness.gate.report import EXIT_STATUS, Cause, Report, Row, Verdict
from optidyno.harness.gate.statistics.rules import Rule
from optidyno.harness.units import ABSENT, one_line, plain, printable, with_prefix

_HEADINGS = ("verdict", "benchmark", "BASE", "HEAD", "ratio", "interval", "limit", "catches")
_FORMAT, _VERSION = "optidyno-gate", 2
_COLOURS = {
    Verdict.BROKEN: "magenta",
    Verdict.REGRESSION: "red",
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.IMPROVED: "green",
}
_SYMBOLS = {"seconds": "s", "joules": "J", "bytes": "B"}
_JUNIT_TAGS = {
    Verdict.BROKEN: "error",
    Verdict.REGRESSION: "failure",
    **dict.fromkeys(
        (Verdict.INCONCLUSIVE, Verdict.NO_BASELINE, Verdict.REMOVED, Verdict.SKIPPED), "skipped"
    ),
}
_QUIET = (Verdict.PASS, Verdict.SKIPPED)
_OUTPUT_LINES = 6
_UNWRAPPED = 10**6  # columns
_WIDEST_NAME = 80  # a longer one pushes only its own row out of line


def to_text(report: Report, colour: bool) -> str:
    """For a terminal. Lines are never wrapped, so that a name can be searched for in a CI log."""
    remarks = _remarks(report.rows)
    marks = {remark: f"[{number}]" for number, remark in enumerate(remarks, 1)}
    lines = _table(report.rows, marks, colour) if report.rows else []
    for number, (remark, (first, *others)) in enumerate(remarks.items(), 1):
        more = f" and {len(others)} more" if others else ""
        lines += ["", f"[{number}] {one_line(first.name)}{more}: {remark}"]
        lines += [f"    {line}" for line in _output(first).splitlines()[-_OUTPUT_LINES:]]
    for row in (each for each in report.rows if each.causes):
        lines += ["", f"Why {one_line(row.name)} is slower:"]
        lines += [f"  {each.share:4.0%}  {'  '.join(_cause(each))}".rstrip() for each in row.causes]
    if reach := _reach(report.rows):
        lines += ["", reach]
    return "\n".join([*lines, "", f"{report.verdict.upper()}  {_summary(report)}"]).lstrip("\n")


def to_markdown(report: Report) -> str:
    """For a pull request, with the rows that need no attention folded away."""
    parts = [f"### Benchmark gate: {report.verdict}", _escape(f"Compared {_summary(report)}.")]
    if reach := _reach(report.rows):
        parts[-1] += f" {reach}"
    if report.problem:
        parts.append(_fenced(report.problem))
    if notable := [row for row in report.rows if not _is_quiet(row)]:
        parts.append(_markdown_rows(notable))
    if quiet := [row for row in report.rows if _is_quiet(row)]:
        opening = f"<details><summary>{_tally(quiet)}</summary>"
        parts += [opening, _markdown_rows(quiet), "</details>"]
    return "\n\n".join(parts) + "\n"


def to_junit(report: Report) -> str:
    """A test case for each row."""
    rows = list(report.rows)
    if report.problem:
        rows.append(Row("gate", Verdict.BROKEN, report.problem))
    counts = Counter(_JUNIT_TAGS.get(row.verdict) for row in rows)
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="optidyno gate",
        tests=str(len(rows)),
        failures=str(counts["failure"]),
        errors=str(counts["error"]),
        skipped=str(counts["skipped"]),
        time=f"{report.seconds:.3f}",
    )
    for row in rows:
        group = row.name.partition("(")[0].rpartition(".")[0]
        name = one_line(row.name.removeprefix(f"{group}."))
        case = ElementTree.SubElement(
            suite, "testcase", classname=one_line(group), name=name, time=f"{row.seconds:.3f}"
        )
        figures = zip(_HEADINGS[2:], _cells(row)[2:], strict=True)
        measured = ", ".join(f"{heading} {cell}" for heading, cell in figures if cell != ABSENT)
        message = f"{row.verdict}: {'; '.join(filter(None, (_remark(row), measured)))}"
        details = "\n".join([printable(row.output), *map(" ".join, map(_cause, row.causes))])
        if tag := _JUNIT_TAGS.get(row.verdict):
            ElementTree.SubElement(case, tag, message=message).text = details.strip()
        else:
            ElementTree.SubElement(case, "system-out").text = message
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def to_json(report: Report) -> str:
    """A later version may add keys, but never changes or removes one."""
    header = {"format": _FORMAT, "version": _VERSION, "verdict": report.verdict}
    document = header | {"exit_status": EXIT_STATUS[report.verdict]} | asdict(report)
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def from_json(text: str | bytes) -> Report:
    """Reads any version so far. The keys that an older one lacks take their defaults."""
    try:
        document = msgspec.json.decode(text, type=dict)
        if document.get("format") != _FORMAT:
            raise InvalidInput("it is not a report of the gate")
        if (version := document.get("version")) not in range(1, _VERSION + 1):
            raise InvalidInput(f"it has version {version!r:.20}; upgrade optidyno to read it")
        return msgspec.convert(document, Report)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InvalidInput(f"it is not a report of the gate: {error}") from None


def _table(rows: list[Row], marks: dict[str, str], colour: bool) -> list[str]:
    figures = (Column(heading, justify="right") for heading in _HEADINGS[2:])
    table = Table(*_HEADINGS[:2], *figures, "", box=None, pad_edge=False)
    rows = _with_those_beside(rows)
    for row in rows:
        verdict, name, *rest = *_cells(row), marks.get(_remark(row), "")
        cells = map(Text, (verdict, name[:_WIDEST_NAME], *rest))
        table.add_row(*cells, style=_COLOURS.get(row.verdict, "yellow" * row.is_worse))
    printed = io.StringIO()
    Console(file=printed, width=_UNWRAPPED, height=1, force_terminal=colour).print(table)
    names = ["", *(one_line(row.name) for row in rows)]
    pairs = zip(printed.getvalue().splitlines(), names, strict=False)
    return [line.replace(name[:_WIDEST_NAME], name, 1).rstrip() for line, name in pairs]


def _with_those_beside(rows: list[Row]) -> list[Row]:
    return [each for row in rows for each in (row, row.beside) if each]


def _is_quiet(row: Row) -> bool:
    return row.verdict in _QUIET and not row.is_worse


def _word(row: Row) -> str:
    """The verdict, except that a pass which is certainly worse says so."""
    if row.verdict is not Verdict.PASS or not row.is_worse:
        return str(row.verdict)
    if row.two_sided:
        return "changed"
    is_speed = row.unit == "instructions" or Rule.of(row.unit or "", {}, 0).power_of_time
    return "slower" if is_speed else "worse"


def _cells(row: Row) -> tuple[str, ...]:
    limit = ABSENT
    if row.threshold is not None and row.ratio is not None:
        limit = f"≥ {1 - row.threshold:g}" if row.higher_is_better else f"≤ {1 + row.threshold:g}"
        if row.two_sided:
            limit = f"1 ± {row.threshold:g}"
    return (
        _word(row),
        one_line(row.name),
        _value(row.base, row.unit),
        _value(row.head, row.unit),
        ABSENT if row.ratio is None else _ratio(row.ratio),
        " to ".join(map(_ratio, row.interval)) if row.interval else ABSENT,
        limit,
        ABSENT if row.detectable is None else _percent(row.detectable),
    )


def _percent(share: float) -> str:
    return f"{share:.1%}" if share < 10 else ">1000%"


def _reach(rows: list[Row]) -> str:
    """What size of worsening could have slipped through."""
    passed = (each for each in rows if each.verdict in (Verdict.PASS, Verdict.IMPROVED))
    if not (sizes := [each.detectable for each in passed if each.detectable is not None]):
        return ""
    usual, most = _percent(median_high(sizes)), _percent(max(sizes))
    half = "" if usual == most else f", and of {usual} in half of them"
    return f"This run could have caught a worsening of {most} in any benchmark that passed{half}."


def _cause(cause: Cause) -> tuple[str, str, str]:
    """The function, its growth, and its calls if they differ."""
    old, new = map(plain, cause.calls)
    calls = f"{old} → {new} calls" if old != new else ""
    if calls and cause.caller:
        calls += f", from {cause.caller}"
    place = f"{cause.function} ({cause.file}:{cause.line})"
    return one_line(place), f"+{with_prefix(cause.seconds, 's')}", one_line(calls)


def _value(number: float | None, unit: str | None) -> str:
    if number is None:
        return ABSENT
    unit = one_line("" if unit == "unit" else unit or "")
    measure, slash, rest = unit.partition("/")
    if unit == "instructions":
        return with_prefix(number, " instr.")
    if measure in _SYMBOLS and number > 0:
        return with_prefix(number, _SYMBOLS[measure] + slash + rest)
    return f"{number:.4g} {unit}".rstrip()


def _ratio(ratio: float) -> str:
    if ratio < 100:
        return f"{ratio:.3f}"
    return f"{ratio:.0f}" if ratio < 1e6 else ">1e6"


def _remark(row: Row) -> str:
    culprit = row.culprit.description if row.culprit else ""
    return one_line("; ".join(filter(None, (row.note, culprit))))


def _remarks(rows: list[Row]) -> dict[str, list[Row]]:
    """Rows with the same remark share it, and the first one's output stands for them all."""
    groups = defaultdict(list)
    for row in _with_those_beside(rows):
        if remark := _remark(row):
            groups[remark].append(row)
    return groups


def _output(row: Row) -> str:
    return printable(row.output) if row.verdict is Verdict.BROKEN else ""


def _tally(rows: list[Row]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(map(_word, rows)).items())


def _side(name: str, commit: str | None) -> str:
    if commit is None:
        return name
    return commit[:8] if commit.startswith(name) else f"{name} ({commit[:8]})"


def _summary(report: Report) -> str:
    head, base = _side(report.head, report.head_commit), _side(report.base, report.base_commit)
    tally = f": {_tally(report.rows)}" if report.rows else ""
    return one_line(f"{head} against {base}{tally}, in {report.seconds:.1f} s, seed {report.seed}")


def _markdown_rows(rows: list[Row]) -> str:
    table = [(*_HEADINGS, "note"), ("---", "---", *["---:"] * 6, "---")]
    parts = [_markdown_table(table, [(*_cells(n), _remark(n)) for n in _with_those_beside(rows)])]
    for row in (each for each in rows if each.causes):
        top = [("of the growth", "function", "added time", "calls"), ("---:", "---", "---:", "---")]
        causes = [(f"{each.share:.0%}", *_cause(each)) for each in row.causes]
        parts += [f"Why {_escape(one_line(row.name))} is slower:", _markdown_table(top, causes)]
    for first, *_ in _remarks(rows).values():
        if output := _output(first):
            parts += [f"Output of {_escape(one_line(first.name))}:", _fenced(output)]
    return "\n\n".join(parts)


def _markdown_table(top: Sequence[Sequence[str]], body: Sequence[Sequence[str]]) -> str:
    lines = [*top, *(list(map(_escape, cells)) for cells in body)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _escape(text: str) -> str:
    """A word joiner after @ and # stops GitHub from notifying someone or linking an issue."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$#!]", r"\\\g<0>", text)
    return re.sub(r"[@#]", r"\g<0>&#8288;", escaped)


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{printable(text)}\n{fence}"
