"""Circuits with the gates that only netlists have."""

import random

import numpy as np

from optidyno.boolgp import Circuit
from optidyno.boolgp.circuits.gates import AND, ANDNOT, ARITY, LUT, ORNOT
from optidyno.boolgp.circuits.netlist import Gate, Netlist
from tests.boolgp.helpers import every_case


def named(netlist):
    inputs = tuple(f"x{place}" for place in range(netlist.inputs))
    outputs = tuple(f"y{place}" for place in range(len(netlist.outputs)))
    return Circuit("circuit", inputs, outputs, netlist)


def random_netlist(seed, codes=None):
    """Of four inputs, with repeated and constant operands."""
    pick, gates = random.Random(seed), []
    for signal in range(6, 26):
        code = pick.choice(codes or [*range(AND, ORNOT + 1), *pick.sample(range(LUT, 768), 5)])
        gates.append(Gate(code, tuple(pick.randrange(signal) for _ in range(ARITY[code]))))
    return Netlist(4, tuple(gates), (25, 24, *(pick.randrange(26) for _ in range(6))))


_GATES = [Gate(LUT + table, (3, 0, 2)) for table in range(256)]
_GATES += Gate(ANDNOT, (2, 1)), Gate(ORNOT, (2, 1))
EVERY_LOOKUP = named(Netlist(4, tuple(_GATES), tuple(range(6, 6 + len(_GATES)))))
LOOKED_UP = np.array(
    [
        [*(table >> (4 * d + 2 * a + c) & 1 for table in range(256)), c > b, c >= b]
        for a, b, c, d in every_case(4).tolist()
    ]
)
