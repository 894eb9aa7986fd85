"""The adaptive methods on a GPU, through CuPy or PyCUDA."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler.codegen.gpu.cuda import DeviceObjective
from optidyno.compiler.ir import padded
from optidyno.de.backends.choices import FIRST_CROSSOVER_DRAW
from optidyno.de.backends.contract import EPOCH, Engine, Epochs, Members, MustStop
from optidyno.de.backends.cuda.header import header
from optidyno.de.backends.cuda.launches import Launches
from optidyno.de.backends.cuda.tables import Buffers, Tables
from optidyno.de.job import AdaptiveJob, Problems
from optidyno.de.methods import rules
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.runtime import Runtime

_KERNELS = Path(__file__).parent

# These match adaptive.cuh and adaptive.cu.
_ADDRESSES = (
    "epochs bests centre rows homes costs trial_costs controls reals lower upper x0 noise ints"
)
ARENA = np.dtype(
    [
        *((name, np.uint64) for name in _ADDRESSES.split()),
        *(("target", np.float64), ("capacity", np.uint64), ("reals_each", np.uint64)),
    ]
)
ROWS_IN_HOME = 3
TRY, REPLACE, _EVALUATE = range(3)

_WARP, _MOST_THREADS, _SPREAD_THREADS = 32, 256, 64
_WORTH_SPREADING = 512  # members
_SHARED_RULES = (
    "ONE FEWEST_MEMBERS MOST_MEMORIES QUANTILES TRIES WEIGHT_STEPS LARGEST_GAIN "
    "FEWEST_TO_RECENTRE MOST_IN_CENTRE GATHERING_PERIOD"
)


def compile_kernel(job: AdaptiveJob, objective: DeviceObjective, architecture: int) -> bytes:
    """With a team's objective, it leaves the costs to another kernel."""
    text = header(
        job,
        objective,
        X0_PITCH=padded(job.dim),
        MEMORIES=job.method.memories,
        IS_JSO=job.method.is_jso,
        RECENTRES=job.method.recentres,
        SPREADS=objective.is_for_teams or not job.is_one_of_many,
        EVALUATES=not objective.is_for_teams,
        MOST_THREADS=_MOST_THREADS,
        FIRST_CROSSOVER_DRAW=FIRST_CROSSOVER_DRAW,
        **{name: getattr(rules, name) for name in _SHARED_RULES.split()},
    )
    return nvrtc.compile_cubin(_KERNELS / "adaptive.cu", text, architecture)


def _most_generations(size: int, allowance: int) -> int:
    """Of an epoch, whose members fall in a line with its evaluations. It errs on the high side."""
    least = rules.FEWEST_MEMBERS - 0.5  # sizes are rounded
    return math.ceil(allowance * math.log(size / least) / (size - least))


