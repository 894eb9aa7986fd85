"""A picture of the trade-off. With three metrics or more, each is drawn against the next."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from optidyno.core.plots import BLUE, GREY, ORANGE
from optidyno.nemo.history import OK, Trial
from optidyno.nemo.preferences import Prefer
from optidyno.nemo.types import Config

_WIDE_RATIO = 4


class TradeOff(NamedTuple):
    """The parts of a `Result` that are drawn."""

    prefer: Sequence[Prefer]
    trials: Sequence[Trial]
    front: Sequence[Trial]
    thresholds: dict[str, float]
    solution: Config

    def draw(self, figure: Any) -> None:
        """Fills an empty Matplotlib figure."""
        pairs: list[tuple[Prefer | None, Prefer]] = [*pairwise(self.prefer)]
        pairs = pairs or [(None, self.prefer[0])]
        figure.set_figwidth(figure.get_figwidth() * len(pairs))
        panels = figure.subplots(1, len(pairs), squeeze=False)[0]
        for panel, (across, up) in zip(panels, pairs, strict=True):
            self._draw_panel(panel, across, up)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)

    def _draw_panel(self, panel: Any, across: Prefer | None, up: Prefer) -> None:
        """A lone metric is drawn against the order of the evaluations."""
        numbers = {id(trial): number for number, trial in enumerate(self.trials, 1)}

        def spots(trials: Sequence[Trial]) -> tuple[list[float], list[float]]:
            xs = [n.metrics[across.metric] if across else numbers[id(n)] for n in trials]
            return xs, [each.metrics[up.metric] for each in trials]

        good = [each for each in self.trials if each.status == OK]
        panel.scatter(*spots(good), s=16, color=GREY, label="measured")
        line = {"drawstyle": "steps-post"} if len(self.prefer) == 2 else {"linestyle": ""}
        panel.plot(*spots(self.front), marker="o", ms=5, color=BLUE, label="Pareto front", **line)
        for each, rule in ((across, panel.axvline), (up, panel.axhline)):
            if each and each.metric in self.thresholds:
                label = "threshold" if each is across else None
                rule(self.thresholds[each.metric], color=ORANGE, linestyle="--", label=label)
        chosen = [each for each in good if each.config is self.solution]
        panel.scatter(*spots(chosen), s=260, marker="*", color=ORANGE, zorder=3, label="chosen")
        for each, axis, values in zip((across, up), "xy", spots(good), strict=True):
            title = (
                f"{each.metric} ({'more' if each.maximise else 'less'} is better)" if each else ""
            )
            getattr(panel, f"set_{axis}label")(title or "evaluation", parse_math=False)
            if each and 0 < _WIDE_RATIO * min(values) < max(values):
                panel.set(**{f"{axis}scale": "log"})
