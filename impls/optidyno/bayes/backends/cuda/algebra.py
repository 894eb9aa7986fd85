"""The tuned model's operations on a GPU, through torch.

Sums over the axes are written as matrix products, so that nothing holds a number for each pair of
trials and each axis. Categories cannot be, and take a pass each.
"""

from typing import Any

import numpy as np
import torch

from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.backends.tuned.algebra import Algebra, Kernel, Posterior, Terms


class TorchAlgebra(Algebra):
    """`Algebra` on torch tensors, all on one device."""

    most_fitted = 4096

    def __init__(self, categorical: Flags, device: Any) -> None:
        super().__init__(categorical)
        self._device, self._categories = device, np.flatnonzero(categorical).tolist()
        self._is_number = self.put(1.0 - categorical)

    def put(self, array: Any) -> Any:
        return torch.as_tensor(array, dtype=torch.float64, device=self._device).contiguous()

    def get(self, array: Any) -> Floats:
        return np.asarray(array.cpu().numpy())

    def zeros(self, *shape: int) -> Any:
        return torch.zeros(shape, dtype=torch.float64, device=self._device)

    def _distances(self, weights: Any, points: Any, known: Any) -> Any:
        """√5 × r."""
        of_numbers = weights * self._is_number
        weighted = points * of_numbers
        squared = torch.addmm(of_numbers @ (known * known), weighted, known, beta=5, alpha=-10)
        squared.add_((weighted * points).sum(1, keepdim=True), alpha=5)
        for axis in self._categories:
            squared.add_((points[:, axis, None] != known[axis]) * weights[axis], alpha=5)
        return squared.clamp_min_(0).sqrt_()

    def _with_slopes(self, kernel: Kernel, points: Any, known: Any) -> tuple[Any, Any]:
        r = self._distances(kernel.weights, points, known)
        decay = r.neg().exp_().mul_(kernel.scale)
        linear = torch.addcmul(decay, r, decay)
        covariance = torch.addcmul(linear, r.square_(), decay, value=1 / 3, out=decay)
        return covariance, linear.mul_(-5 / 6)

    def covariance(self, kernel: Kernel, points: Any, known: Any, count: int) -> Any:
        return self._with_slopes(kernel, points, known[:, :count])[0]

    def gram(self, kernel: Kernel, points: Any) -> tuple[Any, Any]:
        return self._with_slopes(kernel, points, points.T)

    def whitener(self, covariance: Any, noises: Any) -> Any | None:
        covariance.diagonal().add_(noises)
        factor, failure = torch.linalg.cholesky_ex(covariance)
        if failure:
            return None
        identity = covariance.zero_().fill_diagonal_(1)
        return torch.linalg.solve_triangular(factor, identity, upper=False)

    def times_lower(self, matrix: Any, whitener: Any) -> Any:
        return matrix @ whitener.T

    def terms(self, points: Any, slopes: Any, whitener: Any, alpha: Any) -> Terms:
        precision, x = whitener.T @ whitener, points.T
        precisions = precision.diagonal().clone()
        slopes.fill_diagonal_(0)  # it would cancel, but for rounding
        weighted = precision.mul_(slopes)
        # (xᵢ − xⱼ)² = xᵢ² − 2xᵢxⱼ + xⱼ²
        traces = 2 * (x * (x * weighted.sum(0) - x @ weighted)).sum(1)
        pushes = x * (x * (alpha @ slopes) - 2 * (x * alpha) @ slopes) + (x * x * alpha) @ slopes
        for axis in self._categories:
            differs = x[axis, :, None] != x[axis]
            traces[axis], pushes[axis] = (weighted * differs).sum(), alpha @ (slopes * differs)
        return Terms(traces, pushes, precisions)

    def moments(self, posterior: Posterior, points: Floats, out: Floats) -> None:
        kernel, known, whitener, alpha = posterior
        count, x = len(alpha), self.put(points)
        known, whitener = known[:, :count], whitener[:count, :count]
        covariance, slopes = self._with_slopes(kernel, x, known)
        projected = covariance @ whitener.T
        pulls = torch.stack([slopes * alpha, slopes * (projected @ whitener)])
        gradients = (pulls.sum(2, keepdim=True) * x - pulls @ known.T) * kernel.weights
        values = torch.stack([covariance @ alpha, projected.square_().sum(1)])
        found = self.get(torch.cat([gradients, values[..., None]], dim=2))
        found[0, :, :-1] *= 2
        found[1, :, :-1] *= -4
        found[1, :, -1] = kernel.scale - found[1, :, -1]
        out[:, : len(points)] = found
