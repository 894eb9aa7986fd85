"""Tells a CSV's parameters from its measurements and its running numbers.

Parameters usually come first, repeat their values, and between them tell the rows apart.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from optidyno.nemo.formats.cells import NUMBERS

Columns = Mapping[str, Sequence[Any]]

_REPEAT = re.compile(r"run|trial|rep|repeat|repetition", re.I)
_IDENTIFIER = re.compile(
    r"id|#|seq|unnamed: \d+|(run|trial|job|task)([ _]?(id|number|no|name))?", re.I
)
_POSITION = re.compile(r"index|idx|row|number|nr\.?|no\.?", re.I)
_COUNT = re.compile(r"\D*(\d{1,18})(\.0)?")
_REMARK = re.compile(r"error|notes?|comments?|detail|date|timestamp", re.I)
# What the web pages of W&B and MLflow put before a run's parameters.
_TRACKED = {"Name", "User", "Tags", "Created", "Runtime", "Sweep", "Duration", "Source Type"}
_TRACKED |= {"Source Name", "Run ID", "Start Time"}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
METRIC = re.compile(
    r"time|second|latency|power|watt|energy|joule|flop|throughput|bandwidth|memory|temperature"
    r"|^(ms|us|m?secs?)$",
    re.I,
)
"""Finds the word in a name that marks a measurement."""
_MAYBE_METRIC = re.compile(
    r"(?<![a-z])(bytes|cycles|ticks|registers|regs|spills|instructions|misses|faults|allocs"
    r"|allocations|elapsed|duration|score|loss|accuracy|errors|area|luts|(max|ave|peak)?rss)"
    r"(?![a-z])",
    re.I,
)
_SETTING = re.compile(
    r"^(n|num|max|min)_(?!rss)|limit|budget|buffer|block|chunk|batch|tile|timeout|interval|seed",
    re.I,
)
_LEAST_SERIAL_NUMBER = 100
# The prefix that a tool gives its parameters, and how another of its columns begins.
_EXPORTS = {
    "params_": ("number", "datetime_start"),  # Optuna
    "params.": ("run_id", "metrics."),  # MLflow
    "config/": ("",),  # Ray Tune
    "param_": ("mean_test_",),  # scikit-learn
}


def is_counter(name: str) -> bool:
    """Whether the name is one that a running number has."""
    return any(each.fullmatch(name) for each in (_REPEAT, _IDENTIFIER, _POSITION))


def is_running_number(name: str, table: Columns) -> bool:
    """Whether a column's name and values show that it counts rows, or a configuration's repeats."""
    if not is_counter(name):
        return False
    cells, values = table[name], set(table[name]) - {""}
    is_unique = len(values) == len(cells) - cells.count("")
    found = [_COUNT.fullmatch(str(value)) for value in values]
    counts = sorted(int(each[1]) for each in found if each)
    steps = [after - before for before, after in pairwise(counts)]
    # A few rows may have been deleted.
    if not all(found) or (steps and 2 * steps.count(1) <= len(steps)):
        is_round = math.gcd(*counts) > 1 or all(each.bit_count() == 1 for each in counts)
        is_setting = all(found) and is_round and counts[0] < _LEAST_SERIAL_NUMBER
        return is_unique and bool(_IDENTIFIER.fullmatch(name)) and not is_setting
    if is_unique or _REPEAT.fullmatch(name) or not steps:
        return True
    # Joined files number their rows twice. A grid's rows repeat too, but tell its cells apart.
    rest = [n for n in table if not (is_counter(n) or METRIC.search(n))]
    rest = [n for n in rest if len(set(table[n])) <= len(values)]
    return _count(table, rest) == _count(table, [*rest, name])


def likely_parameters(
    table: Columns, measured: Collection[str], running: Collection[str]
) -> list[str]:
    """The columns that were set, given some known to be measured, and the running numbers."""
    for prefix, signs in _EXPORTS.items():
        marked = [name for name in table if name.startswith(prefix)]
        if marked and any(name.startswith(signs) for name in table):
            return marked
    names = [n for n in table if not (_REMARK.fullmatch(n) or _MOMENT.match(str(table[n][0])))]
    tracked = _TRACKED if len(_TRACKED & table.keys()) > 3 else ()
    names = [name for name in names if name not in running and name not in tracked]
    rows = dict.fromkeys(zip(*(table[name] for name in names), strict=True))
    distinct = dict(zip(names, zip(*rows, strict=True), strict=True))
    chosen = _by_place(distinct, measured)
    for name in chosen[::-1]:
        if _is_counted(name, distinct, chosen, measured):
            chosen.remove(name)
    numeric = [n for n in table if n not in running and any(type(c) in NUMBERS for c in table[n])]
    if numeric and set(numeric) <= set(chosen) and not measured:  # a table needs a metric
        chosen.remove(numeric[-1])
    limits = [name for name in names if "limit" in name.lower() and name not in measured]
    if _count(table, chosen := chosen or limits) == 1:  # `row` may be all that varies
        chosen = [name for name in running if _POSITION.fullmatch(name)][-1:] + chosen
    return chosen


def _count(table: Columns, names: Iterable[str]) -> int:
    """How many different rows these columns have."""
    return len(set(zip(*(table[name] for name in names), strict=True))) or 1


def _is_fractional(values: Iterable[Any]) -> bool:
    return any(isinstance(value, float) and not value.is_integer() for value in values)


def _by_place(table: Columns, measured: Collection[str]) -> list[str]:
    """From the left, the columns up to those that look measured. No row repeats."""
    chosen: list[str] = []
    groups: list[int] = []  # rows that the chosen columns do not tell apart share a number
    are_apart = is_past_a_metric = is_past_the_parameters = is_scattered = False
    for name, column in table.items():
        is_varied, is_fractional = len(set(column)) > len(column) / 2, _is_fractional(column)
        if name in measured or METRIC.search(name):
            # Such as power_limit, which is a setting if it is needed to tell rows apart.
            is_metric = are_apart or is_varied or (is_fractional and name in measured)
        elif _MAYBE_METRIC.search(name) and is_varied and not _are_round(column) and not chosen:
            is_metric = not _SETTING.search(name) and len(table) > 2
        elif is_past_a_metric:
            is_metric = (are_apart and is_past_the_parameters) or (is_varied and is_fractional)
        else:
            is_metric = are_apart and is_varied and is_fractional and not is_scattered
        if is_metric:
            is_past_a_metric, is_past_the_parameters = True, bool(chosen)
            continue
        chosen.append(name)
        is_scattered |= is_varied and is_fractional
        if not are_apart:
            seen: dict[tuple[int, Any], int] = {}
            keys = zip(groups or [0] * len(column), column, strict=True)
            groups = [seen.setdefault(key, len(seen)) for key in keys]
            are_apart = len(seen) == len(column)
    return chosen


def _are_round(values: Iterable[Any]) -> bool:
    """Whether most of the numbers are round, as the settings 12, 500, 511 and 512 are."""
    numbers = [value for value in values if type(value) in NUMBERS]
    whole = (int(number) for number in numbers if number % 1 == 0)
    rounds = sum(n <= 100 or n % 50 == 0 or n % 16 == 0 or (n + 1).bit_count() == 1 for n in whole)
    return len(numbers) < 3 or 2 * rounds >= len(numbers)


def _follows_a_sweep(name: str, table: Columns, before: list[str]) -> bool:
    """Whether varied whole numbers come after columns that have every combination of values.

    Only that shows a metric by its values alone. In a random search, all columns would pass.
    """
    values, rows = set(table[name]), len(table[name])
    is_whole = all(type(value) is int for value in values if not isinstance(value, str))
    if not (before and is_whole and len(values) > rows / 2):
        return False
    numbers = [value for value in values if type(value) is int]
    if all(number.bit_count() == 1 for number in numbers):  # such as a product of block sizes
        return False
    swept, combinations = [], 1
    for each in before:
        if combinations < rows and (size := len(set(table[each]))) > 1:
            swept.append(each)
            combinations *= size
    if not 1 < combinations <= rows:
        return False
    if len(swept) == 1 and (_are_round(values) or not _are_round(set(table[swept[0]]))):
        return False
    return combinations == _count(table, swept) == _count(table, [*swept, name])


def _is_counted(name: str, table: Columns, chosen: list[str], measured: Collection[str]) -> bool:
    """Whether a column that its place makes a parameter is a metric, such as one in bytes."""
    cells, names, rest = table[name], list(table), [each for each in chosen if each != name]
    if not rest or (_SETTING.search(name) and name not in measured):
        return False
    is_named = name in measured or METRIC.search(name) or _MAYBE_METRIC.search(name)
    is_late = any(n not in chosen for n in names[names.index(rest[-1]) : names.index(name)])
    if is_named:  # its cells may have units, as in 512K
        is_likely = any(str(cell).lstrip("-")[:1].isdigit() for cell in cells)
    else:
        is_likely = is_late and all(type(cell) in NUMBERS for cell in cells)
    if not is_likely:
        return _follows_a_sweep(name, table, chosen[: chosen.index(name)])
    values, others, rows = set(cells), _count(table, rest), _count(table, chosen)
    if others == rows:  # the other parameters settle its value
        return len(values) > 1
    # Repeats of a run differ in it.
    return others > 1 and len(values) > rows / 2 and (name in measured or not _are_round(values))
