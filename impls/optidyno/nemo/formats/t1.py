"""The search space of a tuning problem in the T1 format."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import msgspec

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.parameters import is_number
from optidyno.nemo.spaces.restrictions import restrictions_from
from optidyno.nemo.spaces.space import MOST_PARAMETERS
from optidyno.nemo.types import Config

_TYPES = {"int": int, "uint": int, "float": float, "bool": bool, "string": str}
_EARLY_TYPES = {"unsignedint": "uint", "double": "float"}  # KTT's
_CONDITIONS = "conditions", "constraints", "restrictions"


class ConfigurationSpace(dict[str, Any]):
    """A `space` that brings its own restrictions. `nemo.read` makes one from a T1 file.

    `copy` and `|` keep the restrictions, and `dict(space)` leaves them out.
    """

    def __init__(
        self, values: Any, restrictions: Sequence[str] = (), default: Config | None = None
    ) -> None:
        super().__init__(values)
        self.restrictions = tuple(restrictions)
        """The file's conditions."""
        self.default = default
        """The file's default configuration, to pass as `x0`, if it has one that it allows."""

    def copy(self) -> Self:
        """With the same restrictions and default."""
        return type(self)(self, self.restrictions, self.default)

    def __or__(self, other: Any) -> Any:
        joined = self.copy()
        joined |= other
        return joined

    def __ror__(self, other: Any) -> Any:
        return type(self)(other) | self

    def __ior__(self, other: Any) -> Any:
        self.update(other)
        self.restrictions += tuple(getattr(other, "restrictions", ()))
        self.default = self.default or getattr(other, "default", None)
        return self

    def __repr__(self) -> str:
        return (
            f"<T1 search space of {len(self)} parameters and {len(self.restrictions)} conditions>"
        )


class _Parameter(msgspec.Struct):
    name: str
    values: str | list[Any]
    type: str | None = None
    default: Any = None


def is_t1(document: Mapping[str, Any]) -> bool:
    """Whether a JSON object claims to be one."""
    return "configurationspace" in _folded(document, "it")


def _folded(record: Any, what: str) -> dict[str, Any]:
    """Early files begin their keys in lower case."""
    if not isinstance(record, Mapping):
        raise InvalidInput(f"{what} must be an object, not {record!r:.80}")
    return {key.casefold(): value for key, value in record.items()}


def parse(document: Mapping[str, Any]) -> ConfigurationSpace:
    """The parameters and conditions. The kernel, the search and the budget are passed over."""
    from optidyno.nemo.formats.t1_values import ValuesInterpreter

    section = _folded(_folded(document, "it")["configurationspace"], "ConfigurationSpace")
    listed = section.pop("tuningparameters", None)
    if not listed or not isinstance(listed, list):
        raise InvalidInput("its ConfigurationSpace has no list of TuningParameters")
    if len(listed) > MOST_PARAMETERS:
        raise InvalidInput(f"it has {len(listed):,} parameters, and the limit is {MOST_PARAMETERS}")
    space: dict[str, list[Any]] = {}
    default, interpreter = {}, ValuesInterpreter()
    for number, record in enumerate(listed, 1):
        try:
            given = msgspec.convert(_folded(record, f"parameter {number}"), _Parameter)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"parameter {number} needs a Name and Values: {error}") from None
        try:
            values = _values(given, interpreter.values)
        except InvalidInput as error:
            raise InvalidInput(f"the parameter {given.name!r}: {error}") from None
        if space.setdefault(given.name, values) != values:
            raise InvalidInput(f"the parameter {given.name!r} is there twice, with other values")
        default[given.name] = _default(given.default, values)
    conditions = _conditions(section)
    rules = restrictions_from(conditions, space)
    is_allowed = None not in default.values() and all(holds(default) for holds in rules)
    return ConfigurationSpace(space, conditions, default if is_allowed else None)


def _values(given: _Parameter, interpret: Callable[[str], list[Any]]) -> list[Any]:
    values = interpret(given.values) if isinstance(given.values, str) else given.values
    if not values:
        raise InvalidInput("it has no values")
    kind = (given.type or "").strip().casefold()
    kind = _EARLY_TYPES.get(kind, kind)
    if kind and kind not in _TYPES:
        raise InvalidInput(f"its Type is {given.type!r:.40}, and not one of {', '.join(_TYPES)}")
    for value in values:
        if not _fits(value, kind):
            raise InvalidInput(f"{value!r:.40} is no {kind or 'number or text'}")
    return list(dict.fromkeys(map(_TYPES[kind], values))) if kind else values


def _fits(value: Any, kind: str) -> bool:
    if not (is_number(value) or isinstance(value, bool)):
        return isinstance(value, str) and kind in ("", "string")
    if kind in ("int", "uint"):
        return bool(value % 1 == 0 and (value >= 0 or kind == "int"))
    return kind != "bool" or value in (0, 1)


def _default(given: Any, values: list[Any]) -> Any:
    """Real files give a constant any default at all, and wrap some in a list."""
    if len(values) == 1:
        return values[0]
    given = given[0] if isinstance(given, list) and len(given) == 1 else given
    return next((each for each in values if given in (each, str(each))), None)


def _conditions(section: Mapping[str, Any]) -> list[str]:
    texts = []
    for key, listed in section.items():
        if key not in _CONDITIONS:
            if listed and isinstance(listed, list):  # to pass over it could widen the space
                raise InvalidInput(f"its ConfigurationSpace has {key!r:.40}; is that Conditions?")
            continue
        if not isinstance(listed, list | None):
            raise InvalidInput(f"its Conditions must be a list, not {listed!r:.80}")
        for number, each in enumerate(listed or (), 1):
            what = f"condition {number}"
            text = each if isinstance(each, str) else _folded(each, what).get("expression")
            if not isinstance(text, str):
                raise InvalidInput(f"{what} has no Expression")
            texts.append(text)
    return texts
