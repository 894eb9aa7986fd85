"""Runs a search on each SIMD lane, and gives a lane the next fit as soon as its own has ended."""

from typing import Any

from optidyno.de.fitting import job
from optidyno.de.fitting.search import answers, restarts, state
from optidyno.devices.cpu import plain


def evaluate(call: Any, lanes: int) -> None:
    """Fills in the sums of so many lanes. The kernel has its own version."""
    call(lanes)


def load(data: Any, lane: int, row: Any) -> None:
    """Copies a fit's data to its lane. The kernel has its own version."""
    data[:, lane] = row[: len(data)]


def run(
    states: Any,
    tables: Any,
    settings: Any,
    kinds: Any,
    call: Any,
    points: Any,
    data: Any,
    sums: Any,
    rows: Any,
    boxes: Any,
    found: Any,
    first: int,
    taken: int,
    rounds: int,
) -> int:
    """Gives how many of the rows have now been taken. `Searches` describes the arguments."""
    lanes, last_box = len(states), len(boxes) - 1
    for _ in range(rounds):
        busy = 0
        for lane in range(lanes):
            s, v = states[lane], tables[lane]
            if s.fit < 0 and taken < len(rows):
                s.fit, key, taken = taken, plain.draw(settings[0].key, first + taken), taken + 1
                restarts.begin(s, v, key, boxes[min(s.fit, last_box)], kinds, found[s.fit])
                load(data, lane, rows[s.fit])
            if s.fit >= 0:
                busy, box = lane + 1, boxes[min(s.fit, last_box)]
                for k in range(v.shape[1]):
                    points[lane, k] = answers.natural(v, box, state.TRIAL, k)
        if not busy:
            break
        evaluate(call, busy)
        if sums[job.COST, 0] == job.PAUSED:
            break
        for lane in range(busy):
            s, v = states[lane], tables[lane]
            if s.fit >= 0:
                box, answer = boxes[min(s.fit, last_box)], found[s.fit]
                ending = restarts.advance(s, v, settings[0], box, sums, lane, points[lane], answer)
                if ending != job.UNFINISHED:
                    restarts.report(s, v, box, answer, ending)
                    s.fit = -1
    for lane in range(lanes):
        s = states[lane]
        if s.fit >= 0:
            box = boxes[min(s.fit, last_box)]
            restarts.report(s, tables[lane], box, found[s.fit], job.UNFINISHED)
    return taken
