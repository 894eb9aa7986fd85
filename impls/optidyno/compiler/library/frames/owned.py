"""A series made from an array, and a copy of a DataFrame that is given more columns."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd

from optidyno.compiler.library import native
from optidyno.compiler.library.numpy.stand_in import StandIn
from optidyno.compiler.library.pandas import is_labelled
from optidyno.compiler.library.registry import is_known, precomputed, refuse, replaces_method, rule
from optidyno.compiler.refusal import Unsupported
from optidyno.compiler.values.compound import objects
from optidyno.compiler.values.conversion import Series, as_array


@rule(pd.Series)
def series(data: Any, index: Any = None) -> Series:
    """It is read-only, since whether it shares the array's memory depends on pandas' version."""
    if is_labelled(data) or not objects.is_known(index):
        raise Unsupported("makes a series from another, or with labels that depend on x")
    values = as_array(data)
    if values.ndim != 1:
        raise Unsupported("makes a series of something that is not a vector")
    labels = native.call(pd.Series, (np.zeros(values.size), index), {}).index
    return Series(values.read_only(), labels)


@precomputed
def _known_column(frame: Any, name: str, values: Any) -> Any:
    alone = pd.DataFrame(index=frame.index)
    alone[name] = values
    return alone[name]


@precomputed
def _check(frame: Any, name: Any) -> None:
    if not isinstance(name, str) or frame.columns.nlevels > 1 or not frame.columns.is_unique:
        refuse("uses a changed DataFrame other than by the name of one column")
    if len(frame) == 0:
        refuse("adds a column to an empty DataFrame")


@precomputed
def _check_labels(frame: Any, labels: Any) -> None:
    if not frame.index.equals(labels):
        refuse("combines series whose labels differ")


@precomputed
def _is_column_attribute(frame: Any, name: str, assigned: Any) -> bool:
    return not hasattr(type(frame), name) and (name in assigned or name in frame.columns)


class Frame(StandIn):
    """The original, and the columns that have been assigned since it was copied."""

    _described = "a DataFrame"
    _original: Any
    _assigned: dict[str, Any]

    def __init__(self, original: Any, assigned: dict[str, Any]) -> None:
        object.__setattr__(self, "_original", original)
        object.__setattr__(self, "_assigned", assigned)

    def copy(self) -> "Frame":
        return Frame(self._original, dict(self._assigned))

    def __len__(self) -> int:
        return len(self._original)

    def __getitem__(self, key: Any) -> Any:
        if not self._assigned:
            return self._original[key]
        _check(self._original, key if is_known(key) else None)
        return self._assigned[key] if key in self._assigned else self._original[key]

    def __setitem__(self, name: Any, values: Any) -> None:
        frame = self._original
        _check(frame, name if is_known(name) else None)
        if is_known(values):
            self._assigned[name] = _known_column(frame, name, values)
            return
        if isinstance(values, pd.Series):
            _check_labels(frame, values.index)
        column = np.full(len(frame), values) if np.ndim(values) == 0 else np.array(values)
        self._assigned[name] = pd.Series(column, frame.index)

    def __getattr__(self, name: str) -> Any:
        if name == "index" or not self._assigned:
            return getattr(self._original, name)
        if not _is_column_attribute(self._original, name, tuple(self._assigned)):
            refuse(f"uses .{name} of a DataFrame that it has changed")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        refuse(f"assigns to .{name} of a DataFrame")

    def __bool__(self) -> NoReturn:
        refuse("takes the truth of a DataFrame")


@replaces_method(pd.DataFrame, "copy", always=True)
def copy(self: Any, deep: bool = True) -> Frame:
    return Frame(self, {})
