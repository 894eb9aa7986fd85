"""Builds or loads the CPU kernels of `optidyno.de`, so that `auto` then uses them at once."""

from functools import partial

from optidyno import de

_minimize = partial(de.minimize, de.problems.rastrigin, seed=0, backend="numba", progress=False)


def build_default() -> None:
    """The run is long enough to reach both local searches, which step on the CPU for any device."""
    _minimize([(-4, 5)] * 10, max_evals=100_000)


def build_classic() -> None:
    _minimize([(-4, 5)] * 2, method="rand1bin", max_evals=100)


def build_fit() -> None:
    de.fit(lambda x, slope: slope * x, [1, 2], [1, 3], [(0, 2)], backend="numba", progress=False)
