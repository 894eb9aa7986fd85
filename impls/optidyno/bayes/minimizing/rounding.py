"""Finds the pending point behind each that an `Optimizer` is told, which may have been rounded."""

from decimal import Decimal
from typing import Any

import numpy as np

from optidyno.bayes.arrays import Floats
from optidyno.bayes.minimizing.box import Box
from optidyno.bayes.minimizing.feasible.region import Region
from optidyno.bayes.minimizing.trials import Proposal, Trials
from optidyno.core import checks
from optidyno.core.errors import InvalidInput

_LEAST_REACH, _MOST_REACH = 0.01, 0.05
"""The shares of a variable's range by which a told point may miss the one that was asked."""
_SIX_DIGITS = 5e-6


def identify(given: Any, trials: Trials, region: Region) -> list[tuple[Floats, Proposal | None]]:
    """Checks the told solutions. Gives each as it is to be recorded, with its open proposal."""
    box = region.box
    told = checks.points("points", given, box.least - np.inf, box.most + np.inf)
    is_whole = abs(told - np.rint(told)) <= checks.ROUND_TRIP * np.maximum(abs(told), 1)
    if (wrong := box.is_integer & ~is_whole).any():
        row, place = np.argwhere(wrong)[0].tolist()
        raise InvalidInput(f"points[{row}, {place}] = {told[row, place]} must be a whole number")
    told = np.where(box.is_integer, np.rint(told) + 0.0, told)
    exact = {row.tobytes() for row in told}
    waiting = [n for n in trials.open if n.is_asked or n.solution.tobytes() in exact]
    asked, pairs = trials.solutions_of(waiting), []
    for row, solution in enumerate(told):
        gaps, reach = _gaps_and_reach(box, asked, solution)
        if not _is_round(solution) and (trials.solutions == solution).all(axis=1).any():
            reach = 0 * reach  # a second measurement must not settle a pending neighbour
        near = np.flatnonzero((gaps <= reach).all(axis=1)).tolist()
        pairs += [(gaps[place].sum(), row, place) for place in near]
    settled: dict[int, Proposal] = {}
    for _, row, place in sorted(pairs):  # the nearest first, so no exact pair is broken up
        if row not in settled and waiting[place] not in settled.values():
            settled[row] = waiting[place]
            told[row] = _recorded(region, told[row], asked[place])
    told = box.rounded(box.bounds.points("points", told))
    return [(solution, settled.get(row)) for row, solution in enumerate(told)]


def _recorded(region: Region, told: Floats, asked: Floats) -> Floats:
    """As told, unless digits lost on the way back have put it past a bound or a constraint."""
    box = region.box
    told = told.clip(box.least, box.most)
    if region.is_feasible(told):
        return told
    is_same = abs(told / 2 - asked / 2) <= _SIX_DIGITS * abs(asked) / 2
    is_same[box.modelled] |= abs(box.points_of(told) - box.points_of(asked)) <= _SIX_DIGITS
    return asked if is_same.all() else told


def _gaps_and_reach(box: Box, asked: Floats, told: Floats) -> tuple[Floats, Floats]:
    """As shares of each range, on its own scale: the gaps to each row, and how wide they may be."""

    def halved(values: Floats) -> Floats:
        return np.where(box.is_log, np.log(values), values) / 2

    least = np.full(len(told), _LEAST_REACH)
    least[box.modelled] *= box.widths  # constraints may leave far less than the bounds
    with np.errstate(all="ignore"):
        spans = halved(box.most) - halved(box.least)
        spans = np.where(box.least < box.most, spans, abs(box.least) / 2).clip(1e-300)
        blur = _last_places(told) / 2
        hidden = np.where(box.is_log, -np.log1p(-blur / told), blur) / 2 / spans
        # The next integer is another point, unless float32 or zeros at the end can hide the gap.
        whole = np.where(asked.astype(np.float32) == told, np.inf, hidden * (blur > 1))
        reach = np.where(box.is_integer, whole.clip(0, least), hidden.clip(least, _MOST_REACH))
        return abs(halved(asked) - halved(told)) / spans, reach


def _last_places(solution: Floats) -> Floats:
    """What each coordinate may have been rounded to: 0.01 for 2.75, and 10 for 120."""
    numbers = (Decimal(repr(each)).normalize() for each in solution.tolist())
    return np.array([10.0 ** int(each.as_tuple().exponent) for each in numbers])


def _is_round(solution: Floats) -> bool:
    """It has few enough digits that another point may have been rounded to it."""
    return all(float(f"{each:.12g}") == each for each in solution)
