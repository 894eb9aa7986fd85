"""Sub-machine-code genetic programming: evolves Boolean circuits, and proves them.

Each bit of a word is one fitness case, so one machine instruction runs a gate on 32 to 512 cases.
After W. B. Langdon, "A Many Threaded CUDA Interpreter for Genetic Programming", EuroGP 2010.
"""

from typing import TYPE_CHECKING

from optidyno.boolgp import moved  # noqa: F401
from optidyno.core import lazy

if TYPE_CHECKING:
    from optidyno.boolgp.api import evolve
    from optidyno.boolgp.checking import Proof, count_errors, prove
    from optidyno.boolgp.circuit import Circuit, read_circuit
    from optidyno.boolgp.formats.readers import from_table, read
    from optidyno.boolgp.problems.builtin import (
        adder,
        comparator,
        majority,
        multiplexer,
        multiplier,
        parity,
    )
    from optidyno.boolgp.problems.problem import Problem
    from optidyno.boolgp.progress import Progress
    from optidyno.boolgp.result import Result
    from optidyno.boolgp.scoring import Scores, score
    from optidyno.boolgp.shrinking.api import shrink

__all__ = [
    "Circuit",
    "Problem",
    "Progress",
    "Proof",
    "Result",
    "Scores",
    "adder",
    "comparator",
    "count_errors",
    "evolve",
    "from_table",
    "majority",
    "multiplexer",
    "multiplier",
    "parity",
    "prove",
    "read",
    "read_circuit",
    "score",
    "shrink",
]

lazy.export(
    __name__,
    {
        "Circuit": "circuit",
        "Problem": "problems.problem",
        "Progress": "progress",
        "Proof": "checking",
        "Result": "result",
        "Scores": "scoring",
        "adder": "problems.builtin",
        "comparator": "problems.builtin",
        "count_errors": "checking",
        "evolve": "api",
        "from_table": "formats.readers",
        "majority": "problems.builtin",
        "multiplexer": "problems.builtin",
        "multiplier": "problems.builtin",
        "parity": "problems.builtin",
        "prove": "checking",
        "read": "formats.readers",
        "read_circuit": "circuit",
        "score": "scoring",
        "shrink": "shrinking.api",
    },
)
