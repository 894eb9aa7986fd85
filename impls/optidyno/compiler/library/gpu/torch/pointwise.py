"""torch's functions of each element, and its losses."""

from typing import Any

import numpy as np
from scipy import special

from optidyno.compiler.library.gpu.torch import reductions
from optidyno.compiler.library.gpu.torch.tensor import (
    METHODS,
    Tensor,
    array_of,
    floats_of,
    promoted,
)
from optidyno.compiler.library.registry import defer_if, refuse


def _of_floats(function: Any) -> Any:
    return lambda tensor: Tensor(function(floats_of(tensor)))


def _of_any(function: Any) -> Any:
    return lambda tensor: Tensor(function(array_of(tensor)))


def _rounding(function: Any) -> Any:
    return _of_any(lambda a: function(a) if a.dtype.kind == "f" else a.copy())


def _of_two(function: Any, to_floats: bool = False) -> Any:
    return lambda a, b: Tensor(function(*promoted(a, b, to_floats)))


def _power(a: Any, b: Any) -> Tensor:
    base, exponent = promoted(a, b)
    if isinstance(b, int) and base.dtype.kind == "f":  # as a plain number, it compiles to products
        return Tensor(base**b)
    return Tensor(np.power(base, exponent))


def _softplus(array: Any) -> Any:
    return np.maximum(array, 0) + np.log1p(np.exp(-np.abs(array)))


def softplus(tensor: Any, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    array = floats_of(tensor)
    scaled = array * beta
    return Tensor(np.where(scaled > threshold, array, np.log1p(np.exp(scaled)) / beta))


def where(condition: Any, a: Any, b: Any) -> Tensor:
    return Tensor(np.where(array_of(condition), *promoted(a, b)))


def clamp(tensor: Any, min: Any = None, max: Any = None) -> Any:
    if min is not None:
        tensor = Tensor(np.maximum(*promoted(tensor, min)))
    return tensor if max is None else Tensor(np.minimum(*promoted(tensor, max)))


def linear(tensor: Any, weight: Any, bias: Any = None) -> Any:
    product = reductions.matmul(tensor, weight.T)
    return product if bias is None else product + bias


def _reduced(losses: Any, reduction: str) -> Any:
    if reduction not in ("mean", "sum", "none"):
        refuse(f"reduces a loss by {reduction}")
    return losses if reduction == "none" else METHODS[reduction](losses)


def _loss(function: Any) -> Any:
    def loss(input: Any, target: Any, *, reduction: str = "mean") -> Any:
        return _reduced(Tensor(function(*promoted(input, target))), reduction)

    return loss


def cross_entropy(input: Any, target: Any, *, reduction: str = "mean") -> Any:
    labels = array_of(target)
    if input.ndim != 2 or labels.dtype != np.int64:
        refuse("takes a cross entropy of other than rows and their classes")
    logs = reductions.log_softmax(input, 1).array
    defer_if((labels < 0) | (labels >= logs.shape[1]), "had a class that torch ignores or rejects")
    is_label = labels[:, None] == np.arange(logs.shape[1])
    return _reduced(Tensor(-np.sum(np.where(is_label, logs, 0), 1)), reduction)


def _as_in_numpy(names: str) -> dict[str, Any]:
    return {name: getattr(np, name) for name in names.split()}


_OF_FLOATS = _as_in_numpy("exp expm1 log log1p log2 log10 sqrt sin cos tan sinh cosh tanh") | {
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "sinh", "tanh")},
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "reciprocal": lambda a: 1 / a,
    "sigmoid": lambda a: 1 / (1 + np.exp(-a)),
    "logsigmoid": lambda a: -_softplus(-a),
    "erf": special.erf,
    "erfc": special.erfc,
    "lgamma": lambda a: special.gammaln(np.where(np.isinf(a), np.abs(a), a)),
}
_OF_ANY = _as_in_numpy("abs isnan isinf isfinite logical_not") | {
    "neg": np.negative,
    "bitwise_not": np.invert,
    "relu": lambda a: np.maximum(a, 0),
    "sign": lambda a: ((a > 0) * 1 - (a < 0)).astype(a.dtype),  # 0 for NaN
}
_OF_TWO = _as_in_numpy("add maximum minimum remainder floor_divide logical_and logical_or")
_OF_TWO |= _as_in_numpy("bitwise_and bitwise_or bitwise_xor")
_OF_TWO |= {"sub": np.subtract, "mul": np.multiply, "eq": np.equal, "ne": np.not_equal}
_OF_TWO |= {"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal}
_OF_TWO_FLOATS = _as_in_numpy("hypot logaddexp") | {"div": np.divide, "atan2": np.arctan2}

METHODS |= {
    **{name: _of_floats(each) for name, each in _OF_FLOATS.items()},
    **{name: _of_any(each) for name, each in _OF_ANY.items()},
    **{name: _rounding(getattr(np, name)) for name in ("floor", "ceil", "trunc", "round")},
    **{name: _of_two(each) for name, each in _OF_TWO.items()},
    **{name: _of_two(each, True) for name, each in _OF_TWO_FLOATS.items()},
    **{each.__name__: each for each in (softplus, clamp, linear, cross_entropy)},
    "pow": _power,
    "square": lambda tensor: _power(tensor, 2),
    "where": lambda tensor, condition, other: where(condition, tensor, other),
    "torch.where": where,
    "clip": clamp,
    "clamp_min": lambda tensor, min: clamp(tensor, min),
    "clamp_max": lambda tensor, max: clamp(tensor, None, max),
    "mse_loss": _loss(lambda a, b: np.square(a - b)),
    "l1_loss": _loss(lambda a, b: np.abs(a - b)),
    "binary_cross_entropy_with_logits": _loss(lambda a, b: (1 - b) * a + _softplus(-a)),
}
