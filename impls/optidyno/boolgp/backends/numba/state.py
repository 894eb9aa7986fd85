"""The arrays and numbers that the CPU kernels work on."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.circuits import gates

ARITY = np.array(gates.ARITY, np.uint8)
TUNED, BRANCHING, BRANCHLESS = range(3)

# The columns of a step, which is one gate applied to whole rows.
FIRST, MIDDLE, LAST, HOME, CODE = range(5)
STEP_WIDTH = 5


class Rules(NamedTuple):
    """What breeding needs of a job."""

    gates: NDArray[np.uint8]
    binary_gates: int
    inputs: int
    max_nodes: int
    max_depth: int
    shallowest: int
    deepest: int
    crossover_limit: int
    mutation_limit: int
    parsimony: bool


class Winners(NamedTuple):
    """Each tournament's winner, a row for each."""

    programs: NDArray[np.uint8]
    depths: NDArray[np.uint8]
    lengths: NDArray[np.uint32]
    errors: NDArray[np.uint32]


class Source(NamedTuple):
    """What sampling needs of a job. One of `table` and `formula` is empty."""

    table: NDArray[np.uint32]
    formula: NDArray[np.uint32]
    pinned: NDArray[np.uint32]
    columns: int
    is_sampled: bool
    tournaments_per_sample: int


class Published(NamedTuple):
    """Which published methods a job uses. With None in its place, they are not compiled."""

    is_park_miller: bool
    interpreter: int
    word_bits: int
    """0 for the tuned interpreter."""


class Workspace(NamedTuple):
    """One thread's own."""

    tiles: NDArray[np.uint32]
    """Tile, row, column. The rows are the inputs, the answers, and then the stack."""
    real: NDArray[np.uint32]
    """Tile, column: the bits that are cases and not padding."""
    children: NDArray[np.uint8]
    steps: NDArray[np.uint32]
    counts: NDArray[np.int64]
    """For each child: its nodes, its steps, and the row of its value."""
    stack: NDArray[Any]
    results: NDArray[np.uint64]
    """The branchless interpreter's array, with a place for each byte."""
