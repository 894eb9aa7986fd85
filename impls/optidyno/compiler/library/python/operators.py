"""What operators and subscripts mean, for any mix of staged and known operands."""

import operator
from functools import partial
from typing import Any

import numpy as np

from optidyno.compiler.library import native, pandas
from optidyno.compiler.library.gpu import dispatch
from optidyno.compiler.library.numpy.core import (
    assignment,
    indexing,
    matmul,
    rearranging,
    shapes,
    ufuncs,
)
from optidyno.compiler.library.python import arithmetic, containers, iteration
from optidyno.compiler.library.registry import rule
from optidyno.compiler.refusal import NeedsConstant, NeedsPython, Unsupported
from optidyno.compiler.values.array import arrays, ragged
from optidyno.compiler.values.array.arrays import Array
from optidyno.compiler.values.array.ragged import Ragged
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.compound.iterators import Items
from optidyno.compiler.values.compound.layouts import Mutable
from optidyno.compiler.values.compound.objects import (
    Dict,
    Instance,
    List,
    Text,
    described,
    is_known,
)
from optidyno.compiler.values.conversion import Series, as_array, as_ragged, is_pandas
from optidyno.compiler.values.scalar import entries, numbers, raising, scalars
from optidyno.compiler.values.scalar.entries import BOOL
from optidyno.compiler.values.scalar.numbers import Number, Staged, is_number, python_bool
from optidyno.compiler.values.scalar.scalars import Scalar

_PLAIN = (bool, int, float, complex, np.float64, np.int64, np.bool_, str, type(None))
_REAL_TYPES: dict[type, type] = {List: list, Dict: dict}
_SWAPPED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


def class_of(thing: Any) -> type:
    return thing.cls if isinstance(thing, Instance) else type(thing)


def own_method(thing: Any, name: str) -> Any:
    """The special method of that name, if its class is the user's and defines one in Python."""
    cls = class_of(thing)
    if issubclass(cls, Staged) or native.package_of(cls) in native.LIBRARIES:
        return None
    method = getattr(cls, name, None)
    return method if native.is_followed(method) else None


def _is_array(thing: Any) -> bool:
    return isinstance(thing, Array | Ragged | np.ndarray)


def operate(function: Any, *operands: Any) -> Any:
    if all(type(each) in _PLAIN for each in operands):
        return native.evaluate(function, *operands)
    return merging.distribute(partial(_operate, function), *operands)


def _operate(function: Any, *operands: Any) -> Any:
    operands = dispatch.operands_for(operands)
    first, last = operands[0], operands[-1]
    are_numbers = all(map(is_number, operands)) and function is not operator.matmul
    is_ordinary = are_numbers and not any(map(numbers.is_subclassed, operands))
    if not is_ordinary and (found := _overload(function, operands)):
        return _implemented(builder().call(*found))
    if are_numbers:
        is_staged = type(first) is Number or type(last) is Number
        return (arithmetic.operate if is_staged else native.evaluate)(function, *operands)
    is_numeric = any(_is_array(n) or isinstance(n, Series) or is_pandas(n) for n in operands)
    if not is_numeric and any(map(containers.is_sequence, operands)):
        return _on_sequences(function, first, last)
    if function is operator.or_ and all(type(each) in (Dict, dict) for each in operands):
        return containers.dict_(containers.pairs_from(first) | containers.pairs_from(last))
    if all(map(is_known, operands)):
        return native.call(function, operands, {})
    if not is_numeric:
        return _on_others(function, first, last)
    if any(isinstance(each, Series) or is_pandas(each) for each in operands):
        if function in (operator.floordiv, operator.mod):
            pandas.check_divisor(first, last)
        return pandas.elementwise(
            partial(_operate, function), operands, function is operator.matmul
        )
    if function is operator.matmul:
        return matmul.matmul(*map(_dense, operands))
    if function is operator.pow and type(last) is int and last == 2:
        return ufuncs.apply(np.square, first)
    return ufuncs.apply(arithmetic.UFUNCS[function], *operands)


def _overload(function: Any, operands: tuple[Any, ...]) -> tuple[Any, ...] | None:
    """The user's method that Python would try first, and its arguments."""
    first, last, name = operands[0], operands[-1], function.__name__.strip("_")
    mirrored = f"__{_SWAPPED.get(name, 'r' + name)}__"
    forward, reflected = own_method(first, f"__{name}__"), own_method(last, mirrored)
    if forward and reflected:  # a subclass goes first
        base, cls = class_of(first), class_of(last)
        is_new = name in _SWAPPED or reflected is not own_method(first, mirrored)
        forward = None if cls is not base and issubclass(cls, base) and is_new else forward
    if forward:
        return forward, *operands
    if reflected and (_is_array(first) or (is_number(first) and is_number(last))):
        raise Unsupported("applies an operator to an array or a number, and an object")
    return (reflected, last, first) if reflected else None


def _dense(matrix: Any) -> Any:
    is_sparse = type(matrix).__module__.startswith("scipy.sparse")
    return matrix.toarray() if is_sparse and np.prod(matrix.shape) <= 2**16 else matrix


