"""Which of the model's arguments are the parameters, and how each is passed."""

import inspect
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, NamedTuple

from optidyno.core.errors import InvalidInput

MOST_PARAMETERS = 500

_POSITIONAL = Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD


class Names(NamedTuple):
    names: tuple[str, ...]
    positional: int
    """So many are passed by position, and the rest by name."""


class _Signature:
    """The model's arguments after x."""

    def __init__(self, model: Callable[..., Any]) -> None:
        try:
            declared = list(inspect.signature(model).parameters.values())
        except ValueError:  # it is compiled
            declared = [Parameter("p", Parameter.VAR_POSITIONAL)]
        declared = declared[bool(declared) and declared[0].kind in _POSITIONAL :]
        plain = [n for n in declared if n.kind in (*_POSITIONAL, n.KEYWORD_ONLY)]
        self.all = [each.name for each in plain]
        self.positional = [each.name for each in plain if each.kind in _POSITIONAL]
        self.needed = [each.name for each in plain if each.default is each.empty]
        self.rest = next((n.name for n in declared if n.kind is n.VAR_POSITIONAL), None)
        self.takes_any_name = any(each.kind is each.VAR_KEYWORD for each in declared)

    def counted(self, what: str, count: int) -> Names:
        names = (self.positional + [f"{self.rest}[{n}]" for n in range(count) if self.rest])[:count]
        if len(names) < count or not count or not set(self.needed) <= set(names):
            hint = "; it takes a pair for each, unlike curve_fit's" * (
                (what, count) == ("bounds", 2)
            )
            listed = ", ".join(dict.fromkeys([*self.positional, *self.needed]))
            raise InvalidInput(
                f"{what} has {count} entries, but the model's parameters are ({listed}){hint}"
            )
        return Names(tuple(names), count)

    def named(self, given: list[str]) -> Names:
        """An argument with a default keeps it, unless it is given. Other names go to `*rest`."""
        names = [each for each in self.all if each in self.needed or each in given]
        others = [each for each in given if each not in self.all and isinstance(each, str)]
        leading = sum(a == b for a, b in zip(names, self.positional, strict=False))
        if self.rest and not self.takes_any_name and leading == len(self.positional):
            return Names((*names[:leading], *others, *names[leading:]), leading + len(others))
        return Names((*names, *others * self.takes_any_name), leading)


def names_of(model: Callable[..., Any], bounds: Any, p0: Any) -> Names:
    """Each of the two is None, a mapping by name, or a list."""
    signature, both = _Signature(model), {"bounds": bounds, "p0": p0}
    given = list(
        dict.fromkeys(n for each in both.values() if isinstance(each, Mapping) for n in each)
    )
    counts = {what: len(each) for what, each in both.items() if isinstance(each, list)}
    if max(len(given), *counts.values(), 0) > MOST_PARAMETERS:
        raise InvalidInput(f"a model may have at most {MOST_PARAMETERS} parameters")
    found, *others = [signature.counted(*each) for each in counts.items()] or [
        signature.named(given)
    ]
    if others and others != [found]:
        raise InvalidInput(f"bounds has {counts['bounds']} entries, but p0 has {counts['p0']}")
    if unknown := [each for each in given if each not in found.names]:
        known = ", ".join(found.names if counts else signature.all)
        raise InvalidInput(f"the model has no parameter {unknown[0]!r}; it has {known}")
    if not found.names:
        raise InvalidInput(
            "give a pair of bounds for each parameter, or a p0, to say how many there are"
        )
    return found
