"""The plain model, in torch. Autograd gives its gradients, and each trial builds it afresh."""

import math
from typing import Any

import numpy as np
import scipy.optimize
import torch

from optidyno.bayes.arrays import Floats
from optidyno.bayes.engine import Model
from optidyno.bayes.model import prior
from optidyno.core import memory

_FIT_TOLERANCE = 1e-2
_ENTRIES_AT_ONCE = 2**23


def tensor(array: Any) -> Any:
    """On the CPU and in its own type, whatever torch's defaults are."""
    return torch.from_numpy(np.array(array))


def _matern(squared: Any) -> Any:
    # The root has no slope at 0, but the series does.
    r = (5 * squared).clamp_min(1e-12).sqrt()
    return torch.where(squared > 1e-12, (1 + r + r * r / 3) * torch.exp(-r), 1 - 5 / 6 * squared)


class ReferenceModel(Model):
    """A Gaussian process, as in Rasmussen and Williams (2006), algorithm 2.1."""

    lengths = prior.OPTUNAS

    def _apart(self, points: Any, known: Any) -> Any:
        memory.require(24 * len(points) * known.numel(), f"this backend, at {len(known):,} trials,")
        squares = (points[:, None] - known) ** 2
        if self.categorical.any():
            return torch.where(tensor(self.categorical), squares.clamp_max(1), squares)
        return squares

    def loss(self, logs: Any, apart: Any, values: Any, noises: Any) -> Any:
        """Minus the log of the posterior density, up to a constant."""
        weights, scale, noise = prior.unpack(logs, self.is_noisy, torch)
        covariance = scale * _matern(apart @ weights) + torch.diag(noise + noises)
        factor = torch.linalg.cholesky(covariance)
        whitened = torch.linalg.solve_triangular(factor, values[:, None], upper=False)
        # Rasmussen and Williams, eq. 5.8
        misfit = (whitened**2).sum() / 2 + factor.diagonal().log().sum()
        return misfit + prior.penalty(self.lengths, weights, scale, noise, torch)

    def fit(self, points: Floats, values: Floats, noises: Floats | None = None) -> None:
        apart, targets = self._apart(tensor(points), tensor(points)), tensor(values)
        known = tensor(np.zeros(len(values)) if noises is None else noises)

        def loss_and_gradient(at: Floats) -> tuple[float, Floats]:
            logs = tensor(at).requires_grad_()
            loss = self.loss(logs, apart, targets, known)
            return loss.item(), torch.autograd.grad(loss, logs)[0].numpy()

        bounds = [(prior.LOWEST_LOG, prior.HIGHEST_LOG)] * len(self.logs)
        for start in (self.logs, prior.first_guess(points.shape[1])):
            try:
                self.logs = scipy.optimize.minimize(
                    loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds,
                    options={"gtol": _FIT_TOLERANCE},
                ).x  # fmt: skip
                return
            except torch.linalg.LinAlgError:  # rounding left the covariance without a factor
                self.logs = start

    def condition(
        self, points: Floats, values: Floats, pending: Floats, noises: Floats | None = None
    ) -> None:
        self._weights, self._scale, noise = prior.unpack(tensor(self.logs), self.is_noisy, torch)
        self._known, self._observed = tensor(np.concatenate([points, pending])), len(points)
        observed = noise.item() + (np.zeros(len(points)) if noises is None else noises)
        diagonal = tensor(np.append(observed, [prior.LEAST_NOISE] * len(pending)))
        covariance, failure = self._covariance(self._known), True
        while failure:
            self._factor, failure = torch.linalg.cholesky_ex(covariance + torch.diag(diagonal))
            diagonal *= 10
        whitened = self._whiten(values[:, None])[:, 0]
        self._whitened = torch.cat([whitened, whitened.new_zeros(len(pending))])

    def _covariance(self, points: Any) -> Any:
        return self._scale * _matern(self._apart(points, self._known) @ self._weights)

    def _whiten(self, columns: Floats) -> Any:
        factor = self._factor[: self._observed, : self._observed]
        return torch.linalg.solve_triangular(factor, tensor(columns), upper=False)

    def smoothed(self) -> Floats:
        return self.predict(self._known[: self._observed].numpy())[0]

    def surprises(self, alternatives: Floats) -> Floats:
        return np.asarray((self._whiten(alternatives) ** 2).sum(0).numpy())

    def moments(self, points: Any) -> tuple[Any, Any]:
        """`predict`, on tensors."""
        projected = torch.linalg.solve_triangular(
            self._factor, self._covariance(points).T, upper=False
        )
        return self._whitened @ projected, self._scale - (projected**2).sum(0)

    def predict(self, points: Floats) -> tuple[Floats, Floats]:
        parts = tensor(points).split(math.ceil(_ENTRIES_AT_ONCE / self._known.numel()))
        means, variances = zip(*map(self.moments, parts), strict=True)
        return torch.cat(means).numpy(), torch.cat(variances).numpy()
