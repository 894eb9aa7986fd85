"""Which of torch's functions stage. Any other is refused, and so runs in Python."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.nn import functional

from optidyno.compiler.library.gpu.torch import pointwise, reductions, shapes  # noqa: F401
from optidyno.compiler.library.gpu.torch.tensor import METHODS, Tensor
from optidyno.compiler.library.gpu.torch.tensor import apply as _apply
from optidyno.compiler.library.registry import refuse

__all__ = ["Tensor", "apply", "may_run_once", "name_of"]

# These have no effects, but no stand-in.
_ON_DATA_ALONE = """
    arange linspace logspace eye full full_like sort argsort median quantile unique nonzero
    count_nonzero cov diag tril triu repeat expand expand_as split chunk unbind
    index_select gather one_hot cdist nansum nanmean
"""
_MAY_BE_WRITTEN = ("zeros", "ones", "empty", "zeros_like", "ones_like", "clone")

_KNOWN = (*METHODS, *_ON_DATA_ALONE.split())
_NAMES = {
    id(function): name
    for module in (torch, functional)
    for name in _KNOWN
    if callable(function := vars(module).get(name))
} | {
    id(torch.where): "torch.where",
    id(torch.special.expit): "sigmoid",
    id(torch.special.gammaln): "lgamma",
    id(torch.linalg.norm): "linalg_norm",
    id(torch.linalg.vector_norm): "vector_norm",
}


def name_of(function: Any) -> str | None:
    return _NAMES.get(id(function))


def may_run_once(name: str, args: Sequence[Any]) -> bool:
    """Whether the call has no effects, and its result is unlikely to be written to."""
    is_in_place = name == "relu" and len(args) > 1
    return name in _KNOWN and name not in _MAY_BE_WRITTEN and not is_in_place


def apply(name: str, /, *args: Any, **keywords: Any) -> Any:
    if name not in METHODS:
        refuse(f"calls torch's {name} on a value that varies")
    return _apply(name, *args, **keywords)
