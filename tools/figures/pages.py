"""Fills each marked place in a page with its table."""

import re
from collections.abc import Callable
from functools import partial

from optidyno.harness.report.cards import Table
from tools.figures import details, gate, objectives, rows, shortfalls, sources, summary
from tools.figures.stored import ROOT, Results

PAGES = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
TABLES: dict[str, Callable[[Results], Table]] = {
    "headline": partial(summary.table, rows=rows.HEADLINES, has_sources=False),
    "behind": shortfalls.behind,
    "missed": shortfalls.missed,
    **{name: partial(summary.table, rows=each) for name, each in rows.SUMMARIES.items()},
    "objectives": objectives.table,
    "fit_coverage": details.fit_coverage,
    "boolgp_circuits": details.boolgp_circuits,
    "bayes_large": details.bayes_large,
    "boolgp_records": details.boolgp_records,
    "own_kernels": details.own_kernels,
    "gate": gate.table,
    "gate_on_a_gpu": gate.on_a_gpu,
    "files": sources.files,
    "peers": sources.peers,
}
PLACE = re.compile(r"(<!-- figures: (\w+) -->\n).*?(<!-- end -->)", re.S)


def markdown(table: Table) -> str:
    """The table, or a line that says that there is none."""
    if not table.rows:
        return "No measurement is stored.\n"
    lines = (table.headings, ["---"] * len(table.headings), *table.rows)
    return "".join(f"| {' | '.join(each)} |\n" for each in lines)


def filled(text: str, results: Results) -> str:
    """A page's text, with every table made anew."""
    return PLACE.sub(lambda place: place[1] + markdown(TABLES[place[2]](results)) + place[3], text)
