"""When a search moves to compiled code. It first saves the time that the move will cost.

A seeded result must not depend on what the process has compiled before. The kernel makes the same
trials as NumPy, so it may take over at any time, and so may an objective that rounds as Python
does. Any other objective is compiled at a fixed count of evaluations.
"""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING

import numpy as np

from optidyno.compiler.ir import Op, Program
from optidyno.compiler.objective import Objective
from optidyno.compiler.refusal import Unsupported
from optidyno.de.scipy_compat.breeding import Breeder
from optidyno.de.scipy_compat.cube import Floats

if TYPE_CHECKING:
    from optidyno.compiler.codegen.cpu.evaluator import Evaluator
    from optidyno.de.scipy_compat.kernel import Kernel

PAYS_FOR_NUMBA, PAYS_FOR_STAGING = 45_000, 1_500  # evaluations
_EXACT_CALLS = ("sqrt", "fabs", "floor", "ceil", "rint", "trunc", "copysign")
_LARGEST_ARRAY = 1024  # past this, NumPy beats code that fills every SIMD lane with one point

_trials_without_kernel = 0


class Tiers:
    kernel: Kernel | None = None
    evaluator: Evaluator | None = None

    def __init__(self, breeder: Breeder, costs: Floats, objective: Objective | None) -> None:
        """With no `objective`, the function stays in Python."""
        self._breeder, self._costs, self._objective = breeder, costs, objective
        self._checked, self._check_at = objective, 0.0
        self._waiting: Evaluator | None = None
        is_stock = type(breeder.random) in (np.random.Generator, np.random.RandomState)
        self._may_compile = is_stock and not breeder.custom

    def review(self, evaluations: int) -> None:
        """Before each generation."""
        global _trials_without_kernel
        if not self._may_compile:
            return
        if self.kernel is None:
            _trials_without_kernel += len(self._costs)
            is_loaded = f"{__package__}.kernel" in sys.modules
            if not is_loaded and max(_trials_without_kernel, evaluations) < PAYS_FOR_NUMBA:
                return
            from optidyno.de.scipy_compat.kernel import Kernel

            self.kernel = Kernel(self._breeder, self._costs)
        self.kernel.begin_generation()
        is_exact = False
        if self._objective and evaluations >= PAYS_FOR_STAGING:
            is_exact, self._objective = self._stage(self._objective), None
        if self._waiting and (is_exact or evaluations >= PAYS_FOR_NUMBA):
            self.evaluator, self._waiting = self._waiting, None
            self.kernel.take(self.evaluator)

    def check(self, point: Floats, cost: float, evaluations: float = math.inf) -> None:
        """Raises `Disagreement`. It looks each time that the count has doubled."""
        if self.evaluator and self._checked and evaluations >= self._check_at:
            self._checked.comparison().settle(point, cost)
            self._check_at = 2 * evaluations

    def _stage(self, objective: Objective) -> bool:
        """Whether the compiled code is a perfect copy."""
        try:
            program = objective.program()
            if program.largest_array > _LARGEST_ARRAY:
                return False
            self._waiting = objective.for_cpu(hands_over=False)
        except Unsupported:
            return False
        found = self._waiting.costs(self._breeder.cube.to_box(self._breeder.units))
        return _has_exact_calls(program) and np.array_equal(np.fmin(found, np.inf), self._costs)


def _has_exact_calls(program: Program) -> bool:
    return all(each.detail in _EXACT_CALLS for each in program.values() if each.op is Op.CALL)
