"""The GPU backends: the same kernels, through CuPy or PyCUDA.

The host only queues generations. It reads back the status and the best program after a batch.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends.cuda.layout import (
    choose_layout,
    compile_evaluation,
    compile_kernel,
    compile_sampling,
)
from optidyno.boolgp.backends.job import Engine, Job, Run, Status, Sweep, most_pinned
from optidyno.boolgp.circuits import programs, words
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.circuits.words import Words
from optidyno.devices.cuda.runtime import Launch, Runtime
from optidyno.devices.cuda.selection import open_runtime

# These match the structs in search.cuh.
_WIDE_FIELDS = """children lengths errors parents depths parent_lengths samples table pinned
    status best key gates"""
_NARROW_FIELDS = """population pitch inputs gate_count binary_gates max_nodes max_depth shallowest
    deepest crossover_limit mutation_limit parsimony cases padded_columns table_columns
    programs_per_sample programs_per_block"""
_STATUS_FIELDS = "generations best_length best_errors improved_at is_candidate pinned_columns"


def _struct(wide: str, narrow: str) -> np.dtype[np.void]:
    fields = [(n, "u8") for n in wide.split()] + [(n, "u4") for n in narrow.split()]
    return np.dtype(fields, align=True)


SEARCH, STATUS = (
    _struct(_WIDE_FIELDS, _NARROW_FIELDS),
    _struct("fittest nodes", _STATUS_FIELDS),
)

_THREADS = 128
_SAMPLE_BYTES = 2**26  # samples are drawn in batches of at most this
_SWEEP_COLUMNS = 2**28
_NONE = 2**64 - 1


class GpuRun(Run):
    """A population in a GPU's memory."""

    def __init__(self, job: Job, runtime: Runtime) -> None:
        settings, fitness, device = job.settings, job.fitness, runtime.device
        self._job, self._runtime, self._pinned_columns = job, runtime, 0
        layout = choose_layout(job, device)
        sample_bytes = 4 * (fitness.inputs + 1) * layout.padded_columns
        self._samples = -(-settings.population // layout.programs_per_sample)
        self._batch = min(self._samples, max(_SAMPLE_BYTES // sample_bytes, 1))

        table = (
            np.zeros((1, 1), np.uint32) if isinstance(fitness.source, Netlist) else fitness.source
        )
        fields = self._fields = {
            "children": runtime.allocate(settings.population * job.pitch),
            "lengths": runtime.allocate(4 * settings.population),
            "errors": runtime.allocate(4 * settings.population),
            "parents": runtime.allocate(job.tournaments * job.pitch),
            "depths": runtime.allocate(job.tournaments * job.pitch),
            "parent_lengths": runtime.allocate(4 * job.tournaments),
            "samples": runtime.allocate(self._batch * sample_bytes),
            "table": runtime.upload(table),
            "pinned": runtime.allocate(4 * (fitness.inputs + 1) * most_pinned(fitness.cases)),
            "status": runtime.allocate(STATUS.itemsize),
            "best": runtime.allocate(job.pitch),
            "key": job.key,
            "gates": int.from_bytes(bytes(settings.gates), "little"),
            "population": settings.population,
            "pitch": job.pitch,
            "inputs": fitness.inputs,
            "gate_count": len(settings.gates),
            "binary_gates": job.binary_gates,
            "max_nodes": settings.max_nodes,
            "max_depth": settings.max_depth,
            "shallowest": settings.initial_depth[0],
            "deepest": settings.initial_depth[1],
            "crossover_limit": job.operator_limits[0],
            "mutation_limit": job.operator_limits[1],
            "parsimony": settings.parsimony,
            "cases": fitness.cases,
            "padded_columns": layout.padded_columns,
            "table_columns": table.shape[1],
            "programs_per_sample": layout.programs_per_sample,
            "programs_per_block": layout.programs_per_block,
        }
        self._search = np.array([tuple(fields[n] for n in SEARCH.names or ())], SEARCH).tobytes()

        selection = compile_kernel("selection", device)
        breeding = compile_kernel("breeding", device)
        self._breed = self._kernel(breeding, "breed", 32 * settings.population)
        self._select = self._kernel(selection, "select_winners", job.tournaments)
        self._update_status = self._kernel(selection, "update_status", _THREADS)
        if fitness.is_sampled:
            cubin, threads = compile_sampling(job, device), layout.padded_columns
            self._sample = self._kernel(cubin, "sample", self._batch * threads, "I", "I")
        else:
            runtime.overwrite(fields["samples"], words.widen(table, layout.padded_columns))
        ranges = self._batch * layout.programs_per_sample // layout.programs_per_block
        self._evaluate = runtime.kernel(
            compile_evaluation(job, layout, device),
            "evaluate",
            (f"{SEARCH.itemsize}s", "I"),
            ranges * layout.tiles,
            32 * layout.warps,
            layout.shared_bytes,
        )

    def _kernel(self, cubin: bytes, name: str, threads: int, *parameters: str) -> Launch:
        codes = (f"{SEARCH.itemsize}s", *parameters)
        return self._runtime.kernel(cubin, name, codes, -(-threads // _THREADS), _THREADS)

    def _send_status(self) -> None:
        own = self.status
        fields = (
            *(_NONE, own.nodes, own.generations, len(own.best), own.best_errors, own.improved_at),
            *(False, self._pinned_columns),
        )
        self._runtime.overwrite(self._fields["status"], np.array([fields], STATUS))
        if own.best:
            self._runtime.overwrite(self._fields["best"], np.frombuffer(own.best, np.uint8))

    def _queue_evaluation(self) -> None:
        for first in range(0, self._samples, self._batch):
            if self._job.fitness.is_sampled:
                self._sample(self._search, first, min(self._batch, self._samples - first))
            self._evaluate(self._search, first)

    def advance(self, generations: int) -> None:
        self._send_status()
        for _ in range(generations):
            self._breed(self._search)
            self._queue_evaluation()
            self._select(self._search)
            self._update_status(self._search)
        (found,) = self._runtime.download(self._fields["status"], 1, STATUS)
        best = self._runtime.download(self._fields["best"], found["best_length"], np.uint8)
        self.status = Status(
            generations=int(found["generations"]),
            nodes=int(found["nodes"]),
            best=best.tobytes(),
            best_errors=int(found["best_errors"]),
            improved_at=int(found["improved_at"]),
            is_candidate=bool(found["is_candidate"]),
        )

    def pin(self, counterexamples: Words) -> None:
        self._pinned_columns = counterexamples.shape[1]
        if self._pinned_columns:
            self._runtime.overwrite(self._fields["pinned"], counterexamples)

    def parents(self) -> list[bytes]:
        count, download = self._job.tournaments, self._runtime.download
        rows = download(self._fields["parents"], count * self._job.pitch, np.uint8)
        lengths = download(self._fields["parent_lengths"], count, np.uint32)
        return programs.from_rows(rows.reshape(count, -1), lengths)

    def restore(self, parents: Sequence[bytes]) -> None:
        rows, lengths = programs.to_rows(parents, self._job.pitch)
        self._runtime.overwrite(self._fields["parents"], rows)
        self._runtime.overwrite(self._fields["parent_lengths"], lengths)
        depths = programs.depth_rows(rows, lengths).astype(np.uint8)
        self._runtime.overwrite(self._fields["depths"], depths)

    def load(self, given: Sequence[bytes]) -> Callable[[], NDArray[np.uint32]]:
        rows, lengths = programs.to_rows(given, self._job.pitch)
        self._runtime.overwrite(self._fields["children"], rows)
        self._runtime.overwrite(self._fields["lengths"], lengths)
        self._send_status()

        def score() -> NDArray[np.uint32]:
            self._runtime.overwrite(self._fields["errors"], np.zeros(len(given), np.uint32))
            self._queue_evaluation()
            return self._runtime.download(self._fields["errors"], len(given), np.uint32)

        return score


@contextmanager
def start(name: str, job: Job) -> Iterator[Run]:
    with open_runtime(name, job.engine.device) as runtime:
        yield GpuRun(job, runtime)


@contextmanager
def sweep(name: str, netlist: Netlist, engine: Engine) -> Iterator[Sweep]:
    """Runs a netlist on every case. It is compiled, since it runs long enough to repay that."""
    with open_runtime(name, engine.device) as runtime:
        cubin = compile_kernel("sweep", runtime.device, netlist, INPUTS=netlist.inputs)
        blocks = 16 * runtime.device.multiprocessors
        launch, tally = (
            runtime.kernel(cubin, "sweep", "QII", blocks, _THREADS),
            runtime.allocate(16),
        )

        def run(first: int, columns: int) -> tuple[int, int | None]:
            runtime.overwrite(tally, np.array([0, _NONE], np.uint64))
            launch(tally, first, columns)
            ones, first_one = runtime.download(tally, 2, np.uint64).tolist()
            return ones, first_one if ones else None

        yield Sweep(_SWEEP_COLUMNS, run)
