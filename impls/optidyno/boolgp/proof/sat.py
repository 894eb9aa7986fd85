"""Asks CaDiCaL, through PySAT, whether a miter can give 1."""

import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from typing import Any

from optidyno.boolgp.circuits.gates import AND, ANDNOT, IF, LUT, NAND, NOR, NOT, OR, ORNOT, XNOR
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.core.errors import BackendUnavailable

CONFLICTS_PER_TURN = 5000


class Undecided(Exception):
    """The solver used up its turns, or its effort."""


def why_no_solver() -> str | None:
    return None if find_spec("pysat") else "PySAT is not installed; run pip install python-sat"


def new_solver(name: str) -> Any:
    """One of PySAT's, by the name of its class."""
    if reason := why_no_solver():
        raise BackendUnavailable(reason)
    from pysat import solvers

    return getattr(solvers, name)()


def take_turn(
    solver: Any, aside: ThreadPoolExecutor, assumptions: list[int], conflicts: int
) -> bool | None:
    """Whether the assumptions can hold, or None if that many conflicts did not settle it."""
    solver.conf_budget(conflicts)
    # On the main thread, PySAT would take over Ctrl-C.
    outcome: bool | None = aside.submit(solver.solve_limited, assumptions).result()
    return outcome


def _clauses(netlist: Netlist) -> Iterator[list[int]]:
    """Tseitin's encoding. Signal s is variable s + 1."""
    yield from ([-(netlist.inputs + 1)], [netlist.inputs + 2], [netlist.outputs[0] + 1])
    for signal, (code, operands) in netlist.numbered():
        a, *rest = (each + 1 for each in operands)
        value = -(signal + 1) if code in (NAND, NOR, XNOR, NOT) else signal + 1
        if code in (ANDNOT, ORNOT):
            code, rest = AND if code == ANDNOT else OR, [-rest[0]]
        if code >= LUT:
            for row, signs in enumerate(itertools.product((1, -1), repeat=3)):
                other_rows = [sign * each for sign, each in zip(signs, (a, *rest), strict=True)]
                yield [*other_rows, value if (code - LUT) >> row & 1 else -value]
        elif code == NOT:
            yield from ([a, -value], [-a, value])
        elif code in (AND, NAND):
            yield from ([a, -value], [rest[0], -value], [-a, -rest[0], value])
        elif code in (OR, NOR):
            yield from ([-a, value], [-rest[0], value], [a, rest[0], -value])
        else:
            then, otherwise = rest if code == IF else (-rest[0], rest[0])
            yield from ([-a, -then, value], [-a, then, -value])
            yield from ([a, -otherwise, value], [a, otherwise, -value])


def first_case(miter: Netlist, pause: Callable[[], None], turns: int | None = None) -> int | None:
    """The lowest-numbered case that gives 1, so the answer does not depend on the solver's luck."""
    with new_solver("Cadical195") as solver, ThreadPoolExecutor(1) as aside:
        solver.append_formula(_clauses(miter))

        def solve(assumptions: list[int]) -> set[int] | None:
            for _ in itertools.count() if turns is None else range(turns):
                pause()
                outcome = take_turn(solver, aside, assumptions, CONFLICTS_PER_TURN)
                if outcome is not None:
                    return set(solver.get_model()[: miter.inputs]) if outcome else None
            raise Undecided

        if (model := solve([])) is None:
            return None
        settled: list[int] = []
        for variable in range(miter.inputs, 0, -1):
            if variable in model:
                model = solve([*settled, -variable]) or model
            settled.append(variable if variable in model else -variable)
    return sum(1 << (literal - 1) for literal in settled if literal > 0)
