"""The problems that differential evolution's answers are judged on, as a user would write them."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

BBOB_FUNCTIONS, BBOB_TARGETS = range(1, 25), np.logspace(2, -8, 51)
BBOB_EVALUATIONS_PER_VARIABLE = 10_000


def bbob_share(error: float) -> float:
    return float(np.mean(error <= BBOB_TARGETS))


# The "higher difficulty" problems of NIST's Statistical Reference Datasets.
NIST_MODELS: dict[str, Any] = {
    "Bennett5": lambda b, x: b[0] * (b[1] + x) ** (-1 / b[2]),
    "BoxBOD": lambda b, x: b[0] * (1 - np.exp(-b[1] * x)),
    "Eckerle4": lambda b, x: b[0] / b[1] * np.exp(-0.5 * ((x - b[2]) / b[1]) ** 2),
    "MGH09": lambda b, x: b[0] * (x**2 + x * b[1]) / (x**2 + x * b[2] + b[3]),
    "MGH10": lambda b, x: b[0] * np.exp(b[1] / (x + b[2])),
    "Rat42": lambda b, x: b[0] / (1 + np.exp(b[1] - b[2] * x)),
    "Rat43": lambda b, x: b[0] / (1 + np.exp(b[1] - b[2] * x)) ** (1 / b[3]),
    "Thurber": lambda b, x: (
        (b[0] + b[1] * x + b[2] * x**2 + b[3] * x**3) / (1 + b[4] * x + b[5] * x**2 + b[6] * x**3)
    ),
}


class Fit(NamedTuple):
    residual: Any
    bounds: list[tuple[float, float]]
    certified: float
    model: Any
    """As `curve_fit` takes it."""
    x: Any
    y: Any
    deviations: Any

    def is_solved_by(self, value: float) -> bool:
        return bool(abs(value - self.certified) <= 1e-6 * self.certified)


def nist_folder() -> Path | None:
    folder = Path(os.environ.get("OPTIDYNO_DATA", os.devnull)) / "nist"
    return folder if folder.is_dir() else None


def nist_fit(folder: Path, name: str) -> Fit:
    """Each parameter lies between 0 and ten times the larger of its two starting values."""
    text, model = (folder / f"{name}.dat").read_text(), NIST_MODELS[name]
    y, x = np.loadtxt(text.rpartition("Data:")[2].splitlines()[1:]).T
    starts = re.findall(r"^\s*b\d =\s+(\S+)\s+(\S+)", text, re.MULTILINE)
    ends = [10 * max(map(float, pair), key=abs) for pair in starts]
    (certified,) = re.findall(r"Residual Sum of Squares:\s+(\S+)", text)
    bounds = [(min(end, 0), max(end, 0)) for end in ends]
    deviations = np.array(re.findall(r"^\s*b\d =.*\s(\S+)\s*$", text, re.MULTILINE), float)
    curve = lambda x, *b: model(b, x), x, y, deviations
    return Fit(lambda b: np.sum((y - model(b, x)) ** 2), bounds, float(certified), *curve)


CLUSTER_BOUNDS, CLUSTER_TARGET = [(-2.0, 2.0)] * 39, -44.3268


def cluster_energy(x: Any) -> float:
    """Thirteen atoms under the Lennard-Jones potential."""
    energy = 0.0
    for i in range(0, 39, 3):
        for j in range(i + 3, 39, 3):
            squared = (x[i] - x[j]) ** 2 + (x[i + 1] - x[j + 1]) ** 2 + (x[i + 2] - x[j + 2]) ** 2
            attraction = 1 / squared**3
            energy += 4 * attraction * (attraction - 1)
    return energy


def rotated_valley(dim: int) -> Any:
    """An ellipsoid whose curvatures span six decades, along axes that are not the variables'."""
    random = np.random.default_rng(0)
    turn, centre = np.linalg.qr(random.normal(size=(dim, dim)))[0], random.uniform(-3, 3, dim)
    curvatures = np.logspace(0, 6, dim)
    return lambda x: ((x - centre) @ turn) ** 2 @ curvatures


DECAY_TIMES, DECAY_BOUNDS = np.linspace(0, 4, 32), [(0.0, 10.0), (0.0, 5.0), (-2.0, 2.0)]


def decay_residual(p: Any, seen: Any) -> float:
    return float(np.sum((seen - (p[0] * np.exp(-p[1] * DECAY_TIMES) + p[2])) ** 2))


def decay_curves(count: int) -> tuple[Any, Any]:
    """Noisy curves, and each one's residual at its true parameters, which a good fit is under."""
    random = np.random.default_rng(0)
    height, rate, base = random.uniform((1, 0.3, -1), (8, 3, 1), (count, 3)).T[..., None]
    noise = random.normal(0, 0.05, (count, len(DECAY_TIMES)))
    return height * np.exp(-rate * DECAY_TIMES) + base + noise, (noise**2).sum(axis=1)
