"""The change of variables between the search and the user, which no kernel knows of.

The search has a coordinate for each variable that is not fixed: the variable itself, or its
logarithm. `to_user` is plain NumPy, so the compiler stages it with the objective.
"""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.objective import Objective
from optidyno.core.bounds import Bounds
from optidyno.core.errors import InvalidInput

_OVERHANG = 8  # roundings past each end of a log scale, so that any exponential reaches that end
_MOST_EXACT_STARTS = 8


class Variables:
    """False if the search's coordinates are the user's own."""

    def __init__(
        self, bounds: Bounds, integrality: Any, x0: Any = None, keeps_fixed: bool = False
    ) -> None:
        starts, integers = (
            bounds.points("x0", [] if x0 is None else x0),
            _integers(integrality, bounds),
        )
        least = np.where(integers, np.ceil(bounds.lower) + 0.0, bounds.lower)  # the sum clears a -0
        most = np.where(integers, np.floor(bounds.upper) + 0.0, bounds.upper)
        if (empty := least > most).any():
            raise InvalidInput(f"bounds[{empty.argmax()}] holds no integer")
        self.bounds, self.least, self.most, self.is_integer = bounds, least, most, integers

        self._is_searched = (least < most) | keeps_fixed
        self.is_one_point = not self._is_searched.any()
        self._is_searched[0] |= self.is_one_point  # a backend needs a coordinate
        self._searched = searched = np.flatnonzero(self._is_searched)
        self._places = np.maximum(np.cumsum(self._is_searched) - 1, 0)
        self._has_fixed = len(searched) < len(least)

        least, most, integers = least[searched], most[searched], integers[searched]
        is_log = bounds.is_log[searched] & (least < most)
        self._scales = _LogScales(least, most, is_log, integers) if is_log.any() else None
        self.x0 = np.ascontiguousarray(starts[:, searched])
        if self._scales:
            least, most = self._scales.box()
            self.x0 = self._scales.of_starts(self.x0)
        self.integers = integers if integers.any() else None
        """Of the coordinates, as are `lower`, `upper` and `x0`."""
        # Widened, so that each integer has an equal share.
        below, above = np.nextafter(least - 0.5, least), np.nextafter(most + 0.5, most)
        self.lower = np.where(integers, np.minimum(below, least), least)
        self.upper = np.where(integers, np.maximum(above, most), most)
        self.x0 = self.x0.clip(self.lower, self.upper)

    def __bool__(self) -> bool:
        return self._has_fixed or self._scales is not None

    def digest(self) -> str | None:
        """Of what the search's own box does not show."""
        columns = np.array([self.least, self.most, self.bounds.is_log], "<f8")
        return hashlib.sha256(columns.tobytes()).hexdigest() if self else None

    def rounded(self, points: Any) -> Any:
        if self.integers is None:
            return points
        return np.where(self.integers, np.rint(points) + 0.0, points)  # the sum clears a -0

    def to_user(self, points: Any) -> Any:
        """A point or rows of them, whose integer coordinates are whole."""
        if self._scales is not None:
            points = self._scales.to_user(points)
        if self._has_fixed:
            points = np.where(self._is_searched, points[..., self._places], self.least)
        return points

    def rows_to_user(self, points: NDArray[Any]) -> NDArray[Any]:
        """As `to_user`, for Python alone. It is quicker where most variables are fixed."""
        if not self._has_fixed:
            return np.asarray(self.to_user(points))
        rows = np.tile(self.least, (len(points), 1))
        rows[:, self._searched] = self._scales.to_user(points) if self._scales else points
        return rows

    def searched(self, given: Objective) -> Objective:
        """The objective as a function of the search's coordinates."""
        func = given.func
        if self:
            func = self._around_cuda_c(func) if isinstance(func, str) else self._around(func)
        return replace(given, func=func, lower=self.lower, upper=self.upper)

    def _around(self, func: Callable[..., Any]) -> Callable[..., Any]:
        def cost(x: Any, *args: Any) -> Any:
            return func(self.to_user(x) if isinstance(x, np.ndarray) else self._tensor(x), *args)

        return cost

    def _tensor(self, points: Any) -> Any:
        """`to_user` for torch. NumPy takes the exponentials, since it gives the solution's."""
        if self._scales is not None:
            points = points.new_tensor(self._scales.to_user(points.cpu().numpy()))
        rows = points.new_tensor(self.least).repeat(len(points), 1)
        rows[:, self._searched] = points
        return rows

    def _around_cuda_c(self, source: str) -> str:
        """`to_user` in CUDA C. It comes before the user's source, whose macros would change it."""
        dim, scales = len(self.least), self._scales
        lines = [
            f"__device__ const real least_[] = {{{', '.join(map(repr, self.least.tolist()))}}};",
            "__device__ inline void to_user_(const real* z, real* x) {",
            f"  for (int i = 0; i < {dim}; ++i) x[i] = least_[i];",
            *(
                f"  x[{place}] = {scales.in_cuda_c(axis) if scales else f'z[{axis}]'};"
                for axis, place in enumerate(self._searched)
            ),
            "}",
            'namespace given_ {\n#line 1 "objective"',
            source,
            '\n#line 1 "the call to objective"\n}',
            "template <class... Args_>",
            "__device__ real objective(const real* z_, int, Args_... args_) {",
            f"  real x_[{dim}];",
            "  to_user_(z_, x_);",
            f"  return given_::objective(x_, {dim}, args_...);",
            "}",
        ]
        return "\n".join(lines)


