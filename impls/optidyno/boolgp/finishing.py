"""From the evolved parts to the answer: shrinks it, and then proves or grades what came out."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from optidyno.boolgp import words
from optidyno.boolgp.clock import Clock, Halt
from optidyno.boolgp.netlist import Netlist
from optidyno.boolgp.proof import exhaustive
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.spec import Cases, Spec

_ESTIMATE_COLUMNS = 2**15


class Verdict(NamedTuple):
    value: float
    proof: str | None
    note: str | None = None


def shrink(
    netlist: Netlist,
    spec: Spec,
    gates: tuple[int, ...] | None,
    effort: float,
    prover: Prover,
    clock: Clock,
    key: int,
    report: Callable[[int], None],
) -> tuple[Netlist, bool]:
    """The smallest circuit found, and whether the clock ended the search for it."""
    with clock.timing("compile"):
        from optidyno.boolgp.shrink.annealing import Annealer

        annealer = Annealer(netlist, spec, gates, prover, key)
    try:
        with clock.timing("shrink"):
            annealer.run(effort, report)
    except Halt:
        return annealer.best, True
    return annealer.best, False


def share_wrong(netlist: Netlist, cases: Cases) -> float:
    return words.count_ones(cases.mistakes(netlist)) / max(words.count_ones(cases.cares), 1)


def judge(netlist: Netlist, spec: Spec, is_proved: bool, prover: Prover, key: int) -> Verdict:
    """`is_proved` says that the search proved each part, and shrinking each change."""
    if spec.table is not None:
        value = share_wrong(netlist, spec.table.packed)
        return Verdict(value, None if value else "exhaustive")
    assert spec.formula
    if not is_proved:
        inputs = words.random_words(key, spec.inputs, _ESTIMATE_COLUMNS)
        if spec.examples is not None:
            inputs = np.hstack([inputs, spec.examples.packed.inputs])
        cases = words.WORD * inputs.shape[1]
        value = max(share_wrong(netlist, spec.formula.cases(inputs)), 1 / (cases * spec.outputs))
        return Verdict(
            value, None, f"The share of wrong answers is estimated from {cases:,} cases."
        )
    miter = spec.formula.miter(netlist)
    try:
        if spec.inputs > exhaustive.MOST_INPUTS:
            proof, case = "sat", prover.quickly(miter, key)
        else:
            proof, case = "exhaustive", prover.exhaustively(miter)
    except Halt:
        return Verdict(0.0, "sat", "The run ended before the last check of the whole circuit.")
    if case is not None:
        raise RuntimeError(
            f"optidyno has a fault: a circuit that it proved is wrong on case {case}"
        )
    return Verdict(0.0, proof)
