"""Our backends and the peers, behind one interface."""

import importlib
import importlib.metadata
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from optidyno import de
from optidyno.core.backend import why_missing
from optidyno.de.backends import BACKENDS
from optidyno.de.job import DEBackend
from optidyno.harness.bench.de_workloads import MUTATION, PROBLEM, RECOMBINATION, Workload


class Outcome(NamedTuple):
    seconds: float
    evaluations: int
    """Those made within `seconds`."""
    best: float


class Prepared(NamedTuple):
    """Compiled and warm."""

    run: Callable[[int], Outcome]
    """The whole workload, from a seed."""
    setup: str = ""
    """How a peer was configured."""


@dataclass(frozen=True)
class Contender:
    name: str
    devices: tuple[str, ...]
    why_not: Callable[[Workload], str | None]
    prepare: Callable[[Workload], Prepared]
    is_peer: bool = False
    is_slow_to_start: bool = False

    @property
    def version(self) -> str | None:
        try:
            return importlib.metadata.version(self.name if self.is_peer else "optidyno")
        except importlib.metadata.PackageNotFoundError:
            return None


def _prepare_backend(name: str, workload: Workload) -> Prepared:
    def run(seed: int, generations: int = workload.generations) -> Outcome:
        result = de.minimize(
            PROBLEM,
            PROBLEM.bounds(workload.dim),
            method="rand1bin",
            mutation=MUTATION,
            recombination=RECOMBINATION,
            population=workload.population,
            max_evals=workload.population * (generations + 1),
            dtype=workload.dtype,
            vectorized=True,
            backend=name,
            device=workload.device,
            threads=1,
            seed=seed,
        )
        return Outcome(result.seconds, result.evaluations, result.value)

    run(0, generations=2)
    return Prepared(run)


def _backend(backend: DEBackend) -> Contender:
    prepare = partial(_prepare_backend, backend.name)
    return Contender(backend.name, backend.devices, lambda workload: backend.why_not(), prepare)


def _peer(
    name: str,
    devices: tuple[str, ...],
    *,
    is_slow_to_start: bool = False,
    largest: int | None = None,
) -> Contender:
    def why_not(workload: Workload) -> str | None:
        if reason := why_missing(name, "peers"):
            # EvoX is under the GPL, so no extra installs it.
            return "evox is not installed; run pip install evox" if name == "evox" else reason
        if largest is not None and workload.population > largest:
            return f"{name}'s memory and time grow with the square of the population"
        return None

    def prepare(workload: Workload) -> Prepared:
        prepared: Prepared = importlib.import_module(
            f"optidyno.harness.bench.peers.{name}"
        ).prepare(workload)
        return prepared

    return Contender(name, devices, why_not, prepare, True, is_slow_to_start)


CONTENDERS = (
    *(_backend(each) for each in BACKENDS if each.is_benched),
    _peer("scipy", ("cpu",)),
    _peer("pygmo", ("cpu",)),
    _peer("evox", ("cpu", "cuda"), is_slow_to_start=True),
    _peer("evosax", ("cpu", "cuda"), is_slow_to_start=True, largest=2**10),
)