class _LogScales:
    """x = centre · exp(rate · z), with an entry for each coordinate. The others have a rate of 0.

    An integer's rate is so small that whole values of z reach each of its values.
    """

    def __init__(
        self,
        least: NDArray[Any],
        most: NDArray[Any],
        is_log: NDArray[np.bool_],
        integers: NDArray[np.bool_],
    ) -> None:
        self._least, self._most, self._is_log = least, most, is_log
        self._is_whole = is_log & integers
        self._has_whole, self._limits = bool(self._is_whole.any()), np.finfo(least.dtype)
        low, high = (np.where(is_log, each, 1) for each in (least, most))
        # About its centre, a narrow range keeps all its digits. The very widest would overflow.
        self._centre = np.where(low < 4 * self._limits.tiny, 1, np.sqrt(low) * np.sqrt(high))
        fine = np.maximum(0.5 / np.maximum(high, 1), self._limits.eps)
        self._rate = np.where(self._is_whole, fine, is_log).astype(least.dtype)
        self._starts: list[tuple[NDArray[Any], NDArray[Any]]] = []

    def _coordinates(self, points: NDArray[Any]) -> NDArray[Any]:
        with np.errstate(all="ignore"):  # at the other coordinates
            logs = np.log(points.astype(float) / self._centre) / self._rate
        return np.where(self._is_log, logs, points)

    def box(self) -> tuple[NDArray[Any], NDArray[Any]]:
        ends = []
        for sign, end in ((-1, self._least), (1, self._most)):
            z = self._coordinates(end + sign * 0.5 * self._is_whole)
            z += sign * _OVERHANG * self._limits.eps * self._is_log * (1 + np.abs(z))
            ends.append(np.where(self._is_whole, np.rint(z), z).astype(end.dtype))
        return ends[0], ends[1]

    def of_starts(self, starts: NDArray[Any]) -> NDArray[Any]:
        """Their coordinates. From now on, those of the first few give them back to the last bit."""
        starts = np.where(self._is_whole, np.rint(starts).clip(self._least, self._most), starts)
        points = self._coordinates(starts).astype(starts.dtype)
        self._starts = list(zip(points, starts[:_MOST_EXACT_STARTS], strict=False))
        return points

    def to_user(self, points: Any) -> Any:
        with np.errstate(all="ignore"):  # an end may be at the limit of its type
            values = self._centre * np.exp(self._rate * points)
        if self._has_whole:
            values = np.where(self._is_whole, np.rint(values), values)
        values = np.minimum(np.maximum(values, self._least), self._most)
        for point, start in self._starts:
            values = np.where(points == point, start, values)
        return np.where(self._is_log, values, points)

    def in_cuda_c(self, axis: int) -> str:
        def real(numbers: NDArray[Any]) -> str:
            return f"real({float(numbers[axis])!r})"

        if not self._is_log[axis]:
            return f"z[{axis}]"
        value = f"{real(self._centre)} * ::exp(z[{axis}])"
        value = f"::fmin(::fmax({value}, {real(self._least)}), {real(self._most)})"
        exact = (f"z[{axis}] == {real(z)} ? {real(x)} : " for z, x in self._starts[::-1])
        return "".join(exact) + value


def _integers(integrality: Any, bounds: Bounds) -> NDArray[np.bool_]:
    flags, dim = (
        np.asarray(False if integrality is None else integrality, object),
        len(bounds.lower),
    )
    if flags.shape not in ((), (1,), (dim,)) or not all(n in (0, 1) for n in flags.flat):
        raise InvalidInput(f"integrality must hold True or False for each of the {dim} variables")
    return np.broadcast_to(flags.astype(bool), dim)
