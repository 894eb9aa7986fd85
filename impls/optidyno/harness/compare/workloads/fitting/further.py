"""Models from other fields, on which no default of `de.fit` was chosen: as stacks and singly."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.workload import Goal, Request, Run, Workload, place
from optidyno.harness.compare.workloads.fitting import answers, speed
from optidyno.harness.compare.workloads.fitting.models import Simulation

_CURVES, _SINGLES = 1000, range(1, 11)


def _dose_response(
    dose: Any, low: Any, high: Any, log_ec50: Any, hill: Any, *, xp: Any = np
) -> Any:
    return low + (high - low) / (1 + (10**log_ec50 / dose) ** hill)


def _perfusion(b: Any, signal: Any, share: Any, fast: Any, slow: Any, *, xp: Any = np) -> Any:
    return signal * (share * xp.exp(-b * fast) + (1 - share) * xp.exp(-b * slow))


def _inversion(t: Any, signal: Any, depth: Any, t1: Any, *, xp: Any = np) -> Any:
    return xp.abs(signal * (1 - depth * xp.exp(-t / t1)))


def _resonances(f: Any, *b: Any, xp: Any = np) -> Any:
    level, contrast, centre, split, width = b
    dips = (1 / (1 + ((f - centre + side * split) / width) ** 2) for side in (-0.5, 0.5))
    return level * (1 - contrast * sum(dips))


def _diffraction(angle: Any, *b: Any, xp: Any = np) -> Any:
    height, centre, width, mix, base, slope = b
    square = ((angle - centre) / width) ** 2
    peak = mix / (1 + square) + (1 - mix) * 2**-square
    return height * peak + base + slope * (angle - 30)


def _oral_dose(t: Any, scale: Any, uptake: Any, clearing: Any, lag: Any, *, xp: Any = np) -> Any:
    since = xp.maximum(t - lag, 0)
    return scale * (xp.exp(-clearing * since) - xp.exp(-uptake * since))


def _correlation(lag: Any, *b: Any, xp: Any = np) -> Any:
    molecules, transit, dark, blink = b
    diffusion = 1 / ((1 + lag / transit) * xp.sqrt(1 + lag / (25 * transit)))
    return (1 + dark / (1 - dark) * xp.exp(-lag / blink)) * diffusion / molecules


def _fringes(t: Any, *b: Any, xp: Any = np) -> Any:
    height, frequency, phase, coherence, base = b
    return height * xp.exp(-((t / coherence) ** 2)) * xp.cos(frequency * t + phase) + base


def _star(xy: Any, *b: Any, xp: Any = np) -> Any:
    height, x0, y0, long, short, angle, sky = b
    dx, dy, cos, sin = xy[0] - x0, xy[1] - y0, xp.cos(angle), xp.sin(angle)
    square = ((dx * cos + dy * sin) / long) ** 2 + ((dy * cos - dx * sin) / short) ** 2
    return height * (1 + square) ** -2.5 + sky


def _transit(t: Any, depth: Any, middle: Any, length: Any, ingress: Any, *, xp: Any = np) -> Any:
    return 1 - depth * xp.clip((length / 2 - xp.abs(t - middle)) / ingress, 0, 1)


SIMULATIONS = {
    "Hill's dose response": Simulation(
        _dose_response,
        np.geomspace(1e-10, 1e-4, 12),
        [(-50, 50), (0, 200), (-12, -2), (0.1, 10)],
        [(-5, 10), (70, 110), (-8.5, -5.5), (0.6, 2.5)],
        3,
    ),
    "Diffusion MRI, two pools": Simulation(
        _perfusion,
        np.array([0, 10, 20, 30, 50, 75, 100, 150, 200, 400, 600, 800.0]),
        [(0, 5000), (0, 1), (0.003, 0.5), (0, 0.003)],
        [(500, 2000), (0.05, 0.35), (0.01, 0.1), (5e-4, 2e-3)],
        10,
    ),
    "Inversion recovery, in magnitude": Simulation(
        _inversion,
        np.geomspace(50, 5000, 10),
        [(0, 5000), (1, 2.2), (10, 6000)],
        [(500, 2000), (1.7, 2), (250, 2500)],
        15,
    ),
    "Two narrow resonances": Simulation(
        _resonances,
        np.linspace(2.77e9, 2.97e9, 101),
        [(0, 2e5), (0, 0.2), (2.77e9, 2.97e9), (0, 2e8), (5e5, 3e7)],
        [(5e4, 1e5), (0.01, 0.03), (2.86e9, 2.88e9), (2e7, 1.4e8), (3e6, 7e6)],
        150,
    ),
    "A pseudo-Voigt peak on a slope": Simulation(
        _diffraction,
        np.linspace(26, 34, 160),
        [(0, 1e4), (26, 34), (0.01, 2), (0, 1), (0, 1000), (-50, 50)],
        [(200, 3000), (27, 33), (0.06, 0.3), (0.2, 0.8), (100, 300), (-10, 10)],
        15,
    ),
    "An oral dose, with a lag": Simulation(
        _oral_dose,
        np.array([0.25, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 8, 12, 18, 24]),
        [(0, 100), (0, 10), (0, 2), (0, 3)],
        [(5, 30), (0.8, 3), (0.05, 0.3), (0.1, 0.9)],
        0.2,
    ),
    "Fluorescence correlation": Simulation(
        _correlation,
        np.geomspace(2e-7, 1, 96),
        [(0.1, 100), (1e-5, 0.1), (0, 0.9), (1e-7, 1e-4)],
        [(1, 10), (1e-4, 3e-3), (0.1, 0.3), (1e-6, 8e-6)],
        0.003,
    ),
    "Ramsey fringes": Simulation(
        _fringes,
        np.linspace(0, 20, 120),
        [(0, 1), (0, 18), (-np.pi, np.pi), (1, 100), (0, 1)],
        [(0.2, 0.5), (1, 15), (-3, 3), (8, 30), (0.45, 0.55)],
        0.04,
    ),
    "An elliptical Moffat star": Simulation(
        _star,
        np.indices((11, 11), float).reshape(2, -1),
        [(0, 1e4), (0, 10), (0, 10), (0.5, 8), (0.5, 8), (0, np.pi), (0, 500)],
        [(300, 5000), (3, 7), (3, 7), (2.5, 4), (1.5, 2.4), (0, np.pi), (50, 200)],
        12,
    ),
    "A planet's transit": Simulation(
        _transit,
        np.linspace(0, 24, 150),
        [(0, 0.1), (0, 24), (0.5, 12), (0.05, 3)],
        [(0.005, 0.02), (4, 20), (2, 5), (0.3, 0.9)],
        0.001,
    ),
}


def _stack(contender: Contender, name: str) -> list[Run]:
    """One timed call, after one to warm up."""
    return speed.stack(SIMULATIONS[name], _CURVES, "cpu", contender, 0)[:1]


def _single(case: tuple[str, int]) -> answers.Problem:
    """The fit to match is that of a local search from the true parameters."""
    from scipy.optimize import least_squares

    simulation = SIMULATIONS[case[0]]
    (truth,), (curve,) = simulation.draw(1, case[1])
    box = np.transpose(simulation.bounds)
    found = least_squares(
        lambda p: simulation.curves(p) - curve, truth, "3-point", box, x_scale="jac"
    )
    return answers.Problem(simulation.model, simulation.x, curve, simulation.bounds, 2 * found.cost)


def plan(request: Request) -> Iterator[Workload]:
    """The cases are the models, in order, so a row's `by_run` has each one's figures."""
    if request.is_quick:
        return
    name = f"{len(SIMULATIONS)} further models"
    yield Workload(
        f"{place('cpu')}, fitting {name}, {_CURVES:,} curves of each",
        ("de.fit",),
        _stack,
        list(SIMULATIONS),
        is_timed=True,
        goals=[speed.GOOD._replace(text=f"{speed.GOOD.text}, on average")],
    )
    cases = [(each, each[1]) for each in product(SIMULATIONS, _SINGLES)]
    goals = [Goal("every fit", "solved", len(cases))]
    yield answers.from_bounds(f"{name} × {len(_SINGLES)} curves", _single, cases, goals=goals)
