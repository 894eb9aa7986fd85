"""`de.fit`: with its defaults and no start, and as one local search."""

from functools import partial
from typing import Any

from optidyno import de
from optidyno.core.backend import DEVICES
from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.de_kernels import build_fit
from optidyno.harness.compare.workloads.fitting.speed import LOCAL

_ours = partial(contender, is_peer=False, devices=DEVICES, compiles=True, build=build_fit)
_default = partial(_ours, name="optidyno", setup="de.fit, with no start")
_local = partial(_ours, name=LOCAL, setup='de.fit, method="lm"')


@_default("de.fit")
def fit(curves: Any, model: Any, x: Any, bounds: Any, seed: int, device: str) -> Any:
    return de.fit(model, x, curves, bounds, seed=seed, device=device, progress=False)


@_local("de.fit")
def fit_locally(curves: Any, model: Any, x: Any, bounds: Any, p0: Any, device: str) -> Any:
    return de.fit(model, x, curves, bounds, p0=p0, method="lm", device=device, progress=False)


@_default("de.fit_one")
def fit_one(curve: Any, model: Any, x: Any, bounds: Any, seed: int, device: str) -> Any:
    return fit(curve, model, x, bounds, seed, device)


@_local("de.fit_one")
def fit_one_locally(curve: Any, model: Any, x: Any, bounds: Any, p0: Any, device: str) -> Any:
    return fit_locally(curve, model, x, bounds, p0, device)


@_default("de.fit_mapped")
def fit_mapped(mapped: Any, model: Any, x: Any, bounds: Any, seed: int, device: str) -> Any:
    return fit(mapped, model, x, bounds, seed, device)


@_default("de.intervals")
def intervals(
    replicates: Any, model: Any, x: Any, bounds: Any, sigma: Any, loss: Any, f_scale: float
) -> Any:
    noise = {"sigma": sigma, "absolute_sigma": sigma is not None, "loss": loss, "f_scale": f_scale}
    found = de.fit(model, x, replicates, bounds, **noise, seed=0, device="cpu", progress=False)
    return found.interval(0.95)
