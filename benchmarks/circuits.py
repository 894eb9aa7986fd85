"""Shrinking and constructing circuits. Raise a class's `version` whenever its work changes."""

import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .tracking import Suite, joules, part, samples, skip_if, skip_without, tracked, tracked_energy

boolgp = part("boolgp")


@cache
def multiplier(bits: int, kept: int) -> Any:
    """The low bits of a product, from rows of ripple adders whose cells are sums of products."""
    inputs = [f"{name}{place}" for name in "ab" for place in range(bits)]
    lines, total = [".names zero"], ["zero"] * kept
    for row in range(bits):
        carry = "zero"
        for place in range(row, min(row + bits + 1, kept)):
            cell, term = f"{row}_{place}", "zero"
            if place < row + bits:
                term = f"t{cell}"
                lines += [f".names a{place - row} b{row} {term}", "11 1"]
            reads = f".names {total[place]} {term} {carry}"
            lines += [f"{reads} s{cell}", "100 1", "010 1", "001 1", "111 1"]
            lines += [f"{reads} c{cell}", "11- 1", "1-1 1", "-11 1"]
            total[place], carry = f"s{cell}", f"c{cell}"
    head = [".model product", f".inputs {' '.join(inputs)}", f".outputs {' '.join(total)}"]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "product.blif").write_text("\n".join([*head, *lines, ".end\n"]))
        return boolgp.read_circuit(path)


def skip_without_shrink(backend: str) -> None:
    skip_without("boolgp", backend)
    if not hasattr(boolgp, "read_circuit"):  # before that, `shrink` was only a module's name
        skip_if("this commit has no boolgp.read_circuit")


class _Annealing(Suite):
    """A fixed number of moves: on a circuit whole, and on one that takes windows."""

    param_names = ("backend", "circuit")
    chains: int
    moves: int
    seeds = 3

    def setup(self, backend: str, circuit: str) -> None:
        skip_without_shrink(backend)
        self._run(backend, circuit, 0)

    def _run(self, backend: str, circuit: str, seed: int) -> Any:
        given = multiplier(6, 6) if circuit == "whole" else multiplier(32, 64)
        options = {"chains": self.chains, "max_evals": self.moves, "threads": 1, "progress": False}
        return boolgp.shrink(given, backend=backend, seed=seed, **options)

    def _joules(self, backend: str, circuit: str, counter: str) -> float:
        results: list[Any] = []
        used = joules(counter, lambda: results.append(self._run(backend, circuit, 0)))
        return float(used / results[0].evaluations)

    @tracked("time", "seconds/move")
    def track_time(self, backend: str, circuit: str) -> dict[str, Any]:
        results = [self._run(backend, circuit, seed) for seed in range(self.seeds)]
        return samples(each.seconds / each.evaluations for each in results)


class CpuAnnealing(_Annealing):
    title = "Annealing a multiplier, one core"
    version, device, chains, moves = "1", "cpu", 1, 500_000
    params = (["numba"], ["whole", "windows"])

    @tracked_energy("cpu", "move")
    def track_cpu_energy(self, backend: str, circuit: str) -> float:
        return self._joules(backend, circuit, "cpu")


class GpuAnnealing(_Annealing):
    title = "Annealing a multiplier, GPU"
    version, device, chains, moves = "1", "cuda", 2048, 40_000_000
    params = (["cupy"], ["whole", "windows"])

    @tracked_energy("gpu", "move")
    def track_gpu_energy(self, backend: str, circuit: str) -> float:
        return self._joules(backend, circuit, "gpu")


class Sizes(Suite):
    """The cost after a fixed number of moves, long before it settles. A sample is a seed."""

    title = "A shrunk multiplier's cost"
    version, device, seeds = "1", "cpu", 7
    param_names = ("backend", "cost")
    params = (["numba"], ["ands", "ands+xors", "free-xors", "lut3"])

    def setup(self, backend: str, cost: str) -> None:
        skip_without_shrink(backend)

    @tracked("cost", "gates")
    def track_cost(self, backend: str, cost: str) -> dict[str, Any]:
        options = {"cost": cost, "backend": backend, "chains": 1, "max_evals": 100_000}
        results = (boolgp.shrink(multiplier(12, 12), seed=n, **options) for n in range(self.seeds))
        return samples(each.value for each in results)


class Constructed(Suite):
    """A random table of 8 inputs and 2 outputs, constructed and then shrunk a little."""

    title = "A constructed circuit's AND gates"
    version, device, seeds = "1", "cpu", 7
    param_names = ("backend",)
    params = (["numba"],)

    def setup(self, backend: str) -> None:
        skip_without_shrink(backend)

    @tracked("AND gates", "gates")
    def track_ands(self, backend: str) -> dict[str, Any]:
        cases = np.arange(256)[:, None] >> np.arange(8) & 1
        problem = boolgp.from_table(cases, np.random.RandomState(0).randint(0, 2, (256, 2)))
        options = {"method": "construction", "cost": "ands", "shrink": 0.03, "backend": backend}
        results = (boolgp.evolve(problem, seed=seed, **options) for seed in range(self.seeds))
        return samples(each.solution.and_count for each in results)
