"""Evolve a Boolean circuit, prove it, shrink it, and write it as C, Verilog, BLIF or AIGER."""

from __future__ import annotations

import argparse
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from optidyno.cli import circuits
from optidyno.core.errors import BackendUnavailable, InvalidInput

if TYPE_CHECKING:
    from optidyno.boolgp import Problem, Result

_NOT_SOLVED, _INTERRUPTED = 1, 130
_PASSED_ON = circuits.FLAGS | {
    "method": (str, "NAME", "auto, evolution as published, or construction"),
    "max_evals": (float, "N", "evaluate at most this many programs"),
    "target": (float, "SHARE", "stop once at most this share of answers is wrong, such as 0.01"),
    "max_generations": (int, "N", "stop after this many, over all outputs"),
    "holdout": (float, "SHARE", "keep back this share of a table's rows, and report the accuracy"),
    "shrink": (float, "EFFORT", "how hard to evolve for size; default 1, and 0 for not at all"),
    "cost": (str, "KIND", "gates, ands, ands+xors, free-xors or lut3; ands for a .aig file"),
    "population": (int, "N", "a multiple of 4"),
    "cases": (int, "N", "the size of a sample, a multiple of 32"),
    "max_nodes": (int, "N", "in a program"),
    "max_depth": (int, "N", "of a program, and then of the circuit"),
    "patience": (int, "N", "generations without a gain before a population has stalled"),
    "sampler": (str, "NAME", "splitmix or park-miller"),
    "interpreter": (str, "NAME", "tuned, branching or branchless"),
}
_COLUMNS = {
    "inputs": "a CSV's input columns, with commas; unused columns may hold any text",
    "outputs": "a CSV's output columns, with commas",
    "ignore": "a CSV's columns to leave out, such as an id or a comment",
}
_REMEDIES = {
    "max_seconds": "time ran out; raise --max-seconds",
    "max_evals": "the evaluations ran out; raise --max-evals",
    "max_generations": "the generations ran out; raise --max-generations",
    "stalled": "the search stalled; try more --gates, or a larger --population or --patience",
    "interrupted": "it was interrupted",
    "target": "it fits every row that it saw, but not every one held out",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "problem",
        metavar="PROBLEM",
        help="a .pla, .truth or .csv file, or a built-in such as mux11, parity5, majority7, "
        "comparator4, adder4 or multiplier3",
    )
    for name, text in _COLUMNS.items():
        parser.add_argument(f"--{name}", metavar="LIST", help=text)
    circuits.add_flags(parser, _PASSED_ON)
    parser.add_argument(
        "--split", action=argparse.BooleanOptionalAction, help="split on an input after a stall"
    )
    parser.add_argument(
        "--check-c", action="store_true", help="also compile it, and run every case"
    )
    parser.epilog = (
        "The exit status is 0 if solved or on --target, 1 if not, 2 for bad input "
        "and 130 for Ctrl-C."
    )


def run(arguments: argparse.Namespace) -> int:
    from optidyno import boolgp

    problem, destination = _problem(arguments), arguments.output
    options = {name: getattr(arguments, name) for name in (*_PASSED_ON, "split")}
    form = circuits.check_destination(destination, arguments.problem, arguments.checkpoint)
    if form in ("aiger", "aag") and options["gates"] is None:
        options["cost"] = options["cost"] or "ands"
    if arguments.check_c:
        _check_c_is_possible(problem)

    result = boolgp.evolve(problem, **{k: v for k, v in options.items() if v is not None})
    circuits.write_and_print(result, destination, _summary(problem, result))
    if not result.success:
        return _INTERRUPTED if result.stop == "interrupted" else _NOT_SOLVED
    if arguments.check_c and not result.solved:
        print("compiled C: not checked, since the circuit is not solved")
    elif arguments.check_c:
        proof = boolgp.prove(result.solution, problem, method="c", threads=arguments.threads)
        print("compiled C:", "right on every case" if proof else f"WRONG on {proof.counterexample}")
        return 0 if proof else _NOT_SOLVED
    return 0


def _problem(arguments: argparse.Namespace) -> Problem:
    from optidyno.boolgp import read
    from optidyno.boolgp.problems import builtin

    name, lists = arguments.problem, {key: getattr(arguments, key) for key in _COLUMNS}
    columns = {k: [n.strip() for n in v.split(",")] for k, v in lists.items() if v is not None}
    if not Path(name).exists() or Path(name).is_dir():
        if not (built_in := builtin.by_name(name)):
            raise InvalidInput(
                f"{name} is not a file, or a built-in problem such as mux11 or adder4"
            )
        if columns:
            raise InvalidInput(f"--{min(columns)} is for a CSV file, and {name} is built in")
        return built_in
    wants_a_rule = bool(arguments.holdout or arguments.target or arguments.split is False)
    is_resumed = bool(arguments.checkpoint and arguments.checkpoint.is_file())  # with its settings
    return read(name, **columns, noisy=wants_a_rule or is_resumed)


def _check_c_is_possible(problem: Problem) -> None:
    from optidyno.boolgp.checking import is_enumerable
    from optidyno.boolgp.proof.compiled import why_no_compiler

    if reason := why_no_compiler():
        raise BackendUnavailable(reason)
    if not is_enumerable(problem):
        raise InvalidInput(f"--check-c runs every case, and {problem.name} has too many")


def _summary(problem: Problem, result: Result) -> Iterator[str]:
    circuit = result.solution
    if result.solved:
        how = "by SAT" if result.proof == "sat" else "on every case"
        yield f"{problem.name}: solved, and proved {how}"
    else:
        wrong = f"{100 * result.value:.3g}% wrong"
        why = "the target was reached" if result.success else _REMEDIES[result.stop]
        yield f"{problem.name}: NOT solved, {wrong}: {why}"
    outputs = textwrap.shorten(", ".join(map(repr, problem.outputs)), 70, placeholder=" ...")
    yield f"{len(problem.inputs)} inputs; outputs {outputs}"
    yield f"gates: {circuits.size_of(circuit)}"
    if result.origin != "evolution":
        yield f"origin: constructed, by {result.origin}"
    if result.holdout_accuracy is not None:
        yield f"accuracy on held-out rows: {100 * result.holdout_accuracy:.6g}%"
    yield (
        f"search: {result.generations:,} generations and {result.splits:,} splits "
        f"in {result.seconds:.3g} s, {result.operations / max(result.seconds, 1e-9):.2e} GPop/s "
        f"on {result.backend}, seed {result.seed}"
    )
    yield f"shrinking: {result.shrink_seconds:.3g} s; compiling: {result.compile_seconds:.3g} s"
    yield from result.notes
