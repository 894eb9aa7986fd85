"""Problems to try the tuner on: real kernels' tables, and the nine that NEMO was published with.

The nine are from Knowles (2006). The published leeways are not known. Here each is a fifth of the
Pareto front's extent in its objective, as an absolute leeway, so that the ideal answer is fixed.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy import cbrt, cos, exp, pi, sin, sqrt

from optidyno.core import checks
from optidyno.nemo.formats.tables import read
from optidyno.nemo.objectives.table import Table
from optidyno.nemo.preferences import Prefer, Ranking
from optidyno.nemo.result import Result
from optidyno.nemo.types import Config, Floats

__all__ = ["PUBLISHED", "Problem", "matmul", "triton"]

MATMUL = Path(__file__).with_name("matmul-h100.csv")
_SIN, _COS = sin(pi / 12), cos(pi / 12)
_SAMPLES = 2**20


def matmul() -> Table:
    """Every configuration of examples/matmul.cu on an H100: time_ms, power_w and energy_mj."""
    return read(MATMUL)


def triton(kernel: str) -> dict[str, Table]:
    """Every configuration of a Triton "matmul" or "attention" on an H200, by shape: time_ms."""
    checks.one_of("kernel", kernel, ("matmul", "attention"))
    whole = read(MATMUL.with_name("tables") / f"triton-{kernel}.csv.gz", metrics=["time_ms"])
    shapes = defaultdict(list)
    for config, measurement in whole._rows:
        shapes[config.pop("shape")].append((config, measurement))
    return {shape: Table(rows) for shape, rows in shapes.items()}


@dataclass(frozen=True)
class Problem:
    """A published test problem, whose metrics f1, f2 and so on are all minimised."""

    function: Callable[..., Sequence[Any]]
    """From the coordinates to the objectives."""
    bounds: Sequence[tuple[float, float]]
    """A (lower, upper) pair for each coordinate."""
    max_evals: int
    """The budget that it was published with."""
    leeways: Sequence[float]
    """For each objective but the last, in its own unit."""
    _optimal: Callable[[], Sequence[Any]]
    """Dense coordinates that take in the whole Pareto set."""

    def __call__(self, config: Config) -> dict[str, float]:
        """The metrics of a configuration, so that the problem is an objective for `tune`."""
        values = self.function(*(config[name] for name in self.space))
        return {f"f{n}": float(value) for n, value in enumerate(values, 1)}

    @cached_property
    def space(self) -> dict[str, tuple[float, float]]:
        """To pass to `tune`."""
        return {f"x{n}": (float(a), float(b)) for n, (a, b) in enumerate(self.bounds, 1)}

    @property
    def prefer(self) -> list[Prefer]:
        """To pass to `tune`."""
        return [Prefer(f"f{n}", a, kind="absolute") for n, a in enumerate([*self.leeways, 0], 1)]

    @cached_property
    def ideal(self) -> Floats:
        """The objectives at the answer that a tuner with no budget would give."""
        costs = np.column_stack(self.function(*self._optimal()))
        return np.array(costs[Ranking(self.prefer).judge(costs).leaders[-1]])

    def _distance(self, metrics: dict[str, float]) -> float:
        return float(np.linalg.norm(self.ideal - [metrics[each.metric] for each in self.prefer]))

    def quality(self, result: Result) -> float:
        """The answer's distance from the ideal, in objective space."""
        return self._distance(result.metrics)

    def efficiency(self, result: Result) -> float:
        """The mean distance of every point evaluated."""
        return float(np.mean([self._distance(each.metrics) for each in result.trials]))


def _grid(*spans: tuple[float, float]) -> list[Floats]:
    count = round(_SAMPLES ** (1 / len(spans))) + 1
    return [each.ravel() for each in np.meshgrid(*(np.linspace(*span, count) for span in spans))]


def _kno1(x1: Any, x2: Any) -> Sequence[Any]:
    t, angle = x1 + x2, pi * (x1 - x2 + 3) / 12
    radius = 9 - 3 * sin(2.5 * t**2) - 3 * sin(4 * t) - 5 * sin(2 * t + 2)
    return 20 - radius * cos(angle), 20 - radius * sin(angle)


