"""Checks of a circuit that anyone can ask for: `prove` and `count_errors`."""

import time
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

import numpy as np

from optidyno.boolgp.backends import selection, warmups
from optidyno.boolgp.backends.job import Sweep
from optidyno.boolgp.circuit import Circuit
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.interface import DONT_CARE, Latch, check_combinational
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.problems.problem import Problem, spec_of
from optidyno.boolgp.problems.spec import Formula, Spec
from optidyno.boolgp.proof import compiled, equivalence, exhaustive, sat
from optidyno.core import checks
from optidyno.core.errors import InvalidInput

_METHODS = ("auto", "exhaustive", "sat", "c")


@dataclass(frozen=True, kw_only=True)
class Proof:
    """What `prove` found. It is true if the circuit is right on every case."""

    method: str
    counterexample: dict[str, int] | None
    """The inputs of the first case that the circuit gets wrong. Between two circuits it has the
    latches too, and "sat" may find any such case."""
    seconds: float
    """Compilation included."""

    @property
    def holds(self) -> bool:
        """Whether there is no counterexample."""
        return self.counterexample is None

    def __bool__(self) -> bool:
        return self.holds


def prove(
    circuit: Circuit,
    problem: Problem | Circuit,
    *,
    method: str = "auto",
    backend: str = "auto",
    threads: int | None = None,
    device: str | None = None,
) -> Proof:
    """Prove a circuit right on every case. Inputs and outputs are matched by their order.

    `method` is "exhaustive", for a table or up to 37 inputs; "sat"; or "c", which compiles the
    exported C and runs it on every case. "auto" is the first where it can be, or else "sat".

    Given a second circuit in place of a problem, it proves the two equivalent, and "auto" is "sat",
    which sweeps them. Latches are matched by their order, must start and be clocked alike, and
    count as inputs: every state is compared, reachable or not.
    """
    began = time.perf_counter()
    if isinstance(problem, Circuit):
        (netlist, spec), names = _paired(circuit, problem), problem.inputs + problem.latches
    else:
        (netlist, spec), names = _matched(circuit, problem), problem.inputs
    method = checks.one_of("method", method, _METHODS)
    if method == "auto":
        method = "exhaustive" if isinstance(problem, Problem) and is_enumerable(problem) else "sat"
    if method == "sat" and isinstance(problem, Circuit):
        case = equivalence.counterexample(netlist, _logic(problem), pause=lambda: None)
    elif method == "sat":
        if spec.formula is None:
            raise InvalidInput(f'{problem.name} is a table of rows; use method="exhaustive"')
        case = sat.first_case(spec.formula.miter(netlist), pause=lambda: None)
    elif spec.table is not None:
        selection.backend(backend, selection.engine(threads=threads, device=device), 0, [])
        cases = spec.table.packed
        wrong = compiled.mistakes(netlist, cases) if method == "c" else cases.mistakes(netlist)
        place = words.first_one(np.bitwise_or.reduce(wrong))
        case = None if place is None else words.case_at(cases.inputs, place)
    else:
        with _sweep(netlist, spec, method, backend, threads, device) as sweep:
            case = exhaustive.first_case(sweep, spec.inputs, pause=lambda: None)
    named = None if case is None else {name: case >> n & 1 for n, name in enumerate(names)}
    return Proof(method=method, counterexample=named, seconds=time.perf_counter() - began)


def count_errors(
    circuit: Circuit,
    problem: Problem,
    *,
    backend: str = "auto",
    threads: int | None = None,
    device: str | None = None,
) -> int:
    """Of all the cases, how many have a wrong output. For a table, or up to 37 inputs."""
    netlist, spec = _matched(circuit, problem)
    if spec.table is not None:
        selection.backend(backend, selection.engine(threads=threads, device=device), 0, [])
        return words.count_ones(np.bitwise_or.reduce(spec.table.packed.mistakes(netlist)))
    with _sweep(netlist, spec, "exhaustive", backend, threads, device) as sweep:
        return exhaustive.count_cases(sweep, spec.inputs)


def is_enumerable(problem: Problem) -> bool:
    """Whether a circuit can be run on every case of it."""
    return spec_of(problem).table is not None or len(problem.inputs) <= exhaustive.MOST_INPUTS


def _matched(circuit: Circuit, problem: Problem) -> tuple[Netlist, Spec]:
    spec = spec_of(problem)
    _check_circuit(circuit)
    check_combinational(circuit.latches, "be held to a problem")
    if (len(circuit.inputs), len(circuit.outputs)) != (spec.inputs, spec.outputs):
        raise InvalidInput(f"{circuit!r} does not have the inputs and outputs of {problem!r}")
    return circuit._netlist, spec


def _paired(circuit: Circuit, other: Circuit) -> tuple[Netlist, Spec]:
    _check_circuit(circuit)
    shapes = {(len(c.inputs), len(c.outputs), len(c.latches)) for c in (circuit, other)}
    if len(shapes) > 1:
        raise InvalidInput(
            f"{circuit!r} does not have the inputs, outputs and latches of {other!r}"
        )
    for ours, theirs in zip(circuit._latches, other._latches, strict=True):
        if _behaviour(ours) != _behaviour(theirs):
            raise InvalidInput(
                f"the latches {ours.name} and {theirs.name} differ in their initial value, "
                f"or in their kind of clock or reset"
            )
    return _logic(circuit), Spec.of_formula(Formula.of(_logic(other)))


def _behaviour(latch: Latch) -> tuple[object, ...]:
    """AIGER has one value for both "don't care" and "unknown"."""
    reset = latch.reset and (latch.reset.level, latch.reset.value)
    return min(latch.initial, DONT_CARE), latch.kind, latch.clock is None, reset


def _logic(circuit: Circuit) -> Netlist:
    """The outputs and next states, then a clock and a reset for each latch, shared or not."""
    places = list(range(len(circuit.outputs) + len(circuit.latches)))
    places += [latch.clock for latch in circuit._latches if latch.clock is not None]
    places += [latch.reset.signal for latch in circuit._latches if latch.reset]
    return replace(circuit._netlist, outputs=tuple(circuit._netlist.outputs[n] for n in places))


def _check_circuit(circuit: object) -> None:
    if not isinstance(circuit, Circuit):
        raise InvalidInput(f"expected a circuit, such as a result's solution, not {circuit!r:.80}")


def _sweep(
    netlist: Netlist, spec: Spec, method: str, backend: str, threads: int | None, device: str | None
) -> AbstractContextManager[Sweep]:
    assert spec.formula
    if spec.inputs > exhaustive.MOST_INPUTS:
        raise InvalidInput(
            f"{spec.inputs} inputs have too many cases to run, and the limit is "
            f'{exhaustive.MOST_INPUTS}; use prove with method="sat"'
        )
    engine = selection.engine(threads=threads, device=device)
    if method == "c":
        return compiled.sweep(netlist, spec.formula, engine.threads)
    miter = spec.formula.miter(netlist)
    chosen = selection.backend(backend, engine, 2**spec.inputs * len(miter.gates), [])
    seconds = warmups.seconds_to_sweep(spec.inputs, len(miter.gates))
    return selection.for_one_call(backend, chosen, warmups.SWEEP, seconds).sweep(miter, engine)
