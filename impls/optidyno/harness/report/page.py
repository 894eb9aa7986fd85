"""Lays the topics out as one HTML file."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2

from optidyno.core.backend import SYSTEMS
from optidyno.harness import units
from optidyno.harness.compare.store import Comparison
from optidyno.harness.report import accuracy, charts, energy, peers, published, trends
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
        lines = ["the speed of the fastest peer that ran", f"Level or ahead: {level}"]
    elif leads:
        figure, lines = level, ["workloads level with the best peer, or ahead"]
    else:
        figure, lines = units.ABSENT, ["no peer was measured"]
    if verdicts := [target.is_met for each in workloads for target in each.targets]:
        lines.append(f"Targets met: {sum(verdicts)} of {len(verdicts)}")
    return Tile(system, TITLES[system], figure, lines)


def _section(evidence: Evidence, system: str) -> Section:
    topics = [each.topic(evidence, system) for each in (peers, energy, accuracy)]
    return Section(system, TITLES[system], [*topics, *trends.topics(evidence.history, system)])


def render(evidence: Evidence) -> str:
    """The whole page."""
    sections = [_section(evidence, each) for each in SYSTEMS]
    sections.append(Section("published", "Published results", published.topics(evidence)))
    if evidence.history.readings:
        sections.append(Section("commits", "Commits", [trends.commits(evidence.history)]))
    hardware = {each.machine for each in evidence.workloads} | {*evidence.history.hardware.values()}
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("page.html").render(
        tiles=[_tile(each, evidence.of(each)) for each in SYSTEMS],
        sections=sections,
        hardware=sorted(hardware),
        to_svg=charts.to_svg,
    )
