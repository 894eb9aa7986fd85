"""`de.differential_evolution`."""

import inspect
import warnings
from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from optidyno.compiler.agreement import Disagreement
from optidyno.compiler.objective import Objective
from optidyno.de.scipy_compat import polishing
from optidyno.de.scipy_compat.breeding import DONORS, MUTATIONS, Breeder
from optidyno.de.scipy_compat.calling import Constraints, Function, mapping
from optidyno.de.scipy_compat.cube import Cube, Random
from optidyno.de.scipy_compat.search import Search
from optidyno.de.search import audit

_UNSET: Any = object()
_EPSILON = float(np.finfo(float).eps)
_STRATEGIES = [mutation + crossover for mutation in MUTATIONS for crossover in ("bin", "exp")]


def differential_evolution(
    func: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    strategy: str | Callable[..., Any] = "best1bin",
    maxiter: int | None = 1000,
    popsize: int = 15,
    tol: float = 0.01,
    mutation: Any = (0.5, 1),
    recombination: float = 0.7,
    seed: Any = _UNSET,
    callback: Callable[..., Any] | None = None,
    disp: bool = False,
    polish: bool | Callable[..., Any] = True,
    init: Any = "latinhypercube",
    atol: float = 0,
    updating: str = "immediate",
    workers: Any = 1,
    constraints: Any = (),
    x0: Any = None,
    *,
    integrality: Any = None,
    vectorized: bool = False,
    rng: Any = _UNSET,
) -> Any:
    """SciPy 1.17's function of this name, with its arguments, `OptimizeResult` and errors.

    A seed gives the answer that SciPy gives; docs/de-scipy.md lists the exceptions. For a better
    answer, use `de.minimize`.
    """
    random = _generator(seed, rng)
    if not callable(strategy) and strategy not in _STRATEGIES:
        raise ValueError(f"Please select a valid mutation strategy: {', '.join(_STRATEGIES)}")
    is_immediate, vectorized = _modes(updating, workers, vectorized)
    scales, cube = _scales(mutation), Cube(bounds, integrality)
    units = cube.population(init, popsize, x0, random)
    if strategy in ("rand2bin", "rand2exp") and len(units) <= DONORS:
        raise ValueError(f"{strategy} needs a population of at least {DONORS + 1}")
    function = Function(func, () if args is None else tuple(args))
    limits = Constraints(constraints, cube.to_box(units[0]), vectorized)
    # Any other code of the user's that runs could change what the function reads.
    is_alone = callback is None and not limits and workers == 1 and not vectorized
    compilable = Objective(func, function.args, False, cube.lower, cube.upper, sums_as_numpy=True)

    report = None if callback is None else _reporter(callback)

    def evolve(mapper: Any, compilable: Objective | None) -> tuple[Search, Any]:
        breeder = Breeder(strategy, recombination, cube, units.copy(), random)
        search = Search(function, None if vectorized else mapper, limits, breeder, compilable)
        done, message = 0, "Maximum number of iterations has been exceeded."
        has_succeeded = False
        for done in range(1, 1 + (1000 if maxiter is None else maxiter)):
            if np.isinf(search.costs).all():
                search.assess()
            breeder.scale = random.uniform(scales[0], scales[1]) if len(scales) == 2 else scales[0]
            search.generation(is_immediate)
            deviation, size = search.spread()
            if disp:
                print(f"differential_evolution step {done}: f(x)= {search.costs[0]}")
            if report:
                now = _result(search, done, "in progress", True)
                now.convergence = tol / (deviation / (size + _EPSILON) + _EPSILON)
                if report(now):
                    message = "callback function requested stop early"
                    break
            if has_succeeded := deviation < np.inf and deviation <= atol + tol * size:
                message = "Optimization terminated successfully."
                break
        search.finish()
        return search, _result(search, done, message, bool(has_succeeded))

    with mapping(workers) as mapper:
        rewind = _rewinder(random)
        try:
            search, result = evolve(mapper, compilable if is_alone else None)
        except Disagreement as trouble:
            audit.warn(trouble)
            rewind()
            search, result = evolve(mapper, None)
        if polish and not cube.integers.all():
            polishing.polish(search, result, polish, disp)
    if limits and _note_violation(result, limits):
        result.message = f"The solution does not satisfy the constraints, MAXCV = {result.maxcv}"
    return result


def _generator(seed: Any, rng: Any) -> Random:
    if rng is not _UNSET:
        if seed is not _UNSET:
            raise TypeError(
                "differential_evolution() got multiple values for argument now known as `rng`"
            )
        return np.random.default_rng(rng)
    if seed is _UNSET or seed is None or seed is np.random:
        return np.random.mtrand._rand  # what `np.random.seed` seeds
    if isinstance(seed, Integral):
        return np.random.RandomState(int(seed))
    if isinstance(seed, np.random.Generator | np.random.RandomState):
        return seed
    raise ValueError(f"'{seed}' cannot be used to seed a numpy.random.RandomState instance")


def _rewinder(random: Random) -> Callable[[], None]:
    """What puts the generator back as it is now."""
    if isinstance(random, np.random.RandomState):
        return partial(random.set_state, random.get_state(legacy=False))
    return partial(setattr, random.bit_generator, "state", random.bit_generator.state)


def _modes(updating: str, workers: Any, vectorized: bool) -> tuple[bool, bool]:
    """Whether updating is immediate, and whether calls are vectorised, with clashes settled."""
    if updating not in ("immediate", "deferred"):
        raise ValueError(f"updating must be 'immediate' or 'deferred', not {updating!r}")
    overrider = "workers" if workers != 1 else "vectorized" if vectorized else None
    if overrider and updating == "immediate":
        warnings.warn(
            f"differential_evolution: the '{overrider}' keyword has overridden "
            "updating='immediate' to updating='deferred'",
            stacklevel=3,
        )
    if vectorized and overrider == "workers":
        warnings.warn(
            "differential_evolution: the 'workers' keyword overrides the 'vectorized' keyword",
            stacklevel=3,
        )
    return updating == "immediate" and not overrider, overrider == "vectorized"


def _scales(mutation: Any) -> list[float]:
    scales = np.array(mutation, float, ndmin=1)
    if not len(scales) or not all(0 <= each < 2 for each in scales.tolist()):
        raise ValueError(
            "The mutation constant must be a float in U[0, 2), or specified as a tuple(min, max) "
            "where min < max and min, max are in U[0, 2)."
        )
    return sorted(scales[:2].tolist())


def _reporter(callback: Callable[..., Any]) -> Callable[[Any], bool]:
    """It gives whether to stop."""
    takes_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}

    def report(now: Any) -> bool:
        try:
            if takes_result:
                return bool(callback(intermediate_result=now))
            return bool(callback(now.x, now.convergence))
        except StopIteration:
            return True

    return report


def _result(search: Search, done: int, message: str, has_succeeded: bool) -> Any:
    from scipy.optimize import OptimizeResult

    points = search.cube.to_box(search.units)
    result = OptimizeResult(x=points[0].copy(), fun=search.costs[0], nfev=search.evaluations)
    result.update(nit=done, message=message, success=has_succeeded)
    result.update(population=points, population_energies=search.costs.copy())
    if search.constraints:
        _note_violation(result, search.constraints)
    return result


def _note_violation(result: Any, constraints: Constraints) -> bool:
    result.constr = constraints.each_at(result.x)
    result.constr_violation = result.maxcv = np.concatenate(result.constr).max()
    result.success = result.success and not result.maxcv
    return bool(result.maxcv)
