"""Decision trees, for tables that list only a few of all cases."""

from collections.abc import Callable

import numpy as np

from optidyno.boolgp.circuits.gates import IF
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.circuits.words import Bits
from optidyno.boolgp.problems.spec import Table


def build(table: Table, pause: Callable[[], None]) -> Netlist:
    """Each node splits on the input that leaves the least Gini impurity. No rows may contradict."""
    builder = Builder(len(table.inputs))

    def node(cases: Bits, answers: Bits) -> int:
        if answers.all() or not answers.any():
            return builder.one if answers.any() else builder.zero
        pause()
        sizes, ones = np.count_nonzero(cases, 0), np.count_nonzero(cases[answers], 0)
        halves = (sizes, ones), (len(cases) - sizes, np.count_nonzero(answers) - ones)
        impurity = sum(some * (size - some) / np.maximum(size, 1) for size, some in halves)
        place = int(np.where(sizes % len(cases), impurity, np.inf).argmin())
        sides = cases[:, place], ~cases[:, place]
        return builder.add(IF, place, *(node(cases[side], answers[side]) for side in sides))

    pairs = zip(table.answers, table.cares, strict=True)
    return builder.finish([node(table.inputs.T[cares], answers[cares]) for answers, cares in pairs])
