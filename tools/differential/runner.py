"""Compiles one random program, and compares it with Python at each of its points."""

import math
import re
import sys
import types
import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from optidyno.compiler import math_errors
from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.frontend.staging import stage
from optidyno.compiler.ir import Fault, Program
from optidyno.compiler.refusal import Unsupported
from tools.differential import programs
from tools.differential.on_gpu import on_gpu

Outcome = float | Fault | Exception
Run = Callable[[Program, Any], list[Outcome]]
"""Gives a cost for each point, or the fault that would hand it to Python."""


@dataclass
class Report:
    refusal: str | None = None
    disagreement: str | None = None
    points: Counter[str] = field(default_factory=Counter)


def loaded(text: str) -> types.ModuleType:
    module = sys.modules["random_program"] = types.ModuleType("random_program")
    with warnings.catch_warnings(action="ignore"):
        exec(compile(text, "program.py", "exec"), vars(module))
    return module


def in_python(function: Callable[..., Any], args: tuple[Any, ...], points: Any) -> list[Outcome]:
    """A cost for each point, or the error. One of `math`'s gives NaN."""
    outcomes: list[Outcome] = []
    for point in points:
        try:
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                outcomes.append(float(function(point.copy(), *args)))
        except Exception as error:
            outcomes.append(math.nan if math_errors.is_math_error(error) else error)
    return outcomes


def on_cpu(program: Program, points: Any) -> list[Outcome]:
    evaluator, outcomes = Evaluator(program, np.float64), list[Outcome]()
    for point, together in zip(points, evaluator.costs(points), strict=True):
        evaluator.deferrals.clear()
        (alone,) = evaluator.costs(point[None])
        if not np.array_equal(alone, together, equal_nan=True):
            outcomes.append(AssertionError(f"{alone} alone, but {together} beside other points"))
        else:
            faults = [program.faults[number - 1] for number in evaluator.deferrals]
            outcomes.append(faults[0] if faults else float(alone))
    return outcomes


def verdict(wanted: Outcome, got: Outcome, rtol: float, atol: float) -> str:
    if isinstance(got, Fault):
        return (
            "deferred"
            if not got.is_error
            else "raised"
            if isinstance(wanted, Exception)
            else "differs"
        )
    if isinstance(wanted, Exception):
        return "ranked worst" if math_errors.is_float_error(wanted) and got != got else "differs"
    is_close = isinstance(got, float) and np.isclose(got, wanted, rtol, atol, equal_nan=True)
    return "equal" if is_close else "differs"


def check(text: str, points: Any, run: Run = on_cpu, is_lenient: bool = False) -> Report:
    module, box = loaded(text), np.full((2, programs.DIM), [[programs.LOW], [programs.HIGH]])
    try:
        program = stage(module.objective, (), *box)
    except Unsupported as refusal:
        return Report(refusal=refusal.args[0])
    # From 3.12, Python compensates a `sum` only up to its first NumPy number.
    is_exact = module.EXACT and not (sys.version_info >= (3, 12) and "sum(" in text)
    report, tolerance = Report(), 0 if is_exact and not is_lenient else 1e-10
    outcomes = in_python(module.objective, (), points), run(program, points)
    for point, wanted, got in zip(points, *outcomes, strict=True):
        report.points[found := verdict(wanted, got, tolerance, tolerance)] += 1
        if found == "differs" and report.disagreement is None:
            report.disagreement = (
                f"at {point.tolist()}, Python gave {wanted!r} and compiled code {got!r}"
            )
    return report


def check_seed(device: str, shrink: bool, seed: int) -> Report:
    run = on_gpu if device == "cuda" else on_cpu
    text, points = programs.source(seed), programs.points(seed)
    report = check(text, points, run)
    if report.disagreement and shrink:
        text = programs.shrunk(text, lambda each: _disagrees(each, seed, run))
        report.disagreement = f"{check(text, points, run).disagreement}\n{text}"
    return report


def _disagrees(text: str, seed: int, run: Run) -> bool:
    try:
        found = check(text, programs.points(seed), run, is_lenient=True).disagreement
    except Exception:  # a shorter program need not even load
        return False
    return bool(found) and not re.search("TypeError|NameError|AttributeError", str(found))
