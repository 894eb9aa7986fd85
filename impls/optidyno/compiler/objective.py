"""The user's objective, and each form that a backend may ask for it in."""

from __future__ import annotations

import copy
import inspect
import math
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import math_errors
from optidyno.compiler.agreement import Comparison, Disagreement
from optidyno.compiler.codegen.gpu import cuda, user_c
from optidyno.compiler.gpu_caller import GpuCaller, caller_for
from optidyno.compiler.ir import LANES, Op, Program
from optidyno.compiler.passes import precision
from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.core import rng
from optidyno.core.errors import ObjectiveError
from optidyno.devices.cuda.arrays import dtype_of, is_on_gpu

if TYPE_CHECKING:
    from optidyno.compiler.codegen.cpu.evaluator import Evaluator
    from optidyno.compiler.codegen.gpu.evaluator import GpuEvaluator

_FLOAT32, _FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_PROBES, _PROBE_SECONDS = 3, 0.02
_ON_GPU = "reads data on a GPU"
_UNSOUGHT: Any = object()
_ORDINARY = 1e25  # a larger cost is a penalty


@dataclass(frozen=True)
class _Checked:
    """What compiling and probing have shown."""

    arithmetic: np.dtype[Any]
    epsilon: float
    scale: float


@dataclass(eq=False)
class Objective:
    func: Callable[..., Any] | str
    args: tuple[Any, ...]
    vectorized: bool
    lower: NDArray[Any]
    upper: NDArray[Any]
    varying: int = 0
    """So many of `args`, from the first, are floats that `with_data` may replace."""
    sums_as_numpy: bool = False
    """Slower to compile, but short sums round as Python's do."""
    all_data: Sequence[NDArray[Any]] = ()
    """Every problem's varying args."""
    steps: int = 1_000_000
    """The most that staging may take."""
    gpu_caller: GpuCaller | None = _UNSOUGHT
    """If the objective has arrays on a GPU, `func` is this or calls it."""
    domain: tuple[NDArray[Any], NDArray[Any]] | None = None
    """A wider box, for which it is staged, so that `with_box` may take any part of that."""
    _staged: Program | Unsupported | None = field(default=None, init=False)
    _checked: _Checked | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        if self.gpu_caller is _UNSOUGHT:
            self.gpu_caller = caller_for(self.func, self.args, self.lower.dtype)
            if self.gpu_caller and not isinstance(self.func, str):
                self.func = self.gpu_caller

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        """Calls the Python function, on copies that it may change."""
        with np.errstate(all="ignore"):
            if self.vectorized:
                return _as_costs(self._call(points.copy()), len(points)).astype(points.dtype)
            return np.array([self.cost(point.copy()) for point in points], points.dtype)

    def with_data(self, data: Sequence[Any]) -> Self:
        """The same code, not staged again, for other values of the varying args."""
        other = copy.copy(self)
        other.args = (*data, *self.args[self.varying :])
        if len(data) and isinstance(self._staged, Program):
            other._staged = _with_data(self._staged, data)
        return other

    def with_box(self, lower: NDArray[Any], upper: NDArray[Any]) -> Self:
        """The same code, not staged again, for another box inside `domain`."""
        other = copy.copy(self)
        other.lower, other.upper = lower, upper
        return other

    def require_python(self) -> Callable[..., Any]:
        if isinstance(self.func, str):
            raise NeedsPython("is CUDA C, which only the CUDA backends take")
        return self.func

    @property
    def as_given(self) -> Any:
        return self.func.__wrapped__ if isinstance(self.func, GpuCaller) else self.func

    @property
    def data_device(self) -> str | None:
        """The GPU whose arrays the compiled code reads, if it compiles and there is one."""
        try:
            if self.gpu_caller and (isinstance(self.func, str) or self.program().device_tables):
                return self.gpu_caller.device
        except Unsupported:
            pass
        return None

    def surroundings(self) -> list[Any]:
        """The function, and the objects that it names or holds."""
        func = self.as_given
        things: list[Any] = [func, getattr(func, "__self__", None)]
        if isinstance(func, types.FunctionType):
            outside = inspect.getclosurevars(func)
            things += [*outside.nonlocals.values(), *outside.globals.values()]
        return things

    def _call(self, x: Any) -> Any:
        return self.require_python()(x, *self.args)

    def cost(self, point: NDArray[Any]) -> Any:
        cost = math_errors.or_nan(self._call, point)
        return cost if isinstance(cost, float) else _as_costs(cost, 1)[0]

    def program(self) -> Program:
        """Staged, but not yet compared with Python. Raises `Unsupported`."""
        if self._staged is None:
            from optidyno.compiler.frontend.staging import stage

            names = "vectorized", "varying", "sums_as_numpy", "steps", "gpu_caller"
            options = {name: getattr(self, name) for name in names}
            box = self.domain or (self.lower, self.upper)
            try:
                self._staged = stage(self.require_python(), self.args, *box, **options)
            except Unsupported as refusal:
                self._staged = refusal
        if isinstance(self._staged, Unsupported):
            raise self._staged
        return self._staged

    @property
    def is_compiled(self) -> bool:
        return self._checked is not None

    def for_cpu(self, hands_over: bool = True) -> Evaluator:
        """Raises `Unsupported`. Unless it `hands_over`, a point with a fault costs NaN."""
        from optidyno.compiler.codegen.cpu.evaluator import Evaluator

        if self.program().device_tables:
            raise Unsupported(_ON_GPU)
        arithmetic, in_python = self._check().arithmetic, self._in_python if hands_over else None
        return Evaluator(self.program(), self.lower.dtype, arithmetic, in_python)

    def derivative_for_cpu(self) -> Evaluator:
        """Of rows of a point and then a direction, with NaN for a fault. Raises `Unsupported`."""
        from optidyno.compiler.codegen.cpu.evaluator import Evaluator
        from optidyno.compiler.passes import derivatives

        if self.program().device_tables:
            raise Unsupported(_ON_GPU)
        arithmetic = self._check().arithmetic
        return Evaluator(derivatives.directional(self.program()), self.lower.dtype, arithmetic)

    def all_in_python(self) -> Evaluator:
        """For a kernel to call, though it hands every point over."""
        from optidyno.compiler.codegen.cpu.evaluator import Evaluator
        from optidyno.compiler.frontend.staging import deferring_everything

        if any(map(is_on_gpu, self.args[: self.varying])):
            raise NeedsPython(_ON_GPU)
        program = deferring_everything(self.args[: self.varying], self.lower, self.upper)
        return Evaluator(program, self.lower.dtype, _FLOAT64, self._in_python)

    def _in_python(self, point: NDArray[Any], reals: NDArray[Any]) -> Any:
        shapes, data = [np.shape(each) for each in self.args[: self.varying]], []
        for shape in shapes:
            values, reals = np.split(reals, [math.prod(shape)])
            data.append(values.astype(float).reshape(shape)[()])
        own = replace(self, args=(*data, *self.args[self.varying :])) if data else self
        return own.costs(point[None])[0]

    def for_gpu(self) -> cuda.DeviceObjective:
        """Raises `Unsupported`."""
        if isinstance(self.func, str):
            return user_c.from_c(
                self.func, self.args, len(self.lower), self.lower.dtype, self.varying
            )
        return cuda.from_program(self.program(), self.lower.dtype, self._check().arithmetic)

    def comparison(self) -> Comparison:
        """Of the compiled code with Python. Only a difference needs an evaluator, so it waits."""
        checked = self._check()
        return self._comparison(
            checked, lambda rows: self._evaluator(checked.arithmetic).costs(rows)
        )

    def _evaluator(self, arithmetic: np.dtype[Any]) -> Evaluator | GpuEvaluator:
        """On the device that has the data. It hands no point to Python."""
        if self.program().device_tables:
            from optidyno.compiler.codegen.gpu.evaluator import GpuEvaluator

            return GpuEvaluator(self.program(), self.lower.dtype, arithmetic)
        from optidyno.compiler.codegen.cpu.evaluator import Evaluator

        return Evaluator(self.program(), self.lower.dtype, arithmetic)

    def _comparison(self, checked: _Checked, compiled: Callable[[Any], Any]) -> Comparison:
        python = partial(self._as_compiled, checked.arithmetic)
        return Comparison(python, compiled, self.lower, self.upper, checked.epsilon, checked.scale)

    def _as_compiled(self, arithmetic: Any, points: NDArray[Any]) -> NDArray[Any]:
        """Python's costs, but NaN wherever it raises, and with x in the arithmetic's type."""
        costs = np.full(len(points), math.nan)
        for row, point in enumerate(points.astype(arithmetic)):
            try:
                costs[row] = self.costs(point[None])[0]
            except Exception:  # any other error shows as a disagreement
                continue
        with np.errstate(over="ignore"):
            return costs.astype(points.dtype)

    def _check(self) -> _Checked:
        if self._checked is None:
            self.program()
            try:
                self._checked = self._probe()
            except Unsupported as refusal:
                self._staged = refusal
                raise
        return self._checked

    def _probe(self) -> _Checked:
        """Compiled code is trusted only once it has matched Python at points in the box."""
        program, dtype = self.program(), self.lower.dtype
        keys = rng.draw(0, np.arange(LANES))[:, None]
        shares = rng.uniform(rng.draw(keys, np.arange(len(self.lower))))
        points = (
            rng.between(shares, self.lower, self.upper).clip(self.lower, self.upper).astype(dtype)
        )
        evaluator = self._evaluator(_FLOAT64)
        costs = evaluator.costs(points)
        counts = {
            n: count
            for n, count in evaluator.deferrals.items()
            if not program.faults[n - 1].is_error
        }
        if sum(counts.values()) > LANES // 2:
            what = program.faults[max(counts, key=counts.__getitem__) - 1].what
            raise Unsupported(f"{what} at {'some' if program.device_tables else 'most'} points")
        may_narrow = dtype == _FLOAT32 and not program.needs_float64
        # Data on a GPU is not looked at, so any in float64 might be spoilt.
        may_narrow &= all(dtype_of(n.source).char not in "dD" for n in program.device_tables)
        if may_narrow and not precision.loses_data(program, self.all_data):
            narrow = self._evaluator(dtype)
            evaluator = evaluator if precision.loses_costs(narrow.costs(points), costs) else narrow
        sizes = np.abs(costs[(np.abs(costs) < _ORDINARY) & (costs != 0)])
        is_narrow = any(n.op is Op.CALL and n.detail == "to_float32" for n in program.values())
        epsilon = float(np.finfo(_FLOAT32 if is_narrow else dtype).eps)
        checked = _Checked(evaluator.arithmetic, epsilon, float(sizes.min()) if len(sizes) else 0.0)
        count = min(max(int(_PROBE_SECONDS / program.python_seconds), 1), _PROBES)
        comparison = self._comparison(checked, evaluator.costs)
        try:
            for point in points[:count]:
                evaluator.deferrals.clear()
                (cost,) = evaluator.costs(point[None])
                if not evaluator.deferrals:
                    comparison.settle(point, cost)
        except Disagreement as found:
            raise NeedsPython(self._how_it_differs(found, checked.arithmetic)) from None
        if (
            self.vectorized
            and not comparison.is_close(
                *(np.fmin(n(points[:_PROBES]), np.inf) for n in (self.costs, comparison.python))
            ).all()
        ):
            raise NeedsPython("gives a row a cost that depends on the other rows")
        return checked

    def _how_it_differs(self, found: Disagreement, arithmetic: Any) -> str:
        try:
            self.costs(found.point.astype(arithmetic)[None])
        except Exception as error:  # which the comparison took for an infinite cost
            return f"raised {type(error).__name__} in Python: {error}"
        return f"gave {found.python} in Python but {found.compiled} when compiled"


def _with_data(program: Program, data: Sequence[Any]) -> Program:
    reals, start = program.reals.copy(), 0
    tables = {each.offset: each for each in program.device_tables if each.offset >= 0}
    for each in data:
        end = start + math.prod(np.shape(each))
        if start in tables:
            tables[start] = replace(tables[start], source=each)
        else:
            reals[start:end] = np.ravel(each)
        start = end
    shared = (each for each in program.device_tables if each.offset < 0)
    return replace(program, reals=reals, device_tables=(*tables.values(), *shared))


def _as_costs(returned: Any, count: int) -> NDArray[Any]:
    costs = np.asarray(returned)
    if costs.dtype.kind == "O" and hasattr(returned, "__float__"):  # such as a Fraction
        costs = costs.astype(float)
    if costs.dtype.kind not in "biuf":
        raise ObjectiveError(f"the objective must return a real number, not {returned!r:.80}")
    if costs.size != count:
        wanted = "one number" if count == 1 else f"one number for each of the {count} rows"
        raise ObjectiveError(
            f"the objective must return {wanted}, not an array of shape {costs.shape}"
        )
    return costs.reshape(count)
