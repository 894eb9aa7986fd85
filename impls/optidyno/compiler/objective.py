"""The user's objective, and each form that a backend may ask for it in."""

from __future__ import annotations

import copy
import inspect
import math
import time
import types
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from optidyno import rng
from optidyno.compiler import to_cuda
from optidyno.compiler.program import FAULT_SLOT, FIRST_DATUM, Program
from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.errors import ObjectiveError

if TYPE_CHECKING:
    from optidyno.compiler.evaluator import Evaluator

# What `math` raises where NumPy and compiled code give NaN or infinity.
_MATH_ERRORS = ("math domain error", "math range error")
_PROBES = 3
_PROBE_SECONDS = 0.05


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
    _staged: Program | Unsupported | None = field(default=None, init=False)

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
        if data and isinstance(self._staged, Program):
            reals, values = self._staged.reals.copy(), np.concatenate(data, axis=None)
            reals[FIRST_DATUM : FIRST_DATUM + len(values)] = values
            other._staged = replace(self._staged, reals=reals)
        return other

    def require_python(self) -> Callable[..., Any]:
        if isinstance(self.func, str):
            raise NeedsPython("is CUDA C, which only the CUDA backends take")
        return self.func

    def surroundings(self) -> list[Any]:
        """The function, and the objects that it names or holds."""
        things: list[Any] = [self.func, getattr(self.func, "__self__", None)]
        if isinstance(self.func, types.FunctionType):
            outside = inspect.getclosurevars(self.func)
            things += [*outside.nonlocals.values(), *outside.globals.values()]
        return things

    def _call(self, x: Any) -> Any:
        return self.require_python()(x, *self.args)

    def cost(self, point: NDArray[Any]) -> Any:
        try:
            cost = self._call(point)
        except (ValueError, OverflowError) as error:
            if str(error) in _MATH_ERRORS:
                return math.nan
            raise
        return cost if isinstance(cost, float) else _as_costs(cost, 1)[0]

    def program(self) -> Program:
        """Staged, and checked against Python. Raises `Unsupported`."""
        if self._staged is None:
            try:
                self._staged = self._stage()
            except Unsupported as refusal:
                self._staged = refusal
        if isinstance(self._staged, Unsupported):
            raise self._staged
        return self._staged

    def _stage(self) -> Program:
        from optidyno.compiler.evaluator import compile_program
        from optidyno.compiler.staging import stage

        program = stage(
            self.require_python(),
            self.args,
            self.lower,
            self.upper,
            vectorized=self.vectorized,
            varying=self.varying,
            sums_as_numpy=self.sums_as_numpy,
        )
        self._check(compile_program(program, np.dtype(np.float64)), tolerance=1e-5)
        return program

    def for_cpu(self) -> tuple[Evaluator, str | None]:
        """Machine code, and a note if it is the slower sort. Raises `Unsupported`."""
        from optidyno.compiler.evaluator import compile_program
        from optidyno.compiler.whole_numba import compile_whole

        try:
            return compile_program(self.program(), self.lower.dtype), None
        except Unsupported as refusal:
            if isinstance(refusal, NeedsPython) or self.vectorized or self.varying:
                raise
            try:
                evaluator = compile_whole(
                    self.require_python(), self.args, len(self.lower), self.lower.dtype
                )
                self._check(evaluator, tolerance=1e-5 if self.lower.itemsize == 8 else 1e-2)
            except Unsupported:
                raise refusal from None
            return (
                evaluator,
                f"The objective is compiled without SIMD, for the CPU only: {refusal}.",
            )

    def for_gpu(self) -> to_cuda.DeviceObjective:
        """Raises `Unsupported`."""
        if isinstance(self.func, str):
            return to_cuda.from_c(self.func, self.args, len(self.lower), self.lower.dtype)
        return to_cuda.from_program(self.program(), self.lower.dtype)

    def _check(self, evaluator: Evaluator, tolerance: float) -> None:
        """Compiled code is trusted only once it has matched Python at points in the box."""
        shares = rng.uniform(
            rng.draw(rng.draw(0, np.arange(_PROBES))[:, None], np.arange(len(self.lower)))
        )
        points = rng.between(shares, self.lower, self.upper).clip(self.lower, self.upper)
        points = points.astype(evaluator.reals.dtype)
        deadline = time.perf_counter() + _PROBE_SECONDS
        for batch in [points] if self.vectorized else points[:, None]:
            for wanted, got in zip(self.costs(batch), evaluator.costs(batch), strict=True):
                if not (
                    np.isnan(wanted) or math.isclose(wanted, got, rel_tol=tolerance, abs_tol=1e-12)
                ):
                    raise NeedsPython(f"gave {wanted} in Python but {got} when compiled")
            if fault := evaluator.ints[FAULT_SLOT]:
                raise NeedsPython(f"{evaluator.faults[fault - 1]} when compiled, but not in Python")
            if time.perf_counter() > deadline:
                break


def raise_fault(number: int, faults: list[str]) -> None:
    """Raises what compiled code left in its fault slot, if anything."""
    if number:
        raise ObjectiveError(
            f"the objective {faults[number - 1]} at a point inside the bounds; "
            'backend="numpy" gives the Python traceback'
        )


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
