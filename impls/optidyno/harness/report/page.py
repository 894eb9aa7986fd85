"""Lays the topics out as one HTML file."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from optidyno.core.backend import SYSTEMS
from optidyno.harness import units
from optidyno.harness.compare.store import Comparison
from optidyno.harness.report import accuracy, energy, peers, published, trends
from optidyno.harness.report.cards import Topic
from optidyno.harness.report.sources import Evidence

TITLES = {
    "de": "Differential evolution",
    "boolgp": "Genetic programming",
    "bayes": "Bayesian optimisation",
    "nemo": "NEMO, the tuner",
}


class Section(NamedTuple):
    """A part of the page, with a link at the top."""

    anchor: str
    title: str
    topics: Sequence[Topic]


class Tile(NamedTuple):
    """A system's summary, at the head of the page."""

    anchor: str
    title: str
    figure: str
    lines: list[str]


def _tile(system: str, workloads: Sequence[Comparison]) -> Tile:
    leads, lines = list(peers.leads(workloads)), []
    level = f"{sum(each.is_level for each in leads)} of {len(leads)}"
    if speeds := sorted(each.speed for each in leads if each.speed):
        ends = dict.fromkeys(map(units.plain, (speeds[0], speeds[-1])))
        figure = f"{'–'.join(ends)}×"
        lines = ["the speed of the fastest peer that ran", f"Level or ahead on {level} workloads"]
    elif leads:
        figure, lines = level, ["workloads level with the best peer, or ahead"]
    else:
        figure, lines = units.ABSENT, ["no peer was measured"]
    if verdicts := [target.is_met for each in workloads for target in each.targets]:
        lines.append(f"Targets met: {sum(verdicts)} of {len(verdicts)}")
    return Tile(system, TITLES[system], figure, lines)


def _section(evidence: Evidence, system: str) -> Section:
    topics = [each.topic(evidence, system) for each in (peers, energy, accuracy)]
    topics += trends.topics(evidence.history, system, evidence.changes)
    return Section(system, TITLES[system], topics)


def _history_tiles(evidence: Evidence) -> list[Tile]:
    readings, worse = evidence.history.readings, [n for n in evidence.changes if n.is_worse]
    newest = [f"Newest: {n.size} at {n.reading.commit.name}" for n in worse[:1]]
    lines = [f"for the worse, and {len(evidence.changes) - len(worse):,} for the better", *newest]
    cases = {(each.benchmark.name, each.parameters) for each in readings}
    days = dict.fromkeys(f"{end(n.commit.date for n in readings):%Y-%m-%d}" for end in (min, max))
    return [
        Tile("changes", "Change points", f"{len(worse):,}", lines),
        Tile("history", "Benchmarks", f"{len(cases):,}", ["counting each set of parameters"]),
        Tile("commits", "Commits", f"{len({n.commit for n in readings}):,}", [" to ".join(days)]),
    ]


def render(evidence: Evidence, links: Sequence[tuple[str, str]] = ()) -> str:
    """The whole page. `links` are the titles and addresses of the other pages of its site."""
    history, sections = evidence.history, []
    systems = {each.benchmark.system for each in history.readings}
    is_ours = bool(evidence.workloads or systems - {""})
    if is_ours:
        sections += [_section(evidence, each) for each in SYSTEMS]
        sections.append(Section("published", "Published results", published.topics(evidence)))
    if systems:
        table = trends.change_points(history, evidence.changes)
        sections.append(Section("changes", "Change points", [table]))
        if "" in systems:
            topics = list(trends.topics(history, "", evidence.changes))
            sections.append(
                Section("history", "Other benchmarks" if is_ours else "History", topics)
            )
        sections.append(
            Section("commits", "Commits", [trends.commits(history, evidence.uncommitted)])
        )
    tiles = [_tile(n, evidence.of(n)) for n in SYSTEMS] if is_ours else _history_tiles(evidence)
    hardware = {each.machine for each in evidence.workloads} | {*evidence.history.hardware.values()}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        title="optidyno report" if is_ours else evidence.project or "Benchmarks",
        is_ours=is_ours,
        links=links,
        tiles=tiles,
        sections=sections,
        hardware=sorted(hardware),
    )
