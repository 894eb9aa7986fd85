"""Which of a CSV's columns are inputs, which are outputs, and which are left out."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from optidyno.core.errors import InvalidInput

_OUTPUT_NAME = r"(out|output|label|target|class|result)[_ ]?[0-9]*"

Names = tuple[str, ...] | None


class Choice(NamedTuple):
    """The columns that the user named."""

    inputs: Names
    outputs: Names
    ignore: Names

    @staticmethod
    def of(inputs: object, outputs: object, ignore: object) -> "Choice":
        return Choice(
            _names("inputs", inputs), _names("outputs", outputs), _names("ignore", ignore)
        )

    @property
    def names(self) -> set[str]:
        """All of them, in lower case."""
        return {name.lower() for names in self for name in names or ()}


def choose(
    header: list[str], choice: Choice, is_binary: Callable[[int], bool]
) -> tuple[list[int], list[int]]:
    """The places of the inputs and of the outputs."""
    inputs, outputs, ignored = ([_place(name, header) for name in each or ()] for each in choice)
    for place in sorted({*ignored} & {*inputs, *outputs}):
        raise InvalidInput(f"the column {header[place]!r} is both chosen and left out")
    named = {*inputs, *outputs, *ignored}
    rest = {place: cell.lower() for place, cell in enumerate(header) if cell and place not in named}
    if choice.outputs is None:
        if not rest:
            raise InvalidInput("no column is left to be the output")
        outputs = _likely_outputs(rest, [*filter(is_binary, rest)] if inputs else [*rest])
    if choice.inputs is None:
        inputs = [place for place in rest if place not in outputs]
    return inputs, outputs


def _likely_outputs(names: dict[int, str], usable: list[int]) -> list[int]:
    """`usable` lacks the columns of text that are left out."""

    def matching(pattern: str) -> list[int]:
        return [place for place, name in names.items() if re.fullmatch(pattern, name)]

    if outputs := matching(_OUTPUT_NAME):
        return outputs
    # y is as often an input, as in x, y, z. So it counts only at one end.
    if (ys := matching("y_?[0-9]*")) and (max(usable + ys) in ys or ys == [min(usable + ys)]):
        return ys
    # With several to choose from, a last column of text is refused and not passed over.
    return usable if len(usable) == 1 else [max(names)]


def _names(argument: str, value: object) -> Names:
    if value is None:
        return None
    if not isinstance(value, Iterable):
        raise InvalidInput(f"{argument} must be a list of columns' names, not {value!r:.40}")
    return (value,) if isinstance(value, str) else tuple(map(str, value))


def _place(name: str, header: list[str]) -> int:
    matches = [place for place, cell in enumerate(header) if cell and cell == name] or [
        place for place, cell in enumerate(header) if cell and cell.lower() == name.lower()
    ]
    if len(matches) != 1:
        raise InvalidInput(f"{name!r} must name one column, of {', '.join(map(repr, header))}")
    return matches[0]
