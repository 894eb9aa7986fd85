"""The objective as the CPU's kernels call it, and the note on how much of it Python ran."""

from __future__ import annotations

from typing import TYPE_CHECKING

from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.de.job import Task

if TYPE_CHECKING:
    from optidyno.compiler.codegen.cpu.evaluator import Evaluator


class CpuObjective:
    """Raises `Unsupported`.

    Asked for by name, the backend takes any objective whose only fault is a piece of NumPy or
    Python that does not stage. Its kernel then calls the Python function.
    """

    def __init__(self, job: Task) -> None:
        self._refusal: Unsupported | None = None
        try:
            self.evaluator: Evaluator = job.objective.for_cpu()
        except Unsupported as refusal:
            if isinstance(refusal, NeedsPython) or job.objective.vectorized or not job.is_named:
                raise
            self.evaluator, self._refusal = job.objective.all_in_python(), refusal

    @property
    def note(self) -> str | None:
        if self._refusal:
            return f"The objective runs in Python, without SIMD: {self._refusal}."
        if not (counts := self.evaluator.deferrals):
            return None
        what = self.evaluator.faults[max(counts, key=counts.__getitem__) - 1].what
        return f"Python evaluated {sum(counts.values()):,} points, as where the objective {what}."
