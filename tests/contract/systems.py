"""A small run of each system, on each of its backends."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pytest

import optidyno
from optidyno import bayes, boolgp, de, nemo
from optidyno.devices.cuda import driver
from tests.conftest import skip_or_fail

BOX = [(-5.0, 5.0)] * 2
SPACE = {"a": list(range(-5, 6)), "b": list(range(-5, 6))}


def bowl(x):
    """Of a point, a batch or a tensor."""
    return (x[..., 0] - 1.25) * (x[..., 0] - 1.25) + x[..., 1] * x[..., 1]


def measure(config):
    return {"cost": float(bowl(np.array([config["a"], config["b"]])))}


@dataclass(frozen=True)
class System:
    name: str
    function: Callable
    problem: tuple
    options: dict
    size: int
    """The evaluations in a step."""
    steps: int
    """Enough to get past its first, random points, and too few to finish."""
    placement: dict = field(default_factory=dict)

    def run(self, *, steps=None, **controls):
        budget = {"max_evals": self.size * (steps or self.steps), "seed": 1}
        return self.function(*self.problem, **(self.options | self.placement | budget | controls))


_DE = {"vectorized": True, "population": 8, "method": "rand1bin"}
_GP = {"population": 16, "shrink": 0}
SYSTEMS = {
    "de": System("de", de.minimize, (bowl, BOX), _DE, 8, 14),
    "boolgp": System("boolgp", boolgp.evolve, (boolgp.multiplexer(6),), _GP, 16, 14),
    "bayes": System("bayes", bayes.minimize, (bowl, BOX), {}, 1, 13),
    "nemo": System("nemo", nemo.tune, (measure, SPACE), {"prefer": "cost", "noisy": False}, 1, 13),
}
_ADAPTIVE = replace(SYSTEMS["de"], options={"vectorized": True, "population": 4, "polish": False})


def _placed():
    for name, system in SYSTEMS.items():
        for backend in optidyno.backends(name):
            for device in backend.devices:
                yield pytest.param((system, backend, device), id=f"{name}-{backend.name}-{device}")
                if getattr(backend, "adapts", False):
                    adaptive = replace(_ADAPTIVE, size=4), backend, device
                    yield pytest.param(adaptive, id=f"de-adaptive-{backend.name}-{device}")


@pytest.fixture(params=list(_placed()))
def placed(request):
    """Every system, on every backend and device."""
    system, backend, device = request.param
    needs_gpu = device == "cuda"
    skip_or_fail((needs_gpu and driver.why_no_gpu()) or backend.why_not(), needs_gpu)
    return replace(system, placement={"backend": backend.name, "device": device})


@pytest.fixture(params=SYSTEMS)
def system(request):
    """Every system, with `auto`."""
    return SYSTEMS[request.param]


def answer(result):
    """What two runs of one search share."""
    solution = result.solution
    if result.__module__.startswith("optidyno.boolgp"):
        solution = solution.export("blif")
    return result.value, result.evaluations, result.stop, np.asarray(solution).tolist()
