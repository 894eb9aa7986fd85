"""The memory that it takes to fit a stack which lies in a file."""

import tempfile
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from optidyno.harness import units
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import Answer
from optidyno.harness.compare.workload import Goal, Request, Run, Workload
from optidyno.harness.compare.workloads.fitting.models import DECAY
from optidyno.harness.compare.workloads.fitting.speed import GOOD, good

_FITS, _BLOCKS = 10_000_000, 100
_RESULT_BYTES = 8 * (3 + 3 + 9 + 5)  # parameters, errors, covariance, and five more for each fit
_PIECE_BYTES = 2**28  # about a tenth of the file


def _peak(contender: Contender, count: int) -> list[Run]:
    """Of what Python, NumPy and Numba allocate, which leaves out the file's own pages."""
    size, truths = count // _BLOCKS, []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "decays")
        with path.open("wb") as file:
            for block in range(_BLOCKS):
                truth, curves = DECAY.draw(size, block)
                truths.append(truth[::_BLOCKS].copy())
                curves.tofile(file)
        mapped = np.memmap(path, float, "r").reshape(count, -1)
        contender(**DECAY.offered, mapped=mapped[:size], seed=0, device="cpu")  # compiles
        tracemalloc.start()
        try:
            found = Answer.of(contender(**DECAY.offered, mapped=mapped, seed=0, device="cpu")).x
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        share = good(DECAY, found[::_BLOCKS], np.concatenate(truths), mapped[::_BLOCKS])
        del mapped  # Windows cannot delete a file that is mapped
    return [{"peak_bytes": peak, "good": share}]


def plan(request: Request) -> Iterator[Workload]:
    """The one case is the number of fits."""
    most = _FITS * _RESULT_BYTES + _PIECE_BYTES
    goal = Goal(f"the results and one piece, {units.mebibytes(most)}", "peak_bytes", most=most)
    if request.is_long:
        yield Workload(
            f"all CPU cores, fitting {_FITS:,} memory-mapped decays",
            ("de.fit_mapped",),
            _peak,
            [_FITS],
            is_timed=True,
            has_all_cores=True,
            goals=[goal, GOOD],
        )
