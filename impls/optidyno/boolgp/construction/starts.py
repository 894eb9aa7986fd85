"""Chooses the constructions that suit a function."""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.construction import diagrams, factoring, orders, polynomials, sums, trees
from optidyno.boolgp.construction.diagrams import Dense
from optidyno.boolgp.problems.spec import Spec

_MOST_DENSE_BITS, _SPARSEST = 2**26, 64
_ORDERS, _MOST_GROWTH, _SMALL = 3, 4, 1000
_OVERESTIMATE = 2  # an order's count of gates knows nothing of inverses and shared ANDs


class Start(NamedTuple):
    """A right circuit, and how it was made."""

    netlist: Netlist
    origin: str


def starts(
    spec: Spec, key: int, pause: Callable[[], None], most_gates: float = math.inf
) -> Iterator[Start]:
    """No rows may contradict each other. It leaves out diagrams and covers of over `most_gates`."""
    if spec.formula:
        yield Start(spec.formula.netlist.only(range(spec.outputs)), "formula")
    if (table := spec.table) is None:
        return
    cases = 2**spec.inputs
    is_dense = cases * spec.outputs <= _MOST_DENSE_BITS and cases <= _SPARSEST * len(table)
    if is_dense:
        numbers = np.asarray(sum(row * (1 << place) for place, row in enumerate(table.inputs)))
        dense = Dense.of(numbers, spec.inputs, table.answers, table.cares)
        yield from _of_dense(dense, key, pause, most_gates)
    if not is_dense or 2 * table.cares.sum() <= cases * spec.outputs:
        yield Start(trees.build(table, pause), "decision tree")
    if netlist := sums.weighted(table, pause):
        yield Start(netlist, "weighted sum")


def _of_dense(
    dense: Dense, key: int, pause: Callable[[], None], most_gates: float
) -> Iterator[Start]:
    if arithmetic := polynomials.build(dense, pause):
        most_gates = min(most_gates, _MOST_GROWTH * len(arithmetic.gates))
        yield Start(arithmetic, "polynomial")
    inputs, shannon = dense.variables, orders.for_shannon(dense.ones, key, pause)[:_ORDERS]

    def diagram(order: list[int], flips: int | None = None) -> Netlist:
        builder = Builder(inputs)
        return builder.finish(diagrams.build(builder, range(inputs), dense, order, pause, flips))

    most_gates = min(most_gates * _OVERESTIMATE, _MOST_GROWTH * shannon[0].gates + _SMALL)
    yield from (
        Start(diagram(n.order), "decision diagram") for n in shannon if n.gates <= most_gates
    )
    davio, flips = orders.for_davio(dense.ones, key, pause)
    if davio.gates <= most_gates:
        yield Start(diagram(davio.order, flips), "Davio diagram")
    if counted := sums.of_symmetric(dense, key, pause):
        yield Start(counted, "counters")
    with suppress(factoring.TooLarge):
        yield Start(factoring.build(dense, most_gates / 4, pause), "factoring")
