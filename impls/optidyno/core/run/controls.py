"""The run controls, which every function that runs a search takes. See docs/runs.md.

A control is declared here and acted on in `loop.py`. No system's signature lists it.
"""

import inspect
import os
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial, wraps
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypedDict, TypeVar

from optidyno.core import checks, rng

if TYPE_CHECKING:
    from numpy.random import Generator

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


class SearchControls(TypedDict, total=False):
    """Those that an `Optimizer` takes. Its caller has the loop, and so needs no others."""

    max_evals: float | None
    target: float | None
    seed: "int | Generator | None"
    backend: str
    device: str | None
    checkpoint: str | os.PathLike[str] | None


class RunControls(SearchControls, total=False):
    """Those that a function takes, as `**controls: Unpack[RunControls]`."""

    max_seconds: float | None
    callback: Callable[[Any], object] | None
    progress: Any


def _control(check: Callable[[Any], Any], doc: str, default: Any = None) -> Any:
    return field(default=default, metadata={"check": check, "doc": doc})


@dataclass(frozen=True)
class Controls:
    """The checked controls. None means that one was not given."""

    max_evals: int | None = _control(
        partial(checks.count, "max_evals"),
        "Never exceeded. Evaluations before a checkpoint count too.",
    )
    max_seconds: float | None = _control(
        partial(checks.real, "max_seconds", low=0),
        "No step but the first begins after this much of this call's search time.",
    )
    target: float | None = _control(
        partial(checks.real, "target"), "Stop once the value is at least this good."
    )
    seed: int | None = _control(
        rng.choose_seed, "An integer or a NumPy `Generator`. The result has the one that was used."
    )
    backend: str = _control(
        str, '"auto", or a name from `optidyno.backends`, which never falls back.', "auto"
    )
    device: str | None = _control(checks.device, '"cpu", "cuda" or "cuda:N".')
    callback: Callable[[Any], object] | None = _control(
        checks.callback, "Called after each step. Returning True or raising StopIteration stops."
    )
    progress: bool | None = _control(
        checks.progress, "Whether to show a bar. With None, a long run in a terminal has one."
    )
    checkpoint: Path | None = _control(
        partial(checks.path, "checkpoint"),
        "A file that the run is saved to as it goes, and resumed from if it exists.",
    )

    is_seed_fixed: bool = False
    """It was given as a number. One that is drawn gives way to a checkpoint's."""

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Controls":
        """Raises `InvalidInput` for the first that is not valid."""
        check = {each.name: each.metadata["check"] for each in fields(cls) if each.metadata}
        checked = {k: check[k](value) for k, value in given.items() if value is not None}
        return cls(**checked, is_seed_fixed=isinstance(given.get("seed"), Integral))


def takes(
    kind: type, **defaults: Any
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Spells out `**controls` in a function's signature and docstring, and refuses other names.

    `kind` is `RunControls` or `SearchControls`. The docstring must end with its `Args:`; a control
    that it describes there keeps that description.
    """
    taken = [each for each in fields(Controls) if each.name in kind.__annotations__]

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        signature, doc = inspect.signature(function), inspect.cleandoc(function.__doc__ or "")
        *parameters, _ = signature.parameters.values()
        for each in taken:
            default = defaults.get(each.name, each.default)
            parameters.append(
                inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=default)
            )
            if f"\n    {each.name}: " not in doc:
                doc += "\n" + textwrap.indent(f"{each.name}: {each.metadata['doc']}", "    ")
        names = {each.name for each in parameters}

        @wraps(function)
        def checked(*args: Any, **given: Any) -> Returned:
            if unknown := sorted(given.keys() - names):
                raise TypeError(
                    f"{function.__qualname__}() got an unexpected keyword argument {unknown[0]!r}"
                )
            return function(*args, **(defaults | given))

        vars(checked)["__signature__"] = signature.replace(parameters=parameters)
        checked.__doc__ = doc
        return checked

    return decorate
