"""Maps a fluorescence lifetime, by fitting a decay to the photon counts in each pixel of a stack.

python examples/fit_image_stack.py [maps.png]
"""

import sys
import tempfile

import numpy as np
from numpy.typing import NDArray

from optidyno import de


def decay(t: NDArray, brightness: float, lifetime: float, background: float) -> NDArray:
    return brightness * np.exp(-t / lifetime) + background


# A frame for each delay, as a gated camera gives: a cell whose nucleus decays more slowly.
delays = np.linspace(0, 16, 48)  # nanoseconds
radius = np.hypot(*np.mgrid[-1:1:64j, -1:1:64j])
brightness, lifetime = 400 - 200 * radius, np.where(radius < 0.4, 3.2, 1.8)
counts = np.random.default_rng(0).poisson(decay(delays[:, None, None], brightness, lifetime, 5))

# The frames lie in a file, which is read in pieces, so it could be larger than memory.
with tempfile.TemporaryFile() as file:
    frames = np.memmap(file, np.float32, "w+", shape=counts.shape)
frames[:] = counts
frames[:, 10, 20] = np.nan  # a dead pixel
frames[7, :32] = np.nan  # half of a frame was lost

# Each pixel's curve goes along the last axis. The axes before it are those of every result.
fit = de.fit(
    decay,
    delays,
    np.moveaxis(frames, 0, -1),
    {"brightness": (0, 5000), "lifetime": (0.05, 50, "log"), "background": (0, 100)},
    loss="poisson",
    nan_policy="omit",
    seed=0,
)
print(fit)

found = fit.params["lifetime"]
lower, upper = (end[..., 1] for end in fit.interval(0.95))
covered = ((lower <= lifetime) & (lifetime <= upper))[fit.success].mean()
print(f"{fit.success.sum():,} of {fit.success.size:,} pixels were fitted")
print(f"the nucleus's lifetime is {np.nanmedian(found[radius < 0.4]):.2f} ns")
print(f"the 95% interval holds the true lifetime for {covered:.1%} of them")
if len(sys.argv) > 1:
    fit.plot(sys.argv[1])
