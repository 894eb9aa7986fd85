"""Nested dataclasses as a checkpoint's flat record, whose keys are their fields' paths."""

from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints

from optidyno.core.run.checkpoint import Record


def flattened(value: Any, path: str) -> Record:
    """A dataclass or a dict is stored as the names of its parts."""
    if is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    if not isinstance(value, dict):
        return {path: value}
    record: Record = {path: list(value)}
    for name, each in value.items():
        record |= flattened(each, f"{path}.{name}")
    return record


def rebuilt(kind: Any, record: Record, path: str) -> Any:
    """The inverse of `flattened`, for a value of that type."""
    if not isinstance(stored := record[path], list):
        return stored
    known: Any = next((each for each in (kind, *get_args(kind)) if is_dataclass(each)), None)
    kinds = get_type_hints(known) if known else {}
    parts = {name: rebuilt(kinds.get(name), record, f"{path}.{name}") for name in stored}
    return known(**parts) if known else parts
