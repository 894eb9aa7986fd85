"""The operators, functions and array methods that an objective may apply to staged values."""

import itertools
import math
import operator
import sys
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from optidyno.compiler import reductions, scalars, sequences, shapes
from optidyno.compiler.arrays import Array
from optidyno.compiler.lists import LocalList
from optidyno.compiler.program import Kind
from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.compiler.scalars import Scalar
from optidyno.compiler.sequences import Generator, items_of

Rule = Callable[..., Any]

_C_FUNCTIONS = [
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh"),
    *("asinh", "acosh", "atanh", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sqrt", "cbrt", "hypot", "fmod", "copysign", "fabs", "erf", "erfc"),
]


def _add(a: Scalar, b: Scalar) -> Scalar:
    if scalars.kind_of(a) is scalars.kind_of(b) is Kind.BOOL:
        raise NeedsPython("adds two booleans, which NumPy and Python do differently; use int()")
    return scalars.add(a, b)


def _invert(a: Scalar) -> Scalar:
    is_bool = scalars.kind_of(a) is Kind.BOOL
    return scalars.logical_not(a) if is_bool else scalars.bitwise("xor", a, -1)


def _sign(a: Scalar) -> Scalar:
    below = scalars.select(scalars.compare("lt", a, 0), -1, a)
    return scalars.select(scalars.compare("gt", a, 0), 1, below)


def _logaddexp(a: Scalar, b: Scalar) -> Scalar:
    gap = scalars.select(scalars.compare("eq", a, b), 0, scalars.absolute(scalars.subtract(a, b)))
    rest = scalars.call("log1p", scalars.call("exp", scalars.negative(gap)))
    return scalars.add(reductions.maximum(a, b), rest)


def _expit(a: Scalar) -> Scalar:
    return scalars.divide(1, scalars.add(1, scalars.call("exp", scalars.negative(a))))


def _log(a: Scalar, base: Scalar = None) -> Scalar:
    natural = scalars.call("log", a)
    return natural if base is None else scalars.divide(natural, scalars.call("log", base))


def _to_int(how: str, a: Scalar) -> Scalar:
    return scalars.convert(scalars.rounded(how, a), Kind.INT)


def _to_real(a: Scalar) -> Scalar:
    return scalars.convert(_only(a), Kind.REAL)


def _only(thing: Any) -> Scalar:
    if isinstance(thing, Array) and thing.size == 1:
        return thing.at(*[0] * thing.ndim)
    return thing


# By the name of the NumPy or SciPy ufunc.
_UFUNCS: dict[str, Rule] = {
    **{name: partial(scalars.call, name) for name in _C_FUNCTIONS},
    **{f"arc{name[1:]}": partial(scalars.call, name) for name in _C_FUNCTIONS if name[0] == "a"},
    **{name: partial(scalars.rounded, name) for name in ("floor", "ceil", "trunc", "rint")},
    **{f"bitwise_{op}": partial(scalars.bitwise, op) for op in ("and", "or", "xor")},
    **{f"logical_{op}": partial(reductions.logical, op) for op in ("and", "or", "xor")},
    "add": _add,
    "subtract": scalars.subtract,
    "multiply": scalars.multiply,
    "divide": scalars.divide,
    "floor_divide": lambda a, b: scalars.divmod_(a, b)[0],
    "remainder": lambda a, b: scalars.divmod_(a, b)[1],
    "power": scalars.power,
    "negative": scalars.negative,
    "positive": lambda a: a,
    "absolute": scalars.absolute,
    "square": lambda a: scalars.multiply(a, a),
    "sign": _sign,
    "minimum": reductions.minimum,
    "maximum": reductions.maximum,
    "less": partial(scalars.compare, "lt"),
    "less_equal": partial(scalars.compare, "le"),
    "greater": partial(scalars.compare, "gt"),
    "greater_equal": partial(scalars.compare, "ge"),
    "equal": partial(scalars.compare, "eq"),
    "not_equal": partial(scalars.compare, "ne"),
    "logical_not": scalars.logical_not,
    "invert": _invert,
    "left_shift": partial(scalars.shift, "shl"),
    "right_shift": partial(scalars.shift, "shr"),
    "isnan": reductions.isnan,
    "isinf": lambda a: scalars.compare("eq", scalars.absolute(a), math.inf),
    "isfinite": lambda a: scalars.compare("lt", scalars.absolute(a), math.inf),
    "radians": partial(scalars.multiply, math.pi / 180),
    "deg2rad": partial(scalars.multiply, math.pi / 180),
    "degrees": partial(scalars.multiply, 180 / math.pi),
    "rad2deg": partial(scalars.multiply, 180 / math.pi),
    "logaddexp": _logaddexp,
    "expit": _expit,
    "gammaln": partial(scalars.call, "lgamma"),
    "gamma": partial(scalars.call, "tgamma"),
}

_OPERATORS: dict[Any, str] = {
    operator.add: "add",
    operator.sub: "subtract",
    operator.mul: "multiply",
    operator.truediv: "divide",
    operator.floordiv: "floor_divide",
    operator.mod: "remainder",
    operator.pow: "power",
    operator.neg: "negative",
    operator.pos: "positive",
    operator.lt: "less",
    operator.le: "less_equal",
    operator.gt: "greater",
    operator.ge: "greater_equal",
    operator.eq: "equal",
    operator.ne: "not_equal",
    operator.and_: "bitwise_and",
    operator.or_: "bitwise_or",
    operator.xor: "bitwise_xor",
    operator.invert: "invert",
    operator.lshift: "left_shift",
    operator.rshift: "right_shift",
    abs: "absolute",
    pow: "power",
}


def _over_arrays(rule: Rule, arity: int) -> Rule:
    def ufunc(*operands: Any) -> Any:
        if len(operands) != arity:
            raise Unsupported("passes an output array to a NumPy function")
        return shapes.apply(rule, *operands)

    return ufunc


def _fold_items(combine: Rule, start: Any, things: Any) -> Any:
    """Python's `sum` and its kin, which go in order over the first axis."""
    step = partial(shapes.apply, combine)
    if isinstance(things, Generator):
        return things.fold(start, step)
    if isinstance(things, Array) and things.ndim == 1 and scalars.is_scalar(start):
        kind = Kind.BOOL if isinstance(start, bool) else max(scalars.kind_of(start), things.kind)
        start = scalars.convert(start, kind)
        return scalars.fold(things.size, start, lambda total, i: combine(total, things.at(i)))
    return reduce(step, things if isinstance(things, list) else items_of(things), start)


def _extreme(better: str, *things: Any) -> Scalar:
    """Python's `min` and `max`, which keep the earlier item unless the later is better."""

    def combine(held: Scalar, rival: Scalar) -> Scalar:
        return scalars.select(scalars.compare(better, rival, held), rival, held)

    if len(things) > 1:
        return reduce(combine, things)
    (things,) = things
    if isinstance(things, Generator):  # no first item to start from
        if better == "lt":
            return things.fold(math.inf, reductions.minimum)
        return things.fold(-math.inf, reductions.maximum)
    items = items_of(things)  # once, since a `zip` or a `map` has only one pass
    return _fold_items(combine, items.item(0), things if isinstance(things, Array) else items)


def _length(thing: Any) -> Scalar:
    return items_of(thing).length if isinstance(thing, Array | sequences.Items) else len(thing)


def _list(things: Any = ()) -> Any:
    return things.to_list() if isinstance(things, Generator) else LocalList(items_of(things))


def _isinstance(thing: Any, types: Any) -> bool:
    if isinstance(thing, Array):
        return issubclass(list if thing.is_list else np.ndarray, types)
    if scalars.is_scalar(thing):
        return issubclass((np.bool_, int, np.float64)[scalars.kind_of(thing)], types)
    return isinstance(thing, types)


def _clip(a: Any, a_min: Any = None, a_max: Any = None) -> Any:
    a = shapes.array(a) if a_min is None else shapes.apply(reductions.maximum, a, a_min)
    return a if a_max is None else shapes.apply(reductions.minimum, a, a_max)


def _hypot(*sides: Scalar) -> Scalar:
    return reduce(partial(scalars.call, "hypot"), sides[1:], scalars.absolute(sides[0]))


def _append(values: Any, more: Any) -> Array:
    return shapes.concatenate([shapes.ravel(values), shapes.ravel(more)])


def _rosen(x: Any) -> Any:
    head, tail = shapes.window(x, 0, 0, x.shape[0] - 1), shapes.window(x, 0, 1, x.shape[0] - 1)

    def term(a: Scalar, b: Scalar) -> Scalar:
        valley, slope = scalars.subtract(b, scalars.power(a, 2)), scalars.subtract(1, a)
        return scalars.add(scalars.multiply(100, scalars.power(valley, 2)), scalars.power(slope, 2))

    return reductions.sum_(shapes.apply(term, head, tail), 0)


# Keyed by object, since with Any, mypy spends minutes joining the keys' overloads.
_FUNCTIONS: dict[object, Rule] = {
    **{getattr(math, name): partial(scalars.call, name) for name in _C_FUNCTIONS},
    **{getattr(math, name): partial(_to_int, name) for name in ("floor", "ceil", "trunc")},
    **{getattr(math, name): _UFUNCS[name] for name in ("isnan", "isinf", "isfinite", "gamma")},
    **{op: partial(shapes.apply, _UFUNCS[name]) for op, name in _OPERATORS.items()},
    math.radians: _UFUNCS["radians"],
    math.degrees: _UFUNCS["degrees"],
    math.lgamma: _UFUNCS["gammaln"],
    math.log: _log,
    math.hypot: _hypot,
    math.pow: lambda a, b: scalars.power(_to_real(a), b),
    math.prod: lambda things, start=1: _fold_items(scalars.multiply, start, things),
    math.dist: lambda p, q: reductions.norm(shapes.apply(scalars.subtract, p, q)),
    operator.matmul: reductions.matmul,
    operator.not_: lambda a: scalars.logical_not(_only(a)),
    bool: lambda a: scalars.convert(_only(a), Kind.BOOL),
    int: lambda a: scalars.convert(a, Kind.INT),
    float: _to_real,
    round: partial(_to_int, "rint"),
    divmod: scalars.divmod_,
    len: _length,
    isinstance: _isinstance,
    slice: slice,
    list: _list,
    tuple: lambda things=(): tuple(items_of(things)),
    range: sequences.staged_range,
    zip: sequences.staged_zip,
    enumerate: sequences.staged_enumerate,
    reversed: sequences.staged_reversed,
    itertools.pairwise: sequences.staged_pairwise,
    itertools.combinations: partial(sequences.written_out, itertools.combinations),
    itertools.product: partial(sequences.written_out, itertools.product),
    sum: lambda things, start=0: _fold_items(scalars.add, start, things),
    any: partial(_fold_items, partial(reductions.logical, "or"), False),
    all: partial(_fold_items, partial(reductions.logical, "and"), True),
    min: partial(_extreme, "lt"),
    max: partial(_extreme, "gt"),
    np.float64: _to_real,
    np.shape: lambda a: shapes.as_array(a).shape,
    np.ndim: lambda a: shapes.as_array(a).ndim,
    np.size: lambda a: shapes.as_array(a).size,
    np.array: shapes.array,
    np.copy: shapes.array,
    np.asarray: shapes.asarray,
    np.asanyarray: shapes.asarray,
    np.ascontiguousarray: shapes.asarray,
    np.atleast_1d: partial(shapes.at_least, 1),
    np.atleast_2d: partial(shapes.at_least, 2),
    np.full: shapes.full,
    np.full_like: shapes.full_like,
    np.zeros: lambda shape, dtype=float: shapes.full(shape, 0, dtype),
    np.empty: lambda shape, dtype=float: shapes.full(shape, 0, dtype),
    np.ones: lambda shape, dtype=float: shapes.full(shape, 1, dtype),
    np.zeros_like: lambda a, dtype=None: shapes.full_like(a, 0, dtype),
    np.empty_like: lambda a, dtype=None: shapes.full_like(a, 0, dtype),
    np.ones_like: lambda a, dtype=None: shapes.full_like(a, 1, dtype),
    np.reshape: shapes.reshape,
    np.ravel: shapes.ravel,
    np.squeeze: shapes.squeeze,
    np.transpose: shapes.transpose,
    np.flip: shapes.flip,
    np.roll: shapes.roll,
    np.diff: shapes.diff,
    np.concatenate: shapes.concatenate,
    np.stack: shapes.stack,
    np.hstack: shapes.hstack,
    np.vstack: lambda rows: shapes.concatenate([shapes.at_least(2, row) for row in rows]),
    np.append: _append,
    np.where: _over_arrays(scalars.select, 3),
    np.round: lambda a: shapes.apply(_UFUNCS["rint"], a),
    np.clip: _clip,
    np.sum: reductions.sum_,
    np.prod: reductions.prod,
    np.min: reductions.min_,
    np.amin: reductions.min_,
    np.max: reductions.max_,
    np.amax: reductions.max_,
    np.any: reductions.any_,
    np.all: reductions.all_,
    np.mean: reductions.mean,
    np.var: reductions.var,
    np.std: reductions.std,
    np.argmin: partial(reductions.arg_extreme, "lt"),
    np.argmax: partial(reductions.arg_extreme, "gt"),
    np.cumsum: partial(reductions.accumulate, scalars.add),
    np.cumprod: partial(reductions.accumulate, scalars.multiply),
    np.dot: reductions.dot,
    np.inner: lambda a, b: reductions.dot(a, shapes.transpose(b)),
    np.vdot: lambda a, b: reductions.matmul(shapes.ravel(a), shapes.ravel(b)),
    np.matmul: reductions.matmul,
    np.outer: reductions.outer,
    np.polyval: reductions.polyval,
    np.linalg.norm: reductions.norm,
}

_LIKE_FUNCTIONS = [
    *("sum", "prod", "min", "max", "any", "all", "mean", "var", "std", "argmin", "argmax"),
    *("cumsum", "cumprod", "dot", "clip", "round", "copy", "ravel", "squeeze"),
]

METHODS: dict[str, Rule] = {
    **{name: _FUNCTIONS[getattr(np, name)] for name in _LIKE_FUNCTIONS},
    "astype": shapes.array,
    "item": _only,
    "flatten": lambda a: shapes.array(shapes.ravel(a)),
    "tolist": lambda a: LocalList(items_of(a)),
    "reshape": lambda a, *shape: shapes.reshape(a, shape[0] if len(shape) == 1 else shape),
    "transpose": lambda a, *axes: shapes.transpose(a, axes[0] if len(axes) == 1 else axes),
}

# These also take over when their arguments are known, to keep loops rolled and lists local.
ALWAYS_STAGED = (
    zip,
    enumerate,
    reversed,
    list,
    itertools.pairwise,
    itertools.combinations,
    itertools.product,
)


def rule_for(function: Any) -> Rule | None:
    try:
        if function in _FUNCTIONS:
            return _FUNCTIONS[function]
    except TypeError:  # unhashable
        return None
    if function is getattr(sys.modules.get("scipy.optimize"), "rosen", _rosen):
        return lambda x: _rosen(shapes.as_array(x))
    if isinstance(function, np.ufunc) and function.__name__ in _UFUNCS:
        return _over_arrays(_UFUNCS[function.__name__], function.nin)
    return None
