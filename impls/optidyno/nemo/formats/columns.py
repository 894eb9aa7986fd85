"""Tells a CSV's parameters from its measurements.

Parameters usually come first, repeat their values, and between them tell the rows apart.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any

STATUS = re.compile(r"status|outcome|valid|ok|correct|success", re.I)
COUNTER = re.compile(r"id|index|row|run|trial|rep|repeat|repetition|#|unnamed: \d+", re.I)
_REMARK = re.compile(r"error|notes?|comments?|detail|date|timestamp", re.I)
_LIKE_A_METRIC = re.compile(
    r"time|second|latency|power|watt|energy|joule|flop|throughput|bandwidth|memory|temperature",
    re.I,
)


def likely_parameters(table: Mapping[str, list[Any]], measured: Collection[str]) -> list[str]:
    names = [n for n in table if not any(each.fullmatch(n) for each in (STATUS, COUNTER, _REMARK))]
    rows = dict.fromkeys(zip(*(table[name] for name in names), strict=True))
    chosen: list[str] = []
    keys: list[tuple[Any, ...]] = [()] * len(rows)
    is_past_a_metric = is_past_the_parameters = is_scattered = False
    for name, column in zip(names, zip(*rows, strict=True), strict=False):
        are_apart = bool(chosen) and len(set(keys)) == len(keys)
        is_varied = len(set(column)) > len(column) / 2
        is_fractional = any(isinstance(n, float) and not n.is_integer() for n in column)
        if name in measured or _LIKE_A_METRIC.search(name):
            # Such as power_limit, which is a setting if it is needed to tell rows apart.
            is_metric = are_apart or is_varied or (is_fractional and name in measured)
        elif is_past_a_metric:
            is_metric = (are_apart and is_past_the_parameters) or (is_varied and is_fractional)
        else:
            is_metric = are_apart and is_varied and is_fractional and not is_scattered
        if is_metric:
            is_past_a_metric, is_past_the_parameters = True, bool(chosen)
            continue
        chosen.append(name)
        is_scattered |= is_varied and is_fractional
        keys = [(*key, cell) for key, cell in zip(keys, column, strict=True)]
    return chosen
