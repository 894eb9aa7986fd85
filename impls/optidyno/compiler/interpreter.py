"""Runs a Python function on staged values, one statement of Numba's IR at a time."""

import builtins
import functools
import inspect
import os
import types
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from numba.core import ir
from numba.core.dispatcher import Dispatcher

from optidyno.compiler import arrays, library, native, operations, scalars, sequences, shapes
from optidyno.compiler.arrays import Array
from optidyno.compiler.branches import Path
from optidyno.compiler.builder import builder
from optidyno.compiler.control import Walker
from optidyno.compiler.flow import RETURN, YIELDED, flow_of
from optidyno.compiler.lists import LocalList
from optidyno.compiler.program import Value
from optidyno.compiler.refusal import NeedsPython, NeedsUnrolling, Unsupported

_RESULT = "$result"
_MAX_DEPTH = 24
_OPAQUE_PACKAGES = ("numpy", "scipy", "torch", "jax", "pandas", "numba")
_EFFECTFUL = {"random", "time", "logging", "print", "input", "open", "warnings"}


def call(function: Any, args: list[Any], keywords: dict[str, Any]) -> Any:
    if isinstance(function, operations.Method):
        return function(*args, **keywords)
    if isinstance(function, functools.partial):
        return call(function.func, [*function.args, *args], function.keywords | keywords)
    if isinstance(function, Dispatcher):
        return call(function.py_func, args, keywords)
    if function is map:
        return sequences.staged_map(lambda *items: call(args[0], list(items), {}), *args[1:])
    is_staged = operations.involves_staged(*args, *keywords.values())
    rule = library.rule_for(function)
    if rule and (is_staged or function in library.ALWAYS_STAGED):
        return rule(*args, **keywords)
    owner = getattr(function, "__self__", None)
    if is_staged and isinstance(owner, np.ndarray) and function.__name__ in library.METHODS:
        return library.METHODS[function.__name__](owner, *args, **keywords)
    if native.is_pure(function):
        if is_staged:
            raise _lacks(function, args)
        return native.call(function, args, keywords)
    if isinstance(function, types.MethodType):
        return call(function.__func__, [owner, *args], keywords)
    module = str(getattr(function, "__module__", "")).split(".")
    if _EFFECTFUL & {*module, *type(owner).__module__.split("."), native.describe(function)}:
        raise NeedsPython(f"calls {native.describe(function)}, which has effects")
    if module[0] not in _OPAQUE_PACKAGES:
        if isinstance(function, types.FunctionType):
            return Frame(function, args, keywords).start()
        method = inspect.getattr_static(type(function), "__call__", None)
        if isinstance(method, types.FunctionType):
            return call(method, [function, *args], keywords)
    refusal = NeedsPython if isinstance(owner, list | dict | set) else Unsupported
    raise refusal(f"calls {native.describe(function)}")


def _attribute(owner: Any, name: str) -> Any:
    """The user's own properties are followed like any call, in case they have effects."""
    getter = getattr(inspect.getattr_static(type(owner), name, None), "fget", None)
    package = str(getattr(getter, "__module__", "")).partition(".")[0]
    if isinstance(getter, types.FunctionType) and package not in (*_OPAQUE_PACKAGES, "optidyno"):
        return call(getter, [owner], {})
    return operations.attribute(owner, name)


def _lacks(function: Any, args: list[Any]) -> Unsupported:
    only_counters = all(arg.shared for arg in args if isinstance(arg, Value)) and not any(
        isinstance(arg, Array) and not isinstance(arrays.root(arg), np.ndarray) for arg in args
    )
    refusal = NeedsUnrolling if only_counters else Unsupported
    return refusal(f"calls {native.describe(function)} on a value that varies")


def adopt(thing: Any, site: Hashable) -> Any:
    """Note where a new array was made. If the objective writes to it, give it a buffer."""
    root = arrays.root(thing)
    if id(root) in builder().births:
        return thing
    if site in builder().hints.written:
        thing = root = arrays.writable_copy(shapes.as_array(thing))
    builder().births[id(root)] = (root, site)
    return thing


