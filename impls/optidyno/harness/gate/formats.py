"""Writes a report as a terminal table, Markdown, JUnit XML or JSON."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import asdict
from xml.etree import ElementTree

from optidyno.harness.gate.report import EXIT_STATUS, Report, Row, Verdict
from optidyno.harness.units import ABSENT, with_prefix

_HEADINGS = ("verdict", "benchmark", "BASE", "HEAD", "ratio", "interval", "limit")
_COLOURS: dict[str, int] = {
    Verdict.BROKEN: 35,
    Verdict.REGRESSION: 31,
    Verdict.INCONCLUSIVE: 33,
    Verdict.IMPROVED: 32,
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
_WIDEST_COLUMN = 80  # a longer name pushes only its own row out of line


def to_text(report: Report, colour: bool) -> str:
    """Lines are never wrapped, so that a name can be searched for in a CI log."""
    remarks = _remarks(report.rows)
    numbers = {remark: f"  [{number}]" for number, remark in enumerate(remarks, 1)}
    marks = {_one_line(row.name): numbers.get(_remark(row), "") for row in report.rows}
    table = [_HEADINGS, *map(_cells, report.rows)] if report.rows else []
    widths = [min(max(map(len, column)), _WIDEST_COLUMN) for column in zip(*table, strict=True)]
    lines = []
    for cells in table:
        line = "  ".join(
            cell.ljust(width) if column < 2 else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(cells, widths, strict=True))
        )
        code = _COLOURS.get(cells[0]) if colour else None
        lines.append((f"\x1b[{code}m{line}\x1b[0m" if code else line) + marks.get(cells[1], ""))
    for number, (remark, (first, *others)) in enumerate(remarks.items(), 1):
        more = f" and {len(others)} more" if others else ""
        lines += ["", f"[{number}] {_one_line(first.name)}{more}: {remark}"]
        lines += [f"    {line}" for line in _output(first).splitlines()[-_OUTPUT_LINES:]]
    return "\n".join([*lines, "", f"{report.verdict.upper()}  {_summary(report)}"]).lstrip("\n")


def to_markdown(report: Report) -> str:
    parts = [f"### Benchmark gate: {report.verdict}", _escape(f"Compared {_summary(report)}.")]
    if report.problem:
        parts.append(_fenced(report.problem))
    if notable := [row for row in report.rows if row.verdict not in _QUIET]:
        parts.append(_markdown_rows(notable))
    if quiet := [row for row in report.rows if row.verdict in _QUIET]:
        opening = f"<details><summary>{_tally(quiet)}</summary>"
        parts += [opening, _markdown_rows(quiet), "</details>"]
    return "\n\n".join(parts) + "\n"


def to_junit(report: Report) -> str:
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
        name = _one_line(row.name.removeprefix(f"{group}."))
        case = ElementTree.SubElement(
            suite, "testcase", classname=_one_line(group), name=name, time=f"{row.seconds:.3f}"
        )
        figures = zip(_HEADINGS[2:], _cells(row)[2:], strict=True)
        measured = ", ".join(f"{heading} {cell}" for heading, cell in figures if cell != ABSENT)
        message = f"{row.verdict}: {'; '.join(filter(None, (_remark(row), measured)))}"
        if tag := _JUNIT_TAGS.get(row.verdict):
            ElementTree.SubElement(case, tag, message=message).text = _printable(row.output)
        else:
            ElementTree.SubElement(case, "system-out").text = message
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"


def to_json(report: Report) -> str:
    header = {"format": "optidyno-gate", "version": 1, "verdict": report.verdict}
    document = header | {"exit_status": EXIT_STATUS[report.verdict]} | asdict(report)
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def _cells(row: Row) -> tuple[str, ...]:
    limit = ABSENT
    if row.threshold is not None and row.ratio is not None:
        limit = f"≥ {1 - row.threshold:g}" if row.higher_is_better else f"≤ {1 + row.threshold:g}"
    return (
        str(row.verdict),
        _one_line(row.name),
        _value(row.base, row.unit),
        _value(row.head, row.unit),
        ABSENT if row.ratio is None else _ratio(row.ratio),
        " to ".join(map(_ratio, row.interval)) if row.interval else ABSENT,
        limit,
    )


def _value(number: float | None, unit: str | None) -> str:
    if number is None:
        return ABSENT
    unit = _one_line("" if unit == "unit" else unit or "")
    measure, slash, rest = unit.partition("/")
    if measure in _SYMBOLS and number > 0:
        return with_prefix(number, _SYMBOLS[measure] + slash + rest)
    return f"{number:.4g} {unit}".rstrip()


def _ratio(ratio: float) -> str:
    if ratio < 100:
        return f"{ratio:.3f}"
    return f"{ratio:.0f}" if ratio < 1e6 else ">1e6"


def _remark(row: Row) -> str:
    culprit = row.culprit.description if row.culprit else ""
    return _one_line("; ".join(filter(None, (row.note, culprit))))


def _remarks(rows: list[Row]) -> dict[str, list[Row]]:
    """Rows with the same remark share it, and the first one's output stands for them all."""
    groups = defaultdict(list)
    for row in rows:
        if remark := _remark(row):
            groups[remark].append(row)
    return groups


def _output(row: Row) -> str:
    return _printable(row.output) if row.verdict is Verdict.BROKEN else ""


def _tally(rows: list[Row]) -> str:
    return ", ".join(f"{count} {name}" for name, count in Counter(r.verdict for r in rows).items())


def _side(name: str, commit: str | None) -> str:
    if commit is None:
        return name
    return commit[:8] if commit.startswith(name) else f"{name} ({commit[:8]})"


def _summary(report: Report) -> str:
    head, base = _side(report.head, report.head_commit), _side(report.base, report.base_commit)
    tally = f": {_tally(report.rows)}" if report.rows else ""
    return _one_line(f"{head} against {base}{tally}, in {report.seconds:.1f} s, seed {report.seed}")


def _markdown_rows(rows: list[Row]) -> str:
    table = [(*_HEADINGS, "note"), ("---", "---", *["---:"] * 5, "---")]
    table += [(*map(_escape, _cells(row)), _escape(_remark(row))) for row in rows]
    parts = ["\n".join(f"| {' | '.join(cells)} |" for cells in table)]
    for first, *_ in _remarks(rows).values():
        if output := _output(first):
            parts += [f"Output of {_escape(_one_line(first.name))}:", _fenced(output)]
    return "\n\n".join(parts)


def _escape(text: str) -> str:
    """A word joiner after @ and # stops GitHub from notifying someone or linking an issue."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$#!]", r"\\\g<0>", text)
    return re.sub(r"[@#]", r"\g<0>&#8288;", escaped)


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{_printable(text)}\n{fence}"


def _printable(text: str) -> str:
    """Control characters would steer a terminal, and XML cannot hold them."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def _one_line(text: str) -> str:
    return _printable(" ".join(text.split()))
