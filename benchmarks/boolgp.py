"""Sub-machine-code genetic programming. Raise a class's `version` whenever its work changes.

An operation is one node, leaf or gate, on one fitness case. GPop/s is 1 over seconds/operation.
"""

import inspect
from functools import cache
from typing import Any

import numpy as np

from .tracking import (
    Suite,
    and_new,
    joules,
    meter,
    part,
    samples,
    skip_if,
    skip_without,
    tracked,
    tracked_energy,
    tracked_gpu_memory,
)

boolgp = part("boolgp")

AND = 248  # then OR, NAND and NOR
SETTINGS = {
    "gates": "and,or,nand,nor",
    "sampler": "splitmix",
    "max_depth": 15,
    "crossover": 0.5,
    "subtree_mutation": 0.05,
    "parsimony": False,
    "split": False,
    "patience": 10**6,
    "shrink": 0,
    "progress": False,
}


def skip_without_settings(backend: str) -> None:
    skip_without("boolgp", backend)
    for name in SETTINGS.keys() - inspect.signature(boolgp.evolve).parameters.keys():
        skip_if(f"this commit's evolve takes no {name}")


@cache
def random_programs(count: int, nodes: int, inputs: int) -> list[bytes]:
    """As bushy as evolved ones: each gate gives either side at least a quarter of its leaves."""
    draws = np.random.RandomState(nodes)  # whose stream NumPy never changes

    def shape(leaves: int) -> list[bool]:
        if leaves == 1:
            return [False]
        left = draws.randint(max(leaves // 4, 1), leaves - max(leaves // 4, 1) + 1)
        return [*shape(left), *shape(leaves - left), True]

    shapes = np.array([shape((nodes + 1) // 2) for _ in range(256)])
    is_gate = shapes[np.arange(count) % len(shapes)]
    gates = draws.randint(AND, AND + 4, is_gate.shape, np.uint8)
    leaves = draws.randint(0, inputs, is_gate.shape, np.uint8)
    return [row.tobytes() for row in np.where(is_gate, gates, leaves)]


class _Evaluation(Suite):
    """Random programs on a sample of the 37-multiplexer's cases, with no breeding."""

    population: int
    repeats: int
    nodes, cases, seeds = 255, 8192, 5

    def setup(self, backend: str, *others: Any) -> None:
        skip_without("boolgp", backend)

    def _seconds(self, backend: str, nodes: int | None = None, **options: Any) -> list[float]:
        programs = random_programs(self.population, nodes or self.nodes, 37)
        options = {"repeats": self.repeats, "cases": self.cases, "sampler": "splitmix"} | options
        problem = boolgp.multiplexer(37)
        scores = (
            boolgp.score(programs, problem, backend=backend, threads=1, seed=seed, **options)
            for seed in range(self.seeds)
        )
        return [each.seconds / each.operations for each in scores]


class _BySize(_Evaluation):
    param_names = ("backend", "nodes")

    @tracked("time", "seconds/operation")
    def track_time(self, backend: str, nodes: int) -> dict[str, Any]:
        return samples(self._seconds(backend, nodes))


class _ByInterpreter(_Evaluation):
    param_names = ("backend", "interpreter")

    @tracked("time", "seconds/operation")
    def track_time(self, backend: str, interpreter: str) -> dict[str, Any]:
        repeats = self.repeats if interpreter == "tuned" else 1
        return samples(self._seconds(backend, interpreter=interpreter, repeats=repeats))


class CpuSizes(_BySize):
    title = "Programs by size, one core"
    version, device, population, repeats = "1", "cpu", 256, 10
    params = (["numba"], [15, 63, 255, 1023])


class GpuSizes(_BySize):
    title = "Programs by size, GPU"
    version, device, population, repeats, seeds = "1", "cuda", 2**16, 20, 3
    params = (["cupy"], [15, 63, 255, 1023])


class CpuInterpreters(_ByInterpreter):
    title = "Interpreters, one core"
    version, device, population, repeats = "1", "cpu", 256, 10
    params = (["numba"], ["branching", "branchless", "tuned"])


class GpuInterpreters(_ByInterpreter):
    title = "Interpreters, GPU"
    version, device, population, repeats, seeds = "1", "cuda", 2**16, 20, 3
    params = (["cupy", "pycuda"], ["branching", "branchless", "tuned"])


class CpuWords(_Evaluation):
    """The branching interpreter on words, against itself on one case at a time."""

    title = "Words against single cases, one core"
    version, device, population, repeats = "1", "cpu", 32, 1
    param_names = ("backend", "word_bits")
    params = (["numba"], [32, 64])

    @tracked("share of the time", "seconds/second at one case a word")
    def track_share_of_time(self, backend: str, word_bits: int) -> dict[str, Any]:
        """The gain is 1 over this."""
        words, single = (
            self._seconds(backend, interpreter="branching", word_bits=bits)
            for bits in (word_bits, 1)
        )
        return samples(np.divide(words, single))


class _Run(Suite):
    """A fixed number of generations on the 37-multiplexer, breeding and selection included."""

    param_names = ("backend",)
    population: int
    generations: int
    seeds = 3

    def setup(self, backend: str) -> None:
        skip_without_settings(backend)
        self._run(backend, generations=1)

    def _run(self, backend: str, seed: int = 0, generations: int | None = None) -> Any:
        return boolgp.evolve(
            boolgp.multiplexer(37),
            backend=backend,
            seed=seed,
            threads=1,
            population=self.population,
            max_generations=generations or self.generations,
            cases=8192,
            max_nodes=1023,
            initial_depth=(5, 7),
            **SETTINGS,
        )

    def _joules(self, backend: str, counter: str) -> float:
        results: list[Any] = []
        used = joules(counter, lambda: results.append(self._run(backend)))
        return float(used / results[0].operations)

    @tracked("time", "seconds/operation")
    def track_time(self, backend: str) -> dict[str, Any]:
        results = [self._run(backend, seed) for seed in range(self.seeds)]
        return samples(result.seconds / result.operations for result in results)


class CpuRun(_Run):
    title = "Whole generations, one core"
    version, device, population, generations = "1", "cpu", 1024, 30
    params = (and_new("boolgp", "cpu", "numba"),)

    @tracked_energy("cpu", "operation")
    def track_cpu_energy(self, backend: str) -> float:
        return self._joules(backend, "cpu")


class GpuRun(_Run):
    title = "Whole generations, GPU"
    version, device, population, generations = "1", "cuda", 2**16, 300
    params = (and_new("boolgp", "cuda", "cupy", "pycuda"),)

    @tracked_energy("gpu", "operation")
    def track_gpu_energy(self, backend: str) -> float:
        return self._joules(backend, "gpu")

    @tracked_gpu_memory
    def track_gpu_memory(self, backend: str) -> int | None:
        return meter.gpu_memory(lambda: self._run(backend, generations=30)).peak


class _Success(Suite):
    """How often, and how soon, the default population solves a multiplexer with no second try."""

    param_names = ("backend",)
    inputs: int
    generations: int
    seeds: int

    def setup(self, backend: str) -> None:
        skip_without_settings(backend)

    def _results(self, backend: str) -> list[Any]:
        problem, limit = boolgp.multiplexer(self.inputs), self.generations
        return [
            boolgp.evolve(problem, backend=backend, seed=seed, max_generations=limit, **SETTINGS)
            for seed in range(self.seeds)
        ]

    @tracked("runs for each success", "runs/success")
    def track_runs_per_success(self, backend: str) -> float:
        """1 over the success rate. With no success, it counts half of one."""
        return self.seeds / max(sum(result.solved for result in self._results(backend)), 0.5)

    @tracked("generations to solve", "generations")
    def track_generations(self, backend: str) -> dict[str, Any]:
        return samples(result.generations for result in self._results(backend))


class Success11(_Success):
    title = "11-multiplexer, CPU"
    version, device, inputs, generations, seeds = "1", "cpu", 11, 200, 21
    params = (["numba"],)


class Success20(_Success):
    title = "20-multiplexer, GPU"
    version, device, inputs, generations, seeds = "1", "cuda", 20, 1000, 21
    params = (["cupy"],)


class Unsolved11(Suite):
    """A small population, stopped long before it solves the 11-multiplexer. A sample is a seed."""

    title = "11-multiplexer, 100 generations"
    version, device, population, generations, seeds = "1", "cpu", 256, 100, 40
    param_names = ("backend",)
    params = (["numba"],)

    def setup(self, backend: str) -> None:
        skip_without_settings(backend)

    @tracked("share of wrong answers", "error")
    def track_error(self, backend: str) -> dict[str, Any]:
        options = {"population": self.population, "max_generations": self.generations, "threads": 1}
        options |= {"cases": 2048, "max_nodes": 255, "initial_depth": (2, 5)} | SETTINGS
        results = (
            boolgp.evolve(boolgp.multiplexer(11), backend=backend, seed=seed, **options)
            for seed in range(self.seeds)
        )
        return samples(max(each.value, 0.5 / 2048) for each in results)
