"""Measures the report's change points beside asv's, on simulated histories of 40 commits.

python -m tools.change_points [--series 1000] [--seed 0]
"""

import argparse

import numpy as np
from asv import step_detect

from optidyno.harness.history.change_points import steps

POINTS, NOISE, NEAR = 40, 0.05, 2
SPIKE_SHARE, SPIKE = 0.05, 1.5
HEADINGS = [
    "Step",
    "Detector",
    "Finds a step",
    "With 3 results each side",
    f"Within {NEAR} commits",
]
HEADINGS += ["The very commit", "In its range"]
CASES = [(0.0, False), (0.05, False), (0.1, False), (0.2, False), (0.0, True), (0.1, True)]


def history(rng: np.random.Generator, size: float, has_spikes: bool) -> tuple[list[float], int]:
    """The values, and the place of the step, which has at least 10 of them on each side."""
    place = int(rng.integers(10, POINTS - 9))
    values = (1 + size * (np.arange(POINTS) >= place)) * rng.normal(1, NOISE, POINTS)
    if has_spikes:
        values[rng.random(POINTS) < SPIKE_SHARE] *= SPIKE
    return values.tolist(), place


def ours(values: list[float], place: int) -> list[bool]:
    found = steps(values)
    is_held = any(each.earliest <= place <= each.latest for each in found)
    return [*_scores([each.place for each in found], place), is_held]


def asv(values: list[float], place: int) -> list[bool]:
    """Every step that `asv publish` draws, before its threshold for a regression drops any."""
    return _scores([each[0] for each in step_detect.detect_steps(values)[1:]], place)


def _scores(found: list[int], place: int) -> list[bool]:
    sizes = np.diff([0, *found, POINTS])
    is_lasting = bool((np.minimum(sizes[1:], sizes[:-1]) >= 3).any())
    return [bool(found), is_lasting, any(abs(n - place) <= NEAR for n in found), place in found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    print(f"| {' | '.join(HEADINGS)} |\n|{' --- |' * len(HEADINGS)}")
    for size, has_spikes in CASES:
        drawn = [history(rng, size, has_spikes) for _ in range(arguments.series)]
        name = (f"{size:.0%}" if size else "none") + ", with spikes" * has_spikes
        for title, score in (("optidyno", ours), ("asv", asv)):
            shares = np.mean([score(*each) for each in drawn], axis=0)
            cells = [f"{each:.1%}" for each in (shares if size else shares[:2])]
            absent = ["–"] * (len(HEADINGS) - 2 - len(cells))
            print(f"| {' | '.join([name, title, *cells, *absent])} |")


if __name__ == "__main__":
    main()
