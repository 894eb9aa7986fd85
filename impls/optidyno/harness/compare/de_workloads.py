"""What `optidyno bench de` runs: Rastrigin under rand/1/bin, for a fixed number of generations."""

from dataclasses import dataclass

from optidyno.de import problems

PROBLEM = problems.rastrigin
MUTATION, RECOMBINATION = 0.5, 0.9

ANY_PEER = "best peer"


@dataclass(frozen=True)
class Workload:
    device: str
    """"cuda", or "cpu" for one core."""
    dtype: str
    population: int
    dim: int
    generations: int
    speed_targets: tuple[tuple[str, float], ...] = ()
    """Our fastest backend should be this many times as fast as that peer."""
    memory_target: float | None = None
    """In multiples of the population's size. Memory is measured only where this is set."""

    @property
    def name(self) -> str:
        place = "GPU" if self.device == "cuda" else "1 CPU core"
        return f"{place}, {self.dtype}, {self.population} × {self.dim}"

    @property
    def population_bytes(self) -> int:
        return self.population * self.dim * (4 if self.dtype == "float32" else 8)


_CPU_TARGETS = ((ANY_PEER, 8.0), ("scipy", 100.0))

FULL = (
    Workload("cpu", "float64", 256, 30, 1000, _CPU_TARGETS),
    Workload("cpu", "float64", 4096, 30, 60, _CPU_TARGETS),
    Workload("cuda", "float32", 2**20, 128, 200, (("evox", 1.5),), memory_target=2.2),
    Workload("cuda", "float32", 256, 30, 10_000, (("evosax", 50.0), (ANY_PEER, 50.0))),
    Workload("cuda", "float64", 2**20, 128, 100, memory_target=2.2),
    Workload("cuda", "float64", 256, 30, 10_000),
)

QUICK = (
    Workload("cpu", "float64", 256, 30, 300),
    Workload("cuda", "float32", 256, 30, 2000),
)