def _implemented(result: Any) -> Any:
    if any(each is NotImplemented for _, each in merging.options_of(result)):
        raise Unsupported("has an operator that returns NotImplemented")
    return result


def _on_others(function: Any, a: Any, b: Any) -> Any:
    are_unlike = any(isinstance(p, str | None) and is_number(q) for p, q in ((a, b), (b, a)))
    if are_unlike and function in (operator.eq, operator.ne):
        return function is operator.ne
    if isinstance(a, str | Text) and function in (operator.mod, operator.add):
        return Text()
    raise NeedsConstant(f"applies the operator {function.__name__} to {described(a)}")


def _on_sequences(function: Any, a: Any, b: Any) -> Any:
    call = builder().call
    if containers.is_sequence(a) and containers.is_sequence(b):
        if function is operator.add:
            return containers.joined(a, b)
        is_alike = isinstance(a, tuple) == isinstance(b, tuple)
        if is_known((a, b)):
            return native.call(function, (a, b), {})
        if function in (operator.eq, operator.ne) and is_alike:
            are_equal = truth(call(containers.are_equal, a, b))
            return python_bool(are_equal if function is operator.eq else scalars.not_(are_equal))
        if function.__name__ in _SWAPPED and is_alike:
            pair = (a, b) if function in (operator.lt, operator.le) else (b, a)
            return call(containers.is_less, *pair, function in (operator.le, operator.ge))
    things, other = (a, b) if containers.is_sequence(a) else (b, a)
    if is_number(other) and function is operator.mul:
        return containers.repeated(things, other)
    if is_number(other) and numbers.as_number(other).is_python is False:
        return ufuncs.apply(arithmetic.UFUNCS[function], a, b)
    return native.call(function, (a, b), {}) if is_known((a, b)) else _on_others(function, a, b)


def update(function: Any, target: Any, operand: Any) -> Any:
    """`target += operand`, given `operator.add`."""
    if is_number(target) and not numbers.is_subclassed(target):
        return operate(function, target, operand)
    return merging.distribute(partial(_update, function), target, operand)


def _update(function: Any, target: Any, operand: Any) -> Any:
    if method := own_method(target, f"__i{function.__name__.strip('_')}__"):
        return _implemented(builder().call(method, target, operand))
    if isinstance(target, List) and function is operator.add:
        containers.extend(target, operand)
    elif isinstance(target, Series):
        result = operate(function, target, operand)
        if ufuncs.dtype_of(as_ragged(result)) != ufuncs.dtype_of(target.values):
            raise Unsupported("changes the dtype of a series in place")
        ufuncs.assign(target.values, result)
    elif _is_array(target):
        ufuncs.assign(target, result := operate(function, target, operand))
        if pandas.is_labelled(result):  # pandas takes over, and gives a series
            return Series(ragged.possible_copy(as_ragged(target)), result.index)
    elif is_number(target) or isinstance(target, tuple | str | Text | Instance):
        return operate(function, target, operand)
    else:
        dispatch.check_writable(target)
        refusal = Unsupported if isinstance(target, Staged | None) else NeedsPython
        raise refusal(f"updates a {type(target).__name__} in place")
    return target


def truth(thing: Any) -> Scalar:
    if type(thing) is bool:
        return thing
    if type(thing) is Number:
        return entries.cast(thing.entry, BOOL)
    if type(thing) is merging.Union:
        return truth(merging.distribute(lambda each: python_bool(truth(each)), thing))
    if method := own_method(thing, "__bool__") or own_method(thing, "__len__"):
        return truth(builder().call(method, thing))
    if isinstance(thing, List | Dict | tuple) or (isinstance(thing, Items) and thing.is_reusable):
        return truth(length(thing))
    if isinstance(thing, Array | Ragged | Series | Text):
        if not isinstance(thing, Array) or thing.size != 1:
            raise NeedsConstant("takes the truth of a whole array")
        return entries.cast(thing.at(*[0] * thing.ndim), BOOL)
    return isinstance(thing, Staged) or native.evaluate(bool, thing)


@rule(len, always=True)
def length(thing: Any) -> Any:
    if method := own_method(thing, "__len__"):
        return builder().call(method, thing)
    if isinstance(thing, Array | Ragged | Series):
        shape = shapes.shape_of(thing)
        return shape[0] if shape else raising.throw(TypeError, "took the length of a number")
    if isinstance(thing, Dict):
        return merging.distribute(lambda pairs: len(pairs.items), thing.slot.read())
    if isinstance(thing, List) or (isinstance(thing, Items) and thing.is_reusable):
        return numbers.python_int(iteration.items_of(thing).length)
    if isinstance(thing, Staged) and not is_number(thing):
        raise Unsupported(f"takes the length of a {type(thing).__name__}")
    return native.evaluate(len, 0 if is_number(thing) else thing)


def is_same(a: Any, b: Any) -> Any:
    """`a is b`."""
    return merging.distribute(_is_same, a, b)


