"""Checks the arguments of `de.fit` into a `Job`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from optidyno.core import checks, rng
from optidyno.core.errors import InvalidInput
from optidyno.core.run.loop import Loop
from optidyno.de.fitting.inputs.model import Model, as_x, located, missing_x
from optidyno.de.fitting.inputs.observations import Observations, as_data
from optidyno.de.fitting.inputs.parameters import Parameters
from optidyno.de.fitting.job import Job
from optidyno.de.fitting.losses import LOSSES, NOT_CONVEX, Loss

_MOST_EFFORT, _EFFORT_ALONE = 1e6, 16
_MANY_FITS, _USUAL_POINTS = 1000, 250  # from so much data on, the effort is 1
_SLOWER = 4  # a model in Python gets so much less


def make_job(
    function: Any,
    x: Any,
    y: Any,
    bounds: Any,
    loop: Loop,
    *,
    p0: Any,
    sigma: Any,
    absolute_sigma: bool,
    loss: str,
    f_scale: float,
    method: str,
    effort: float | None,
    nan_policy: str,
    threads: int | None,
) -> tuple[Job, Parameters]:
    if not callable(function):
        raise InvalidInput(f"the model must be a function, not {function!r:.80}")
    is_local = checks.one_of("method", method, ("auto", "lm")) == "lm"
    may_omit = checks.one_of("nan_policy", nan_policy, ("raise", "omit")) == "omit"
    loss = checks.one_of("loss", loss, LOSSES)
    if not 1e-150 < checks.real("f_scale", f_scale) < 1e150:
        raise InvalidInput(f"f_scale must be a finite number above 0, not {f_scale!r}")
    parameters = Parameters.of(function, bounds, p0)
    model, seen = _model_and_data(function, x, as_data("y", y), sigma, parameters, may_omit)
    if loss == "poisson" and (sigma is not None or seen.is_complex):
        raise InvalidInput('loss="poisson" is for real counts, and takes no sigma')
    boxes = parameters.rows(seen.fits)
    if parameters.is_undefined.any():
        seen = replace(seen, excluded=np.broadcast_to(parameters.is_undefined, seen.fits).ravel())
    _check_data(seen, int((boxes[:, 0] < boxes[:, 1]).sum(1).min()), loss)
    if effort is not None and not checks.real("effort", effort, 0, _MOST_EFFORT):
        raise InvalidInput('effort must be above 0; for one local search, use method="lm"')
    usual = _usual_effort(seen, loss)
    efforts = (0.0, 0.0) if is_local else (effort or usual, effort or max(usual / _SLOWER, 1))
    return Job(
        model,
        seen,
        Loss(loss, float(f_scale), bool(absolute_sigma) or loss == "poisson", len(parameters.free)),
        boxes,
        np.array([boxes[:, 0].min(0), boxes[:, 1].max(0), np.fmax.reduce(boxes[:, 2])]),
        parameters.is_log[parameters.free],
        float(efforts[0]),
        float(efforts[1]),
        rng.root_key(loop.seed),
        loop.controls.max_evals or math.inf,
        loop.controls.target,
        checks.threads(threads),
    ), parameters


def _model_and_data(
    function: Any, x: Any, y: Any, sigma: Any, parameters: Parameters, may_omit: bool
) -> tuple[Model, Observations]:
    """A call of the model shows which of y's axes are one fit's."""
    model = Model.of(function, as_x(x), parameters)
    box = parameters.rows(parameters.box.shape[:-2])[0]
    gaps = missing_x(model, box, may_omit)
    if gaps and isinstance(model.x, np.ndarray) and gaps[0].ndim == 1:
        model = model.without(gaps[0], box)
    try:
        curve = model.example(box, tuple(y.shape))
    except AttributeError:  # an array is much quicker, but this model needs the series itself
        curve = (model := Model.of(function, x, parameters)).example(box, tuple(y.shape))
    seen = Observations.of(y, sigma, curve, gaps, may_omit)
    return replace(model, shape=seen.shape), seen


def _usual_effort(seen: Observations, loss: str) -> float:
    """More where it costs little."""
    fits = seen.count * max(math.prod(seen.layout) / _USUAL_POINTS, 1)
    usual: float = _EFFORT_ALONE ** (1 - math.log(fits, _MANY_FITS))
    return max(usual, _EFFORT_ALONE if loss in NOT_CONVEX else 1)


def _check_data(seen: Observations, free: int, loss: str) -> None:
    """One fit is refused for what would only mark one of many."""
    points = math.prod(seen.layout)
    if not seen.fits:
        seen.refuse_nan()
        y = seen.values(0, 1)
        faults = {"is infinite": np.isinf(y), "is a negative count": loss == "poisson" and y < 0}
        for what, is_wrong in faults.items():
            if np.any(is_wrong):
                raise InvalidInput(f"{located('y', seen.place_of(0, is_wrong))} {what}")
        if seen.may_omit:
            weights = 1 if seen.weights is None else seen.weights.ravel()
            points = int(np.count_nonzero(~np.isnan(seen.piece(0, 1) * weights)))
    if points < free:
        raise InvalidInput(f"there are fewer points ({points}) than free parameters ({free})")
