"""Functions of a sum of inputs, built from adders: symmetric ones, thresholds and neurons."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.circuits.words import Bits
from optidyno.boolgp.construction import adders, diagrams, orders
from optidyno.boolgp.construction.diagrams import Dense
from optidyno.boolgp.problems.spec import Table

Integers = NDArray[np.int64]

_FEWEST_ALIKE = 3
_MOST_OUTPUTS, _MOST_INPUTS, _MOST_CELLS = 12, 32, 2**22
_MOST_SHIFT, _MOST_SUM_BITS = 10, 16
_CASES_AT_A_TIME, _MOST_ROUNDS, _MOST_NODES = 32, 60, 300


def _alike(dense: Dense) -> list[list[int]]:
    """Groups of variables that can trade places."""
    groups: list[list[int]] = []

    def can_trade(low: int, high: int) -> bool:
        cubes = (rows.reshape(-1, 2, 1 << high - low - 1, 2, 1 << low) for rows in dense)
        return all(np.array_equal(each[:, 0, :, 1], each[:, 1, :, 0]) for each in cubes)

    for variable in range(dense.variables):
        if group := next((each for each in groups if can_trade(each[0], variable)), None):
            group.append(variable)
        else:
            groups.append([variable])
    return groups


def of_symmetric(dense: Dense, key: int, pause: Callable[[], None]) -> Netlist | None:
    """Counts the 1s in each group of inputs that can trade places, if there is such a group."""
    groups, builder = _alike(dense), Builder(dense.variables)
    if max(map(len, groups)) < _FEWEST_ALIKE:
        return None
    cases, numbers, signals = words.every_case(dense.variables), np.int64(0), list[int]()
    for group in groups:
        for counted in [group] if len(group) >= _FEWEST_ALIKE else [[each] for each in group]:
            numbers = numbers + (cases[counted].sum(0) << len(signals))
            signals += adders.add(
                builder, [(each, 1) for each in counted], 0, len(counted).bit_length()
            )
    rest = Dense.of(np.asarray(numbers), len(signals), *dense)
    order = orders.for_shannon(rest.ones, key, pause)[0].order
    return builder.finish(diagrams.build(builder, signals, rest, order, pause))


def _readings(answers: Bits) -> Iterator[Integers]:
    """The outputs as a tally, and as a number from either end, with a sign bit or without."""
    yield answers.sum(0)
    for rows in (answers, answers[::-1]) if len(answers) > 1 else ():
        number = (1 << np.arange(len(rows))) @ rows
        yield from (number, number ^ 1 << len(rows) - 1)


def _weights(
    cases: Integers, levels: Integers, pause: Callable[[], None]
) -> tuple[Integers, int] | None:
    """Small weights, and the least shift that makes their sums these levels, but for saturation."""
    from scipy.optimize import Bounds, LinearConstraint, milp

    active: Integers = np.linspace(0, len(cases) - 1, _CASES_AT_A_TIME).astype(int)

    def solve(shift: int, signs: Integers | None) -> NDArray[np.float64] | None:
        """Adds the cases that are missed most until none is. With signs, in integers."""
        nonlocal active
        low = np.where(levels > levels.min(), levels << shift, -np.inf)
        high = np.where(levels < levels.max(), (levels + 1 << shift) - 1, np.inf)
        bounds, costs = Bounds(-np.inf, np.inf), np.zeros(cases.shape[1], np.int64)
        if signs is not None:
            bounds, costs = (
                Bounds(np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)),
                signs,
            )
        for _ in range(_MOST_ROUNDS):
            pause()
            rows = LinearConstraint(cases[active], low[active], high[active])
            options = {"node_limit": _MOST_NODES, "mip_rel_gap": 0.5}
            found = milp(
                costs,
                constraints=rows,
                integrality=signs is not None,
                bounds=bounds,
                options=options,
            ).x
            if found is None:
                break
            sums = cases @ (found if signs is None else found.round())
            misses = np.maximum(low - sums, sums - high)
            if misses.max() < 1e-3:
                return np.asarray(found)
            active = np.union1d(active, np.argsort(-misses, kind="stable")[:_CASES_AT_A_TIME])
        return None

    if (real := solve(_MOST_SHIFT, None)) is None:
        return None
    signs = np.append(np.where(real[:-1] < 0, -1, 1), 0)
    for shift in range(_MOST_SHIFT + 1):
        if (found := solve(shift, signs)) is not None:
            return found.round().astype(np.int64), shift
    return None


def weighted(table: Table, pause: Callable[[], None]) -> Netlist | None:
    """If the outputs are a weighted sum of the inputs, rounded and saturated, as a neuron's are."""
    inputs, outputs = len(table.inputs), len(table.answers)
    is_large = inputs > _MOST_INPUTS or outputs > _MOST_OUTPUTS or table.inputs.size > _MOST_CELLS
    if is_large or not table.cares.all():
        return None
    cases = np.vstack([table.inputs, np.ones(len(table), np.int64)]).T
    for levels in _readings(table.answers):
        found = _weights(cases, levels, pause) if levels.min() < levels.max() else None
        if netlist := found and _saturated_sum(table, cases, levels, found, pause):
            return netlist
    return None


def _saturated_sum(
    table: Table,
    cases: Integers,
    levels: Integers,
    found: tuple[Integers, int],
    pause: Callable[[], None],
) -> Netlist | None:
    (*weights, bias), shift = found[0].tolist(), found[1]
    sums, unit = cases @ found[0] >> shift, 1 << int(levels.max()).bit_length()
    offset = (
        -(min(int(sums.min()), 0) // unit) * unit
    )  # whole units, so that levels keep their bits
    if (bits := int(sums.max() + offset).bit_length()) > _MOST_SUM_BITS:
        return None
    builder = Builder(len(weights))
    signals = adders.add(builder, list(enumerate(weights)), bias + (offset << shift), shift + bits)[
        shift:
    ]
    rest = Dense.of(sums + offset, bits, table.answers, table.cares)
    if (rest.ones[:, sums + offset] != table.answers).any():  # a tally does not tell outputs apart
        return None
    return builder.finish(diagrams.build(builder, signals, rest, range(bits)[::-1], pause))