class Frame:
    """One call of one function."""

    def __init__(self, function: types.FunctionType, args: list[Any], keywords: dict[str, Any]):
        self._function = function
        self._code = function.__code__
        self._flow = flow_of(self._code)
        signature = inspect.signature(function, follow_wrapped=False)
        bound = signature.bind(*args, **keywords)
        bound.apply_defaults()
        self._arguments = list(bound.arguments.values())
        self._variables: dict[str, Any] = {}
        self._step: Any = None
        self._gather: Callable[[Any, Any], Any] = lambda total, item: total

    def start(self) -> Any:
        if not self._flow.is_generator:
            return self._run({})[_RESULT]

        def run(start: Any, gather: Callable[[Any, Any], Any]) -> Any:
            self._gather = gather
            return self._run({YIELDED: start})[YIELDED]

        return sequences.Generator(run)

    def _run(self, variables: dict[str, Any]) -> dict[str, Any]:
        state = builder()
        if state.depth == _MAX_DEPTH:
            raise Unsupported(f"nests calls more than {_MAX_DEPTH} deep")
        guard, where = state.guard, state.where
        state.depth += 1
        end = Walker(self._flow, self._run_block, self._code).run(Path(guard, variables))
        if end is None:
            raise NeedsPython("raises an exception")
        state.guard, state.where, state.depth = guard, where, state.depth - 1
        return end.variables

    def _run_block(self, label: int, path: Path, step: Any) -> list[tuple[int, Path]]:
        builder().guard, self._variables, self._step = path.guard, dict(path.variables), step
        *statements, last = self._flow.blocks[label].body
        if label in self._flow.raising:
            self._locate(last)
            scalars.fail_if(True, "raised an exception")
            return []
        for statement in statements:
            self._locate(statement)
            self._execute(statement)
        if isinstance(last, ir.Return):
            kept = {name: thing for name, thing in self._variables.items() if name == YIELDED}
            return [(RETURN, Path(path.guard, kept | {_RESULT: self._read(last.value)}))]
        if isinstance(last, ir.Jump):
            return [self._edge(last.target)]
        return self._branch(self._read(last.cond), last.truebr, last.falsebr)

    def _branch(self, condition: Any, if_true: int, if_false: int) -> list[tuple[int, Path]]:
        if not isinstance(condition, Value):
            return [self._edge(if_true if condition else if_false)]
        sides = [(if_true, condition), (if_false, scalars.logical_not(condition))]
        for (target, taken), (other, _) in (sides, reversed(sides)):
            if target in self._flow.raising:  # the run fails, so the rest needs no guard
                self._locate(self._flow.blocks[target].terminator)
                scalars.fail_if(taken, "raised an exception")
                return [self._edge(other)]
        return [self._edge(target, taken) for target, taken in sides]

    def _edge(self, target: int, *condition: Value) -> tuple[int, Path]:
        live = self._flow.live[target]
        variables = {name: thing for name, thing in self._variables.items() if name in live}
        return target, Path((*builder().guard, *condition), variables)

    def _locate(self, statement: Any) -> None:
        builder().where = f"{os.path.basename(self._code.co_filename)}, line {statement.loc.line}"

    def _execute(self, statement: Any) -> None:
        read = self._read
        if isinstance(statement, ir.Assign):
            self._assign(statement.target.name, statement.value)
        elif isinstance(statement, ir.SetItem):
            operations.setitem(read(statement.target), read(statement.index), read(statement.value))
        elif isinstance(statement, ir.EnterWith):
            if not isinstance(read(statement.contextmanager), np.errstate):
                raise NeedsPython("enters a with block")
        elif not isinstance(statement, ir.Del | ir.PopBlock):
            raise NeedsPython(f"has a statement of the kind {type(statement).__name__}")

    def _assign(self, name: str, source: Any) -> None:
        if isinstance(source, ir.Var):
            if source.name in self._variables:  # a comprehension saves even unset variables
                self._variables[name] = self._variables[source.name]
        elif not isinstance(source, ir.Expr):
            self._variables[name] = self._load(source)
        elif source.op not in ("undef", "null"):
            thing = self._evaluate(source)
            if arrays.is_array(thing) and self._is_new(thing, source):
                thing = adopt(thing, (self._code, id(source)))
            self._variables[name] = thing

    def _is_new(self, array: Any, source: Any) -> bool:
        """Whether this expression made the array, as against finding it or taking a view of it."""
        root = arrays.root(array)
        if isinstance(root, Array):
            return True
        if source.op not in ("call", "binop", "unary", "getitem"):
            return False
        inputs = [self._variables.get(variable.name) for variable in source.list_vars()]
        if source.op == "call":
            function = self._read(source.func)
            if not native.is_pure(function):
                return False
            inputs.append(getattr(function, "__self__", None))
        is_lookup = source.op == "getitem" and not isinstance(self._read(source.value), np.ndarray)
        return not is_lookup and not any(
            isinstance(each, dict) or arrays.root(each) is root for each in inputs
        )

    def _read(self, variable: Any) -> Any:
        if variable.name not in self._variables:
            raise NeedsPython(f"may read {variable.name} before assigning it")
        thing = self._variables[variable.name]
        return thing.read() if isinstance(thing, LocalList) else thing

    def _load(self, source: Any) -> Any:
        if isinstance(source, ir.Arg):
            return self._arguments[source.index]
        if isinstance(source, ir.Const):
            return source.value
        if isinstance(source, ir.FreeVar):
            assert self._function.__closure__ is not None
            return self._function.__closure__[source.index].cell_contents
        if isinstance(source, ir.Yield):
            self._variables[YIELDED] = self._gather(
                self._variables[YIELDED], self._read(source.value)
            )
            return None
        # Numba adds globals of its own, such as `bool` for a branch, which the user cannot shadow.
        if source.name not in self._code.co_names:
            return source.value
        if source.name in self._function.__globals__:
            return self._function.__globals__[source.name]
        return getattr(builtins, source.name)

    def _evaluate(self, expression: Any) -> Any:
        read = self._read
        match expression.op:
            case "binop":
                operands = read(expression.lhs), read(expression.rhs)
                return operations.apply_operator(expression.fn, *operands)
            case "inplace_binop":
                operands = read(expression.lhs), read(expression.rhs)
                return operations.apply_in_place(expression.immutable_fn, *operands)
            case "unary":
                return operations.apply_operator(expression.fn, read(expression.value))
            case "call":
                args = [read(arg) for arg in expression.args]
                if expression.vararg is not None:
                    args += sequences.items_of(read(expression.vararg))
                keywords = {name: read(arg) for name, arg in expression.kws}
                return call(read(expression.func), args, keywords)
            case "getattr":
                owner = self._variables.get(expression.value.name)
                if expression.attr != "append" or not isinstance(owner, LocalList):
                    owner = read(expression.value)  # appending does not count as reading
                return _attribute(owner, expression.attr)
            case "getitem":
                return operations.getitem(read(expression.value), read(expression.index))
            case "static_getitem":
                return operations.getitem(read(expression.value), expression.index)
            case "exhaust_iter":
                unpacked = tuple(sequences.items_of(read(expression.value)))
                if len(unpacked) != expression.count:
                    raise ValueError(f"expected {expression.count} values, got {len(unpacked)}")
                return unpacked
            case "build_tuple":
                return tuple(self._variables[item.name] for item in expression.items)
            case "build_list":
                return LocalList(map(read, expression.items))
            case "build_map":
                return {scalars.known(read(k), "a key"): read(v) for k, v in expression.items}
            case "getiter":
                return sequences.items_of(read(expression.value))
            case "iternext":
                return self._step
            case "pair_first" | "pair_second":
                return read(expression.value)[expression.op == "pair_second"]
            case "cast":
                return read(expression.value)
            case "make_function":
                return self._make_function(expression)
        raise Unsupported(f"has an expression of the kind {expression.op}")

    def _make_function(self, expression: Any) -> types.FunctionType:
        closure = self._read(expression.closure) if expression.closure else ()
        defaults = expression.defaults
        if isinstance(defaults, tuple):
            defaults = tuple(map(self._read, defaults))
        elif defaults is not None:
            defaults = self._read(defaults)
        cells = tuple(map(types.CellType, closure))
        return types.FunctionType(
            expression.code, self._function.__globals__, None, defaults, cells
        )
