"""The tuned model's operations on the CPU: our kernels, and SciPy's LAPACK.

LAPACK reads columns where NumPy stores rows, so it sees each lower triangle as an upper one.
"""

import numpy as np
from scipy.linalg import blas, lapack

from optidyno.bayes.arrays import Flags, Floats
from optidyno.bayes.backends.numba import covariance as compiled
from optidyno.bayes.backends.tuned.algebra import Algebra, Kernel, Posterior, Terms
from optidyno.core import memory


class CpuAlgebra(Algebra):
    """`Algebra` on NumPy arrays."""

    most_fitted = 1024

    def __init__(self, categorical: Flags) -> None:
        super().__init__(categorical)
        self._caps = np.where(categorical, 1.0, np.inf)

    def put(self, array: Floats) -> Floats:
        return np.ascontiguousarray(array)

    def get(self, array: Floats) -> Floats:
        return array

    def zeros(self, *shape: int) -> Floats:
        return np.zeros(shape)

    def covariance(self, kernel: Kernel, points: Floats, known: Floats, count: int) -> Floats:
        out, scratch = np.empty((len(points), count)), np.empty((1, count))
        compiled.covariances(
            points, known, kernel.weights, self._caps, kernel.scale, False, out, scratch
        )
        return out

    def gram(self, kernel: Kernel, points: Floats) -> tuple[Floats, Floats]:
        if len(points) > self.most_fitted:
            memory.require(24 * len(points) ** 2, f"a model of {len(points):,} trials")
        out, slopes = (np.zeros((len(points), len(points))) for _ in range(2))
        known = self.put(points.T)
        compiled.covariances(
            points, known, kernel.weights, self._caps, kernel.scale, True, out, slopes
        )
        return out, slopes

    def whitener(self, covariance: Floats, noises: Floats) -> Floats | None:
        covariance.flat[:: len(covariance) + 1] += noises
        factor, failure = lapack.dpotrf(covariance.T, overwrite_a=True)
        return None if failure else np.asarray(lapack.dtrtri(factor, overwrite_c=True)[0].T)

    def times_lower(self, matrix: Floats, whitener: Floats) -> Floats:
        if len(matrix) < 64:  # not worth a copy of W, which may be part of a larger array
            return matrix @ whitener.T
        return np.asarray(blas.dtrmm(1.0, whitener.T, matrix.T, trans_a=True, overwrite_b=True).T)

    def lower_times(self, whitener: Floats, matrix: Floats) -> Floats:
        return np.asarray(blas.dtrmm(1.0, whitener.T, matrix.T, side=1).T)

    def terms(self, points: Floats, slopes: Floats, whitener: Floats, alpha: Floats) -> Terms:
        precision = lapack.dlauum(whitener.T)[0].T
        known = self.put(points.T)
        traces, pushes = np.zeros(len(known)), np.zeros(known.shape)
        compiled.sum_by_axis(known, self._caps, slopes, precision, alpha, traces, pushes)
        return Terms(traces, pushes, precision.diagonal())

    def moments(self, posterior: Posterior, points: Floats, out: Floats) -> None:
        (weights, scale), known, whitener, alpha = posterior
        work = np.empty((3, len(points), len(alpha)))
        variances = np.empty(len(points))
        variances.fill(scale)
        compiled.covariances(points, known, weights, self._caps, scale, False, work[0], work[1])
        compiled.explain(whitener, work[0], work[2], variances)
        compiled.differentiate(points, known, weights, alpha, work, out)
        out[1, : len(points), -1] = variances
