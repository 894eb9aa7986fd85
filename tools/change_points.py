"""Measures the report's change points beside asv's, on simulated histories of 40 commits.

python -m tools.change_points [--series 1000] [--seed 0]
"""

import argparse

import numpy as np
from asv import step_detect

from optidyno.harness.history.change_points import steps

POINTS, NOISE, NEAR = 40, 0.05, 2
SPIKE_SHARE, SPIKE = 0.05, 1.5
CASES = [(0.0, False), (0.05, False), (0.1, False), (0.2, False), (0.0, True), (0.1, True)]


def history(rng: np.random.Generator, size: float, has_spikes: bool) -> tuple[list[float], int]:
    """The values, and the place of the step, which has at least 10 of them on each side."""
    place = int(rng.integers(10, POINTS - 9))
    values = (1 + size * (np.arange(POINTS) >= place)) * rng.normal(1, NOISE, POINTS)
    if has_spikes:
        values[rng.random(POINTS) < SPIKE_SHARE] *= SPIKE
    return values.tolist(), place


def ours(values: list[float]) -> list[int]:
    return [each.place for each in steps(values)]


def asv(values: list[float]) -> list[int]:
    """Every step that `asv publish` draws, before its threshold for a regression drops any."""
    return [each[0] for each in step_detect.detect_steps(values)[1:]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    print(
        f"| Step | Detector | Any step | Within {NEAR} commits | The very commit | In its range |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    for size, has_spikes in CASES:
        drawn = [history(rng, size, has_spikes) for _ in range(arguments.series)]
        name = (f"{size:.0%}" if size else "none") + ", with spikes" * has_spikes
        for title, detect in (("optidyno", ours), ("asv", asv)):
            misses = [
                min((abs(n - at) for n in detect(each)), default=POINTS) for each, at in drawn
            ]
            shares = [np.mean(np.less_equal(misses, n)) for n in (POINTS - 1, NEAR, 0)]
            if detect is ours:
                held = [
                    any(n.earliest <= at <= n.latest for n in steps(each)) for each, at in drawn
                ]
                shares.append(np.mean(held))
            cells = [f"{each:.1%}" for each in shares[: 4 if size else 1]]
            print(f"| {' | '.join([name, title, *cells, *'–' * (4 - len(cells))])} |")


if __name__ == "__main__":
    main()
