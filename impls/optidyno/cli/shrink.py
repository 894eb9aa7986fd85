"""Shrink an AIGER, BLIF or Verilog netlist, and prove the result equivalent."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from optidyno.cli import circuits

if TYPE_CHECKING:
    from optidyno.boolgp import Circuit, Result

_FELL_SHORT, _INTERRUPTED = 1, 130
_PASSED_ON = circuits.FLAGS | {
    "cost": (str, "KIND", "ands (the default), ands+xors, free-xors, lut3, or gates with --gates"),
    "max_depth": (int, "N", "the most gates between an input and an output"),
    "max_evals": (float, "N", "make at most this many moves"),
    "target": (float, "COST", "stop once the cost is at most this"),
    "chains": (int, "N", "how many circuits are annealed at once"),
}
_PROOFS = {"exhaustive": "on every case", "sat": "by SAT", "stepwise": "step by step"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("netlist", type=Path, metavar="IN", help="a .aig, .aag, .blif or .v file")
    circuits.add_flags(parser, _PASSED_ON)
    parser.epilog = (
        "With no --max-seconds or --max-evals, it ends when it no longer gains. The exit status is "
        "0, or 1 if --target or --max-depth was not met, 2 for bad input and 130 for Ctrl-C."
    )


def run(arguments: argparse.Namespace) -> int:
    from optidyno import boolgp

    options = {
        name: value for name in _PASSED_ON if (value := getattr(arguments, name)) is not None
    }
    form = circuits.check_destination(arguments.output, arguments.checkpoint)
    circuit = boolgp.read_circuit(arguments.netlist)
    if form:
        circuit.export(form)  # it refuses what the format cannot hold
    options.setdefault("cost", "gates" if arguments.gates else "ands")
    result = boolgp.shrink(circuit, **options)
    circuits.write_and_print(result, arguments.output, _summary(circuit, result, options["cost"]))
    if result.interrupted:
        return _INTERRUPTED
    return 0 if result.success else _FELL_SHORT


def _summary(circuit: Circuit, result: Result, cost: str) -> Iterator[str]:
    from optidyno.boolgp.shrinking.costs import UNITS

    size, how = f"{result.value:,} {UNITS[cost]}", _PROOFS[result.proof or ""]
    yield f"{circuit.name}: {size}, proved equivalent {how}"
    ports = f"{len(circuit.inputs):,} inputs, {len(circuit.outputs):,} outputs"
    yield f"{ports}, {len(circuit.latches):,} latches"
    yield f"gates before: {circuits.size_of(circuit)}"
    yield f"gates after: {circuits.size_of(result.solution)}"
    yield (
        f"search: {result.evaluations:,} moves in {result.seconds:.3g} s on {result.backend}, "
        f"chains {result.chains:,}, seed {result.seed}; compiling: {result.compile_seconds:.3g} s"
    )
    yield from [result.message] * result.fell_short
    yield from result.notes
