"""Finds the rows of a tuning table that sum up the others, such as a last row `Total`."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from optidyno.core.errors import InvalidInput
from optidyno.nemo.formats.cells import NUMBERS, value_of, values_of

_TOTAL = re.compile(r"(.*\s)?((sub|grand)-?)?totals?( .*)?|summe|gesamt(ergebnis)?|somme|totale")
_STATISTICS: dict[str, Callable[[list[Any]], float]] = {
    "sum|all|overall|summary|": math.fsum,
    "mean|average|avg|all|overall|summary|mittelwert|moyenne|": statistics.fmean,
    "geomean|geometric mean": statistics.geometric_mean,
    "median": statistics.median,
    "min|minimum|best": min,
    "max|maximum|best": max,
    "count": len,
    r"std|stdev|std\.? ?dev|standard deviation": statistics.stdev,
}
_LABEL = re.compile("|".join([_TOTAL.pattern, *_STATISTICS, "(25|50|75)%"]))
_LETTER = re.compile("[A-DF-Za-df-z%]")  # not an exponent's e
_ALSO_SETTINGS = ("min", "minimum", "max", "maximum", "all", "best")  # as in threads=max
_MOST_AT_THE_END = 16


def _word(text: str) -> str:
    """A label in lower case, without marks or the rest of a phrase such as `Mean (all runs)`."""
    return re.sub(r"^(sum|mean|average|avg|median) .*", r"\1", text.lower().strip(":.* "))


def _number(text: str) -> Any:
    return value if type(value := value_of(text.replace(",", "."))) in NUMBERS else None


def find(header: list[str], columns: Sequence[Sequence[str]], lines: Sequence[int]) -> set[int]:
    """The summary rows. A label alone does not make one, since `sum` or `max` can be a setting."""
    labels = _labelled(header, columns)
    others = [row for row in range(len(lines)) if row not in labels] if labels else []

    @cache
    def usual(place: int) -> tuple[list[Any], bool, bool]:
        """A column's numbers in the other rows, and whether it has no words, and no blanks."""
        texts = [columns[place][row].replace(",", ".") for row in others]
        numbers = [value for value in values_of(texts) if type(value) in NUMBERS]
        return numbers, 0 < len(numbers) == sum(map(bool, texts)), all(texts)

    @cache
    def statistic(place: int, pattern: str) -> float:
        try:
            return _STATISTICS[pattern](usual(place)[0])
        except (ValueError, OverflowError):
            return math.nan

    def agrees(text: str, place: int, word: str) -> bool:
        """To the digits that it shows."""
        number = _number(text)
        decimals = len(text.replace(",", ".").partition(".")[2])
        slack = 5e-3 * abs(number) if "e" in text.lower() else 0.51 * 0.1**decimals
        slack += 1e-9 * abs(number)
        patterns = (each for each in _STATISTICS if re.fullmatch(each, word))
        return any(abs(statistic(place, each) - number) <= slack for each in patterns)

    found = set()
    for row, place in labels.items() if others else ():
        cells = [column[row] for column in columns]
        word = _word(cells[place]) if _LABEL.fullmatch(_word(cells[place])) else ""
        is_total = bool(_TOTAL.fullmatch(word))
        numbers = [at for at, cell in enumerate(cells) if header[at] and _number(cell) is not None]
        is_misfit = usual(place)[1]  # a word among numbers
        has_gap = any(not cells[at] and usual(at)[2] for at in range(max(numbers, default=0)))
        adds_up = bool(numbers) and (is_total or len(others) > 1)
        adds_up = adds_up and all(agrees(cells[at], at, "" if is_total else word) for at in numbers)
        if not word:
            is_summary, is_in_doubt = adds_up and has_gap, False
        elif is_total:
            is_summary = is_misfit or has_gap or adds_up
            is_in_doubt = row == len(lines) - 1 and columns[place].count(cells[place]) == 1
        else:
            is_summary = adds_up or (is_misfit and (has_gap or not header[place]))
            is_in_doubt = (is_misfit or has_gap) and word not in _ALSO_SETTINGS
        if is_summary:
            found.add(row)
        elif is_in_doubt:
            raise InvalidInput(
                f"line {lines[row]} has {cells[place]!r:.40}, so it could be a configuration or a "
                "summary of the other rows; delete it, or move it up if it is a configuration"
            )
    return found


def _labelled(header: list[str], columns: Sequence[Sequence[str]]) -> Mapping[int, int]:
    """The rows that have a summary's label, and its column: totals anywhere, others at the end."""
    labels: dict[int, int] = {}
    once = []
    for place, column in enumerate(columns):
        counts = Counter(column if _LETTER.search("".join(column)) else ())
        words = {text: _word(text) for text in counts if text and not text[-1].isdigit()}
        once.append({t for t, w in words.items() if counts[t] == 1 and w and _LABEL.fullmatch(w)})
        totals = {text for text, word in words.items() if _TOTAL.fullmatch(word)}
        if totals and 2 * sum(counts[text] for text in totals) <= len(column):
            labels |= {row: place for row, text in enumerate(column) if text in totals}
    first = next(place for place, name in enumerate(header) if name)
    for row in range(len(columns[0]))[: -_MOST_AT_THE_END - 1 : -1]:
        places = [place for place, column in enumerate(columns) if column[row] in once[place]]
        text = columns[first][row]  # the last row's label may be blank, or in any language
        if row == len(columns[0]) - 1 and _number(text) is None and columns[first].count(text) == 1:
            places.append(first)
        if row not in labels and not places:
            break
        labels.setdefault(row, [*places, 0][0])
    return labels
