"""`quad`, `dblquad` and `fixed_quad`.

`quad` bisects and extrapolates by the strategy of QAGS and QAGI (Piessens and others, QUADPACK,
1983), so it stops where SciPy does. Where SciPy would give up, Python takes the point.
"""

import math
from typing import Any

import numpy as np
from scipy import integrate, special

from optidyno.compiler.library.registry import (
    defer_if,
    in_float64,
    is_known,
    precomputed,
    refuse,
    replaces,
    rule,
)
from optidyno.compiler.library.scipy.integrate.kronrod import EPSILON, RULE_15, RULE_21, panel
from optidyno.compiler.values.scalar import numbers, raising

_MOST_PANELS = 50
_TROUBLE = "gave quad an integral that converges badly"


class _Extrapolation:
    """Wynn's epsilon algorithm, by the cross rule. It keeps the last diagonals of even columns."""

    def __init__(self) -> None:
        self._diagonals = np.zeros((3, _MOST_PANELS // 2 + 1))
        self._results = np.zeros(3)
        self.terms = self._rounds = 0

    def append(self, term: Any) -> None:
        self._diagonals[0] = self._diagonals[1]
        self._diagonals[1] = self._diagonals[2]
        self._diagonals[2, 0] = term
        self.terms += 1

    def limit(self) -> tuple[Any, Any]:
        """With its error, which is the distance from the last three limits."""
        table = self._diagonals
        best, least = table[2, 0], np.float64(np.inf)
        for column in range((self.terms - 1) // 2):
            north, centre, south = table[0, column], table[1, column], table[2, column]
            west = table[0, max(column - 1, 0)]
            moves = abs(south - centre) + abs(centre - north)
            if _agree(south, centre) and _agree(north, centre):
                return south, max(moves, 5 * EPSILON * abs(south))
            inverse = (1 / (centre - west) if column else 0.0) + 1 / (south - centre)
            inverse = inverse - 1 / (centre - north)
            is_flat = _agree(south, centre) or _agree(north, centre)
            if is_flat or (column > 0 and _agree(west, centre)) or abs(inverse * centre) <= 1e-4:
                self.terms = 2 * column + 1
                break
            east = table[2, column + 1] = centre + 1 / inverse
            if moves + abs(east - south) <= least:
                best, least = east, moves + abs(east - south)
        error = np.sum(np.abs(best - self._results)) if self._rounds >= 3 else np.float64(np.inf)
        self._results[self._rounds % 3] = best
        self._rounds += 1
        return best, max(error, 5 * EPSILON * abs(best))


def _agree(a: Any, b: Any) -> Any:
    return abs(a - b) <= EPSILON * max(abs(a), abs(b))


def _refined(f: Any, nodes: Any, a: Any, b: Any, area: Any, error: Any, limits: Any) -> Any:
    """The integral and its error, from those of the whole interval as one panel."""
    absolute, relative, room = limits
    lefts, rights, areas, errors = np.zeros(room), np.zeros(room), np.zeros(room), np.zeros(room)
    lefts[0], rights[0], areas[0], errors[0] = a, b, area, error
    sequence = _Extrapolation()
    sequence.append(area)
    narrow, best_error, target = 0.375 * (b - a), np.float64(np.inf), np.float64(0)
    count, worst, stalls, is_levelling, extrapolates = 1, 0, 0, False, True
    while True:
        left, right, old_area, old_error = lefts[worst], rights[worst], areas[worst], errors[worst]
        middle = (left + right) / 2
        lefts[count], rights[count], rights[worst] = middle, right, middle
        place, is_resolved = worst, True
        while place <= count:  # a loop over the two halves, so that f is staged once for both
            areas[place], errors[place], _, spread = panel(f, nodes, lefts[place], rights[place])
            is_resolved = is_resolved and bool(errors[place] != spread)
            place = max(count, place + 1)
        new_area, new_error = areas[worst] + areas[count], errors[worst] + errors[count]
        if is_resolved:
            is_still = abs(old_area - new_area) <= 1e-5 * abs(new_area)
            stalls += int(is_still and new_error >= 0.99 * old_error)
        area, error, count = area + new_area - old_area, error + new_error - old_error, count + 1
        bound = np.maximum(absolute, relative * abs(area))
        if error <= bound:
            return np.sum(areas), error
        is_tiny = max(abs(left), abs(right)) <= (1 + 100 * EPSILON) * abs(middle)
        defer_if(count >= room or stalls >= 5 or is_tiny or not np.isfinite(error), _TROUBLE)
        worst = int(np.argmax(errors))
        if count == 2:
            target = bound
            sequence.append(area)
        elif extrapolates and (is_levelling or rights[worst] - lefts[worst] <= narrow):
            # The wide panels are made good first, so that the narrow ones govern the sequence.
            wide = np.where(rights - lefts > narrow, errors, 0.0)
            is_levelling = bool(np.sum(wide) > target)
            if is_levelling:
                worst = int(np.argmax(wide))
            else:
                sequence.append(area)
                limit, limit_error = sequence.limit()
                if limit_error < best_error:
                    best_error, target = limit_error, np.maximum(absolute, relative * abs(limit))
                    if limit_error <= target:
                        return limit, limit_error
                narrow, extrapolates = narrow / 2, sequence.terms > 1


def _rough(estimate: Any, is_rough: Any) -> Any:
    """The estimate. Where it is rough, Python takes any point whose cost depends on it."""
    return estimate


@rule(_rough, always=True)
def _defer_if_used(estimate: Any, is_rough: Any) -> Any:
    entry, condition = numbers.as_number(estimate).entry, numbers.as_number(is_rough).entry
    return numbers.python_float(raising.defer_if_used(entry, condition, "used quad's error"))


def _folded(f: Any, a: Any, b: Any) -> Any:
    """A function on (0, 1] with the integral that f has over an infinite interval."""

    def folded(t: Any) -> Any:
        u = np.float64(t)
        far = float((1 - u) / u)
        if _is_endless(a) and _is_endless(b):
            return (f(far) + f(-far)) / u / u
        return f(a + far if _is_endless(b) else b - far) / u / u

    return folded


def _is_endless(end: Any) -> Any:
    return is_known(end) and math.isinf(end)


@replaces(integrate.quad, always=True)
def quad(
    func: Any,
    a: Any,
    b: Any,
    args: Any = (),
    full_output: Any = 0,
    epsabs: Any = 1.49e-8,
    epsrel: Any = 1.49e-8,
    limit: int = 50,
    points: Any = None,
    **others: Any,
) -> tuple[float, float]:
    if full_output or points is not None or others or limit < 2:
        refuse("calls quad with full_output, points, weight or complex_func", needs_python=True)
    a, b, extra = float(a), float(b), args if isinstance(args, tuple) else (args,)
    if a == b:
        return 0.0, 0.0
    if epsabs <= 0 and epsrel < 50 * EPSILON:
        raise ValueError("If epsabs <= 0, epsrel must exceed 50 times the machine epsilon.")

    def f(t: Any) -> Any:
        return float(func(t, *extra))

    is_endless = _is_endless(a) or _is_endless(b)
    is_reversed = (b < 0 if _is_endless(b) else a > 0) if is_endless else b < a
    low, high = (b, a) if is_reversed else (a, b)
    integrand, nodes = (_folded(f, low, high), RULE_15) if is_endless else (f, RULE_21)
    start, end = np.float64(0.0 if is_endless else low), np.float64(1.0 if is_endless else high)
    area, error, floor, spread = panel(integrand, nodes, start, end)
    defer_if(not np.isfinite(error), "gave quad a function or a limit that is not finite")
    is_met = in_float64(error) <= max(epsabs, epsrel * abs(area))
    if not (error != spread if is_met else error <= 2 * floor) and error != 0:
        limits = epsabs, epsrel, min(limit, _MOST_PANELS)
        area, error = _refined(integrand, nodes, start, end, area, error, limits)
    # Above its floor, the estimate is a small difference, so its digits are rounding errors.
    return float(-area if is_reversed else area), _rough(float(error), error != floor)


@precomputed
def _legendre(n: int) -> Any:
    return special.roots_legendre(n)


@replaces(integrate.fixed_quad, always=True)
def fixed_quad(func: Any, a: Any, b: Any, args: Any = (), n: int = 5) -> tuple[Any, None]:
    nodes, weights = _legendre(n)
    if np.isinf(a) or np.isinf(b):
        raise ValueError("Gaussian quadrature is only available for finite limits.")
    values = func((b - a) * (nodes + 1) / 2 + a, *args)
    return (b - a) / 2 * np.sum(weights * values, axis=-1), None


@replaces(integrate.dblquad, always=True)
def dblquad(
    func: Any,
    a: Any,
    b: Any,
    gfun: Any,
    hfun: Any,
    args: Any = (),
    epsabs: Any = 1.49e-8,
    epsrel: Any = 1.49e-8,
) -> tuple[float, float]:
    def across(t: Any) -> float:
        low, high = gfun(t) if callable(gfun) else gfun, hfun(t) if callable(hfun) else hfun
        return float(quad(func, low, high, (t, *args), epsabs=epsabs, epsrel=epsrel)[0])

    area = quad(across, a, b, epsabs=epsabs, epsrel=epsrel)[0]
    return area, _rough(area, True)
