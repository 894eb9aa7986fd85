"""`de.explain`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import ArrayLike, DTypeLike

from optidyno.compiler.codegen.text import to_text
from optidyno.compiler.passes import splitting
from optidyno.compiler.refusal import Unsupported
from optidyno.de import arguments
from optidyno.de.backends import tiers


@dataclass(frozen=True, kw_only=True, repr=False)
class Explanation:
    """How `de.minimize` would run an objective. It prints as a few sentences."""

    path: Literal["staged", "python"]
    """"staged" if it is compiled, or "python" if it is called as it is."""
    on_gpu: bool
    """Whether the GPU backends would take it, on a machine that has a GPU."""
    reason: str | None = None
    """What ruled out a faster path, or one of the devices."""
    where: str | None = None
    """The file and line of that."""
    program: str | None = None
    """The staged program, as text."""
    notes: tuple[str, ...] = field(default=())
    """Anything else worth knowing about how it would run."""

    def __repr__(self) -> str:
        cause = f"{self.reason}{f' ({self.where})' if self.where else ''}."
        if self.path == "python":
            return f"The objective runs in Python: {cause}"
        if self.on_gpu and self.reason:
            return "\n".join([f"The objective is staged for the GPU alone: {cause}", *self.notes])
        devices = " and on the GPU." if self.on_gpu else f", but not on the GPU: {cause}"
        return "\n".join([f"The objective is staged, and runs on SIMD lanes{devices}", *self.notes])


def explain(
    func: Callable[..., Any],
    bounds: Any,
    args: Any = (),
    *,
    dtype: DTypeLike = "float64",
    vectorized: bool = False,
    constraints: Any = None,
    integrality: ArrayLike | None = None,
) -> Explanation:
    """Say which path an objective takes, and which line ruled out a faster one.

    The arguments are as for `minimize`. An objective that stages is compiled, and is called at a
    few points to check that. One that does not is never called.
    """
    given = {"dtype": dtype, "vectorized": vectorized, "constraints": constraints}
    job, _ = arguments.make_job(func, bounds, args=args, integrality=integrality, **given)
    try:
        is_on_gpu = job.objective.data_device is not None
        compiled = job.objective.for_gpu() if is_on_gpu else job.objective.for_cpu()
    except Unsupported as refusal:
        return Explanation(path="python", on_gpu=False, **_cause(refusal))
    program, notes = job.objective.program(), []
    if compiled.arithmetic != job.dtype:
        notes.append("Its arithmetic is in float64, since float32 would lose too much of it.")
    if not is_on_gpu and not tiers.is_faster(job, program):
        notes.append(tiers.NO_FASTER)
    elif not is_on_gpu and splitting.pays_on_cpu(program):
        notes.append("Its long loops are split, so that all the lanes and cores share each point.")
    found: dict[str, Any] = {"path": "staged", "program": to_text(program), "notes": tuple(notes)}
    reason = f"it reads data on {job.objective.data_device}" if is_on_gpu else None
    return Explanation(on_gpu=True, reason=reason, **found)


def _cause(refusal: Unsupported) -> dict[str, Any]:
    return {"reason": f"it {refusal.args[0]}", "where": refusal.where}
