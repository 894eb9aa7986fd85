"""The change of variables between the search and the user, which no kernel knows of.

The search has a coordinate for each variable that is not fixed: the variable itself, or its
logarithm. `to_user` is plain NumPy, so the compiler stages it with the objective.
"""

import copy
import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.objective import Objective
from optidyno.core import rng
from optidyno.core.bounds import Bounds

_OVERHANG = 8  # roundings past each end of a log scale, so that any exponential reaches that end
_MOST_EXACT_STARTS = 8
_CENTRE, _RATE, _LEAST, _MOST, _STARTS = range(5)  # rows of the log scales' table


class Variables:
    """False if the search's coordinates are the user's own.

    `starts` are rows of points inside the bounds. For many problems, they and the bounds may have a
    first axis more, as `least`, `most`, `lower`, `upper` and `x0` then do. Indexing picks from it.
    """

    def __init__(
        self, bounds: Bounds, integrality: Any, starts: NDArray[Any], keeps_fixed: bool = False
    ) -> None:
        (least, most, integers), dim = bounds.with_integers(integrality), len(bounds.is_log)
        self.bounds, self.least, self.most, self.is_integer = bounds, least, most, integers

        self.differs_by_problem = least.ndim > 1
        first_least, first_most = (each.reshape(-1, dim)[0] for each in (least, most))
        self._fixed, self._is_searched = first_least, (first_least < first_most) | keeps_fixed
        self.is_one_point = not self._is_searched.any()
        self._is_searched[0] |= self.is_one_point  # a backend needs a coordinate
        self._searched = searched = np.flatnonzero(self._is_searched)
        self._places = np.maximum(np.cumsum(self._is_searched) - 1, 0)
        self._has_fixed = len(searched) < dim

        least, most, integers = least[..., searched], most[..., searched], integers[searched]
        is_log = (bounds.is_log & ((first_least < first_most) | self.differs_by_problem))[searched]
        self._scales = _LogScales(least, most, is_log, integers) if is_log.any() else None
        self.x0 = np.ascontiguousarray(starts[..., searched])
        if self._scales:
            least, most = self._scales.box()
            self.x0 = self._scales.of_starts(self.x0)
        self.integers = integers if integers.any() else None
        """Of the coordinates, as are `lower`, `upper` and `x0`."""
        # Widened, so that each integer has an equal share.
        below, above = np.nextafter(least - 0.5, least), np.nextafter(most + 0.5, most)
        self.lower = np.where(integers, np.minimum(below, least), least)
        self.upper = np.where(integers, np.maximum(above, most), most)
        self.x0 = self.x0.clip(self.lower[..., None, :], self.upper[..., None, :])

    def __getitem__(self, problems: Any) -> Self:
        other = copy.copy(self)
        for name in ("least", "most", "lower", "upper", "x0"):
            setattr(other, name, getattr(self, name)[problems])
        if self._scales:
            other._scales = copy.copy(self._scales)
            other._scales.table = self._scales.table[problems]
        return other

    @property
    def data(self) -> list[NDArray[Any]]:
        """What the searched objective takes before its other args: the problem's log scales."""
        return [self._scales.table] if self._scales and self.differs_by_problem else []

    def __bool__(self) -> bool:
        return self._has_fixed or self._scales is not None

    def digest(self) -> str | None:
        """Of what the search's own box does not show."""
        columns = np.array([self.least, self.most, self.bounds.is_log], "<f8")
        return hashlib.sha256(columns.tobytes()).hexdigest() if self else None

    def samples(self, count: int) -> NDArray[Any]:
        """Points from all over the box, in the user's units, which are the same at each call."""
        lower, upper, keys = self.lower, self.upper, rng.draw(0, np.arange(count))[:, None]
        points = rng.between(rng.uniform(rng.draw(keys, np.arange(len(lower)))), lower, upper)
        return np.asarray(self.to_user(self.rounded(points.astype(lower.dtype).clip(lower, upper))))

    def rounded(self, points: Any) -> Any:
        if self.integers is None:
            return points
        return np.where(self.integers, np.rint(points) + 0.0, points)  # the sum clears a -0

    def to_user(self, points: Any, *data: Any) -> Any:
        """A point or rows of them, whose integer coordinates are whole.

        The `data` of another problem gives that one's point.
        """
        if self._scales is not None:
            points = self._scales.to_user(points, *data)
        if self._has_fixed:
            points = np.where(self._is_searched, points[..., self._places], self._fixed)
        return points

    def rows_to_user(self, points: NDArray[Any]) -> NDArray[Any]:
        """As `to_user`, for Python alone. It is quicker where most variables are fixed."""
        if not self._has_fixed:
            return np.asarray(self.to_user(points))
        rows = np.tile(self._fixed, (len(points), 1))
        rows[:, self._searched] = self._scales.to_user(points) if self._scales else points
        return rows

    def searched(self, given: Objective) -> Objective:
        """The objective as a function of the search's coordinates."""
        func, data = given.func, self.data
        if self:
            func = self._around_cuda_c(func) if isinstance(func, str) else self._around(func)
        args, varying = (*data, *given.args), len(data) + given.varying
        return replace(
            given, func=func, args=args, varying=varying, lower=self.lower, upper=self.upper
        )

    def _around(self, func: Callable[..., Any]) -> Callable[..., Any]:
        own = len(self.data)

        def cost(x: Any, *args: Any) -> Any:
            to_user = self.to_user if isinstance(x, np.ndarray) else self._tensor
            return func(to_user(x, *args[:own]), *args[own:])

        return cost

    def _tensor(self, points: Any, *data: Any) -> Any:
        """`to_user` for torch. NumPy takes the exponentials, since it gives the solution's."""
        if self._scales is not None:
            arrays = (each.cpu().numpy() for each in (points, *data))
            points = points.new_tensor(self._scales.to_user(*arrays))
        rows = points.new_tensor(self._fixed).repeat(len(points), 1)
        rows[:, self._searched] = points
        return rows

    def _around_cuda_c(self, source: str) -> str:
        """`to_user` in CUDA C. It comes before the user's source, whose macros would change it."""
        dim, scales, has_data = len(self._fixed), self._scales, bool(self.data)
        parameter, argument = ", const real* scales_" * has_data, ", scales_" * has_data
        lines = [
            f"__device__ const real least_[] = {{{', '.join(map(repr, self._fixed.tolist()))}}};",
            f"__device__ inline void to_user_(const real* z, real* x{parameter}) {{",
            f"  for (int i = 0; i < {dim}; ++i) x[i] = least_[i];",
            *(
                f"  x[{place}] = {scales.in_cuda_c(axis, has_data) if scales else f'z[{axis}]'};"
                for axis, place in enumerate(self._searched)
            ),
            "}",
            'namespace given_ {\n#line 1 "objective"',
            source,
            '\n#line 1 "the call to objective"\n}',
            "template <class... Args_>",
            f"__device__ real objective(const real* z_, int{parameter}, Args_... args_) {{",
            f"  real x_[{dim}];",
            f"  to_user_(z_, x_{argument});",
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
        self._is_log, self._is_whole = is_log, is_log & integers
        self._has_whole, self._limits = bool(self._is_whole.any()), np.finfo(least.dtype)
        low, high = (np.where(is_log, each, 1) for each in (least, most))
        # About its centre, a narrow range keeps all its digits. The very widest would overflow.
        centre = np.where(low < 4 * self._limits.tiny, 1, np.sqrt(low) * np.sqrt(high))
        fine = np.maximum(0.5 / np.maximum(high, 1), self._limits.eps)
        rate = np.where(self._is_whole, fine, is_log).astype(least.dtype)
        self.table = np.stack([centre, rate, least, most], axis=-2)
        """Those four rows, and then the z and the x of each start that is kept exact."""

    def _rows(self, *places: int) -> list[NDArray[Any]]:
        return [self.table[..., place, None, :] for place in places]

    def _coordinates(self, rows: NDArray[Any]) -> NDArray[Any]:
        centre, rate = self._rows(_CENTRE, _RATE)
        with np.errstate(all="ignore"):  # at the other coordinates
            logs = np.log(rows.astype(float) / centre) / rate
        return np.where(self._is_log, logs, rows)

    def box(self) -> tuple[NDArray[Any], NDArray[Any]]:
        ends, (least, most) = [], self._rows(_LEAST, _MOST)
        for sign, end in ((-1, least), (1, most)):
            z = self._coordinates(end + sign * 0.5 * self._is_whole)
            z += sign * _OVERHANG * self._limits.eps * self._is_log * (1 + np.abs(z))
            z = np.where(self._is_log & (least == most), 0, z)
            ends.append(np.where(self._is_whole, np.rint(z), z).astype(end.dtype)[..., 0, :])
        return ends[0], ends[1]

    def of_starts(self, starts: NDArray[Any]) -> NDArray[Any]:
        """Their coordinates. From now on, those of the first few give them back to the last bit."""
        whole = np.rint(starts).clip(*self._rows(_LEAST, _MOST))
        starts = np.where(self._is_whole, whole, starts)
        points = self._coordinates(starts).astype(starts.dtype)
        exact = range(min(starts.shape[-2], _MOST_EXACT_STARTS))
        pairs = (each[..., place, None, :] for place in exact for each in (points, starts))
        self.table = np.concatenate([self.table, *pairs], axis=-2)
        return points

    def to_user(self, points: Any, table: Any = None) -> Any:
        table = self.table if table is None else table.astype(points.dtype)
        with np.errstate(all="ignore"):  # an end may be at the limit of its type
            values = table[..., _CENTRE, :] * np.exp(table[..., _RATE, :] * points)
        if self._has_whole:
            values = np.where(self._is_whole, np.rint(values), values)
        values = np.minimum(np.maximum(values, table[..., _LEAST, :]), table[..., _MOST, :])
        for row in range(_STARTS, table.shape[-2], 2):
            values = np.where(points == table[..., row, :], table[..., row + 1, :], values)
        return np.where(self._is_log, values, points)

    def in_cuda_c(self, axis: int, is_data: bool) -> str:
        def real(row: int) -> str:
            place = row * len(self._is_log) + axis
            return f"scales_[{place}]" if is_data else f"real({float(self.table.flat[place])!r})"

        if not self._is_log[axis]:
            return f"z[{axis}]"
        value = f"{real(_CENTRE)} * ::exp(z[{axis}])"
        value = f"::fmin(::fmax({value}, {real(_LEAST)}), {real(_MOST)})"
        starts = range(_STARTS, len(self.table), 2)[::-1]
        return "".join(f"z[{axis}] == {real(n)} ? {real(n + 1)} : " for n in starts) + value