def _oka1(x1: Any, x2: Any) -> Sequence[Any]:
    u, v = _COS * x1 - _SIN * x2, _SIN * x1 + _COS * x2
    return u, sqrt(2 * pi) - sqrt(abs(u)) + 2 * cbrt(abs(v - 3 * cos(u) - 3))


def _oka1_optimal() -> Sequence[Any]:
    (u,) = _grid((0, 2 * pi))
    v = 3 * cos(u) + 3
    return _COS * u + _SIN * v, _COS * v - _SIN * u


def _oka2(x1: Any, x2: Any, x3: Any) -> Sequence[Any]:
    away = cbrt(abs(x2 - 5 * cos(x1))) + cbrt(abs(x3 - 5 * sin(x1)))
    return x1, 1 - (x1 + pi) ** 2 / (4 * pi**2) + away


def _oka2_optimal() -> Sequence[Any]:
    (x1,) = _grid((-pi, pi))
    return x1, 5 * cos(x1), 5 * sin(x1)


def _vlmop2(*x: Any) -> Sequence[Any]:
    return [1 - exp(-sum((each - sign / sqrt(2)) ** 2 for each in x)) for sign in (1, -1)]


def _vlmop3(x: Any, y: Any) -> Sequence[Any]:
    q = x**2 + y**2
    second = (3 * x - 2 * y + 4) ** 2 / 8 + (x - y + 1) ** 2 / 27 + 15
    return q / 2 + sin(q), second, 1 / (q + 1) - 1.1 * exp(-q)


def _dtlz1a(x1: Any, *rest: Any) -> Sequence[Any]:
    g = 100 * (5 + sum((each - 0.5) ** 2 - cos(2 * pi * (each - 0.5)) for each in rest))
    return (1 + g) * x1 / 2, (1 + g) * (1 - x1) / 2


def _dtlz2a(x1: Any, x2: Any, *rest: Any) -> Sequence[Any]:
    radius, a, b = 1 + sum((each - 0.5) ** 2 for each in rest), pi * x1 / 2, pi * x2 / 2
    return radius * cos(a) * cos(b), radius * cos(a) * sin(b), radius * sin(a)


def _dtlz4a(x1: Any, x2: Any, *rest: Any) -> Sequence[Any]:
    return _dtlz2a(x1**100, x2**100, *rest)


def _dtlz7a(x1: Any, x2: Any, *rest: Any) -> Sequence[Any]:
    g = 1 + 1.5 * sum(rest)
    return x1, x2, 3 * (1 + g) - sum(each * (1 + sin(3 * pi * each)) for each in (x1, x2))


_UNIT, _WIDE = (0.0, 1.0), (-3.0, 3.0)
_OKA1_BOX = [(6 * _SIN, 6 * _SIN + 2 * pi * _COS), (-2 * pi * _SIN, 6 * _COS)]

PUBLISHED = {
    "kno1": Problem(_kno1, [(0, 3)] * 2, 62, [2.256], lambda: _grid((0, 3), (0, 3))),
    "oka1": Problem(_oka1, _OKA1_BOX, 53, [0.4 * pi], _oka1_optimal),
    "oka2": Problem(_oka2, [(-pi, pi), (-5, 5), (-5, 5)], 59, [0.4 * pi], _oka2_optimal),
    "vlmop2": Problem(
        _vlmop2, [(-2, 2)] * 2, 56, [0.196], lambda: _grid((-sqrt(0.5), sqrt(0.5))) * 2
    ),
    "vlmop3": Problem(_vlmop3, [_WIDE] * 2, 87, [1.64, 0.407], lambda: _grid(_WIDE, _WIDE)),
    "dtlz1a": Problem(_dtlz1a, [_UNIT] * 6, 141, [0.1], lambda: [*_grid(_UNIT), *[0.5] * 5]),
    "dtlz2a": Problem(_dtlz2a, [_UNIT] * 8, 209, [0.2] * 2, lambda: [*_grid(_UNIT, _UNIT), 0.5]),
    "dtlz4a": Problem(
        _dtlz4a, [_UNIT] * 8, 241, [0.2] * 2, lambda: [*np.power(_grid(_UNIT, _UNIT), 0.01), 0.5]
    ),
    "dtlz7a": Problem(_dtlz7a, [_UNIT] * 8, 223, [0.172] * 2, lambda: [*_grid(_UNIT, _UNIT), 0]),
}
"""The nine published problems, each a `Problem`, by name."""
