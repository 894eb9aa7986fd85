"""`boolgp.shrink` and its arguments."""

from collections.abc import Iterable
from typing import Unpack

from optidyno.boolgp.backends import selection
from optidyno.boolgp.circuit import Circuit
from optidyno.boolgp.circuits import gates as gate_names
from optidyno.boolgp.result import Result
from optidyno.boolgp.shrinking import run
from optidyno.boolgp.shrinking.costs import Cost
from optidyno.core import checks
from optidyno.core.errors import InvalidInput
from optidyno.core.run.checkpoint import Format
from optidyno.core.run.controls import Controls, RunControls, takes
from optidyno.core.run.loop import Loop

MOST_CHAINS = 2**14
_FORMAT = Format("optidyno-shrink-checkpoint", 1, "boolgp.shrink")


@takes(RunControls)
def shrink(
    circuit: Circuit,
    *,
    cost: str = "ands",
    max_depth: int | None = None,
    gates: str | Iterable[str] | None = None,
    chains: int | None = None,
    threads: int | None = None,
    **controls: Unpack[RunControls],
) -> Result:
    """Find a cheaper circuit that is proved equivalent. Ctrl-C returns the best so far.

    It uses all of `max_seconds` or `max_evals`. With neither, it ends when it no longer gains.

    Args:
        circuit: From `read_circuit`, or a result's solution. Names, ports and latches are kept.
        cost: What to count: "ands", "ands+xors", "free-xors" (ANDs alone, with XORs free),
            "lut3" (three-input lookups), or "gates" (all of those in `gates`).
        max_depth: The most gates between an input and an output. Meeting it comes before the cost.
        gates: With "gates" or "ands", the only ones to use, named as for `evolve`.
        chains: How many circuits are annealed at once. By default it follows `max_evals`, or with
            `max_seconds` alone, it is as many as the backend can run.
        threads: For the numba backend.
        max_evals: Moves, over all chains, those before a checkpoint included.
        target: Stop once the cost is at most this.
    """
    if not isinstance(circuit, Circuit):
        raise InvalidInput(
            f"expected a circuit, such as boolgp.read_circuit(path), not {circuit!r:.80}; "
            "boolgp.evolve makes one for a problem"
        )
    depth = None if max_depth is None else checks.count("max_depth", max_depth, 2**20)
    counted = Cost.of(cost, None if gates is None else gate_names.parse(gates), depth)
    chains = None if chains is None else checks.count("chains", chains, MOST_CHAINS)
    checked = Controls.of(controls)
    loop, engine = Loop(checked, _FORMAT), selection.engine(threads=threads, device=checked.device)
    backend = selection.backend(checked.backend, engine, 0, loop.notes)
    loop.clock.start()
    with loop.showing(), loop.clock.catching_ctrl_c():
        return run.run(loop, circuit, counted, chains, backend, engine)