class GpuEngine(Engine):
    def __init__(self, job: AdaptiveJob, runtime: Runtime, tables: Tables) -> None:
        self.job, self.runtime, self._buffers = job, runtime, Buffers(runtime)
        self.tables = tables
        self._fields: dict[str, Any] = tables.fields | {"noise": runtime.upload(rules.noise())}
        self._make_room(1, job.population)
        self._cubin = compile_kernel(job, tables.objective, runtime.device.architecture)
        self._launches = Launches(job, tables.objective.work, runtime.device)

    def _sizes(self, capacity: int) -> dict[str, int]:
        """In bytes, for one epoch."""
        real, row = self.job.dtype.itemsize, self.job.dtype.itemsize * self.job.dim
        each = {"rows": ROWS_IN_HOME * row, "homes": 8, "costs": 2 * real}
        each |= {"trial_costs": real, "controls": 8}
        sizes = {name: capacity * size for name, size in each.items()}
        return sizes | {"epochs": EPOCH.itemsize, "bests": row, "centre": row}

    def _make_room(self, epochs: int, capacity: int) -> None:
        self._fields |= {"capacity": capacity, "reals_each": 0}
        for name, size in self._sizes(capacity).items():
            self._fields[name] = self._buffers.room(name, epochs * size)

    def _packed(self, **changes: int) -> bytes:
        fields = self._fields | changes
        return np.array([tuple(fields[name] for name in ARENA.names or ())], ARENA).tobytes()

    def _evolver(self, epochs: int, size: int) -> Any:
        threads = min(_WARP * math.ceil(size / _WARP), _MOST_THREADS)
        parameters = (f"{ARENA.itemsize}s", "Q", "I")
        return self.runtime.kernel(self._cubin, "evolve", parameters, epochs, threads)

    def _spreader(self, count: int) -> Any:
        parameters, blocks = (f"{ARENA.itemsize}s", "I"), math.ceil(count / _SPREAD_THREADS)
        return self.runtime.kernel(self._cubin, "spread", parameters, blocks, _SPREAD_THREADS)

    def _download(self, field: str, *shape: int, dtype: Any = None) -> NDArray[Any]:
        flat = self.runtime.download(self._fields[field], math.prod(shape), dtype or self.job.dtype)
        return flat.reshape(shape)

    def _collect(self, epochs: Epochs) -> NDArray[Any]:
        epochs[:] = self._download("epochs", len(epochs), dtype=EPOCH)
        self.tables.raise_fault()
        return self._download("bests", len(epochs), self.job.dim)

    def advance(self, epoch: Epochs, generations: int) -> NDArray[Any]:
        size = int(epoch["size"][0])
        if not epoch["generation"][0]:
            self._make_room(1, size)
        self.runtime.overwrite(self._fields["epochs"], epoch)
        self._queue(epoch, generations)
        return np.array(self._collect(epoch)[0])

    def _queue(self, epoch: Epochs, generations: int) -> None:
        size = int(epoch["size"][0])
        arena, evolve = self._packed(), self._evolver(1, size)
        if size <= _WORTH_SPREADING:
            evolve(arena, generations, 0)
            return
        spread = self._spreader(size)
        for _ in range(generations):
            spread(arena, TRY)
            spread(arena, REPLACE)
            evolve(arena, 1, 1)

    def finish(self, epochs: Epochs, problems: Problems, must_stop: MustStop) -> NDArray[Any]:
        size, job = int(epochs["size"].max()), self.job
        bests, each = np.zeros((len(epochs), job.dim), job.dtype), self._sizes(size)
        generations = _most_generations(size, int(epochs["allowance"].max()))
        for part, tables in self.tables.in_parts(len(epochs), problems, sum(each.values())):
            own = epochs[part]
            self._make_room(len(own), size)
            self.runtime.overwrite(self._fields["epochs"], own)
            launch = partial(self._launch, own, tables)
            is_finished = self._launches.run(own["size"], generations, launch, must_stop)
            begun = int(np.count_nonzero(own["generation"]))
            bests[part][:begun] = self._download("bests", begun, job.dim)
            if not is_finished:
                break
        return bests

    def _launch(
        self, epochs: Epochs, tables: dict[str, int], span: slice, done: int, count: int
    ) -> tuple[int, NDArray[Any]]:
        """A `Launch`, which updates the epochs."""
        own, fields, capacity = epochs[span], self._fields | tables, self._fields["capacity"]
        each = self._sizes(capacity) | self.tables.bytes_each(tables)
        fields |= {name: fields[name] + span.start * size for name, size in each.items()}
        self._evolver(len(own), capacity)(self._packed(**fields), count, 0)
        before = own["generation"].sum()
        own[:] = self.runtime.download(fields["epochs"], len(own), EPOCH)
        self.tables.raise_fault()
        return int(own["generation"].sum() - before), own["size"] * (own["ending"] == rules.RUNNING)

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        count, rows = len(points), self._buffers.upload("probes", points)
        costs = self._buffers.room("probes' costs", count * points.itemsize)
        self._spreader(count)(self._packed(rows=rows, trial_costs=costs, capacity=count), _EVALUATE)
        self.tables.raise_fault()
        return self.runtime.download(costs, count, points.dtype)

    def members(self, count: int) -> Members:
        rows = self._download("rows", self._fields["capacity"], ROWS_IN_HOME, self.job.dim)
        homes = self._download("homes", count, dtype=np.uint32)
        return Members(rows[homes, 0], rows[homes, 1], self._download("costs", count))

    def restore(self, members: Members) -> None:
        points, archive, costs = members
        self._make_room(1, len(costs))
        rows, homes = np.stack([points, archive, points], 1), np.arange(len(costs), dtype=np.uint32)
        for name, array in {
            "rows": rows,
            "homes": homes,
            "costs": costs,
            "centre": members.centre(),
        }.items():
            self.runtime.overwrite(self._fields[name], array)