def _is_same(a: Any, b: Any) -> Any:
    for flag, other in ((a, b), (b, a)):
        if type(flag) is bool and type(other) is Number:
            is_bool = other.dtype == BOOL and other.is_python
            return is_bool and python_bool(other.entry if flag else scalars.not_(other.entry))
    if is_number(a) and is_number(b) and Number in (type(a), type(b)):
        raise NeedsConstant("asks whether two numbers are one object")
    if a is not b and _may_be_one(a, b):
        raise NeedsConstant("asks whether two objects are one, after a loop or a branch chose one")
    return a is b


def _may_be_one(a: Any, b: Any) -> bool:
    """Staging rebuilds what it picks or merges, so these may be one object in Python."""
    if isinstance(a, tuple):
        return type(a) is type(b) and len(a) == len(b) and not any(map(_differ, a, b))
    if arrays.is_array(a) and arrays.is_array(b):
        if a.shape != b.shape or Array not in (type(a), type(b)):
            return False
        p, q = arrays.wrapped(a).storage, arrays.wrapped(b).storage
        is_picked = any(
            n.storage.is_outside or n.storage.is_read_only for n in (a, b) if type(n) is Array
        )
        return is_picked or p.may_alias(q) or bool(p.aliases & q.aliases)
    sorts = {_REAL_TYPES.get(type(each), class_of(each)) for each in (a, b)}
    return len(sorts) == 1 and any(isinstance(n, Mutable) and n.is_copy for n in (a, b))


def _differ(a: Any, b: Any) -> bool:
    """Whether these items of two tuples certainly do."""
    return type(a) in _PLAIN and type(b) in _PLAIN and bool(a != b and a == a)


def contains(things: Any, wanted: Any) -> Any:
    return merging.distribute(_contains, things, wanted)


def _contains(things: Any, wanted: Any) -> Any:
    if method := own_method(things, "__contains__"):
        return python_bool(truth(builder().call(method, things, wanted)))
    if isinstance(things, Dict | dict):
        return containers.has_key(things, wanted)
    if is_known((things, wanted)):
        return native.call(operator.contains, (things, wanted), {})
    if pandas.is_labelled(things):
        raise NeedsConstant("uses `in` on a series, which tests its labels")
    if _is_array(things):
        return python_bool(ufuncs.any_of(ufuncs.apply(np.equal, things, wanted)))
    return builder().call(containers.has, things, wanted)


def getitem(thing: Any, key: Any) -> Any:
    if type(thing) is tuple and type(key) is int and -len(thing) <= key < len(thing):
        return thing[key]
    return merging.distribute(_getitem, thing, key)


def _getitem(thing: Any, key: Any) -> Any:
    thing, key = dispatch.subscript_for(thing, key)
    if isinstance(thing, Array | Ragged):
        return indexing.getitem(thing, pandas.plain_key(key))
    if method := own_method(thing, "__getitem__"):
        return builder().call(method, thing, key)
    if containers.is_sequence(thing):
        return containers.item_of(thing, key)
    if isinstance(thing, Dict | dict):
        return containers.value_of(thing, key)
    if is_known(thing) and is_known(key):
        return native.call(operator.getitem, (thing, key), {})
    if isinstance(thing, Series | pandas.ByPosition) or is_pandas(thing):
        return pandas.getitem(thing, key)
    if thing is np.r_ or thing is np.c_:
        return builder().call(rearranging.concatenated, key, thing is np.c_)
    if isinstance(thing, range | Items):
        return containers.item_of(iteration.list_(thing), key)
    if isinstance(thing, np.ndarray) or (
        is_number(thing) and isinstance(key, tuple | None | type(...))
    ):
        return indexing.getitem(as_array(thing), pandas.plain_key(key))
    raise NeedsConstant(f"indexes a {type(thing).__name__} by something that varies")


def setitem(target: Any, key: Any, item: Any) -> None:
    merging.distribute(partial(_setitem, item), target, key)


def _setitem(item: Any, target: Any, key: Any) -> None:
    if _is_array(target):
        key, item = dispatch.staged((key, item))
        merging.distribute(
            partial(assignment.setitem, as_ragged(target), pandas.plain_key(key)), item
        )
    elif isinstance(target, List):
        containers.set_item(target, key, item)
    elif isinstance(target, Dict):
        containers.set_value(target, key, item)
    elif method := own_method(target, "__setitem__"):
        builder().call(method, target, key, item)
    else:
        dispatch.check_writable(target)
        raise NeedsPython(f"assigns to an item of a {type(target).__name__}")


for _function in (*arithmetic.UFUNCS, operator.matmul):
    rule(_function, always=True)(partial(operate, _function))
rule(pow)(lambda base, exp: operate(operator.pow, base, exp))
rule(divmod)(lambda a, b: (operate(operator.floordiv, a, b), operate(operator.mod, a, b)))
rule(bool, operator.truth, always=True)(lambda thing=False: python_bool(truth(thing)))
rule(operator.not_, always=True)(lambda thing: python_bool(scalars.not_(truth(thing))))
rule(operator.getitem, always=True)(getitem)
rule(operator.index)(lambda thing: numbers.python_int(numbers.as_integer(thing)))
