"""The parameters and their errors, read from answers with any leading axes."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import checks
from optidyno.de.fitting import job as layout


class Estimates:
    """What `Fit` and `Fits` share. An array by parameter has them on its last axis."""

    names: tuple[str, ...]
    solution: Any
    """The fitted parameters, in the order of `names`."""
    _answers: NDArray[np.float64]
    _free: list[int]
    _is_absolute: bool

    @property
    def params(self) -> dict[str, Any]:
        """The solution, by name."""
        return self._by_name(self.solution)

    @property
    def errors(self) -> dict[str, Any]:
        """`stderr`, by name."""
        return self._by_name(self.stderr)

    @cached_property
    def stderr(self) -> NDArray[np.float64]:
        """The standard errors: NaN on a bound, infinite if undetermined, and 0 if fixed."""
        found = np.zeros(self.solution.shape)
        found[..., self._free] = layout.variances_of(self._answers, len(self._free))
        return np.sqrt(found)

    @cached_property
    def covariance(self) -> NDArray[np.float64]:
        """Its diagonal is `stderr` squared. The rest is NaN where an error is not finite."""
        found = np.zeros((*self.solution.shape, len(self.names)))
        rows, columns = np.take(self._free, np.tril_indices(len(self._free)))
        found[..., rows, columns] = found[..., columns, rows] = self._triangle
        return found

    @property
    def on_bound(self) -> NDArray[np.bool_]:
        """Whether each parameter ended on one of its bounds."""
        return np.asarray(np.isnan(self.stderr) & (self._answers[..., [layout.IS_MINIMUM]] > 0))

    @property
    def undetermined(self) -> NDArray[np.bool_]:
        """Whether others can stand in for each parameter, or its error is wider than its bounds."""
        return np.asarray(np.isinf(self.stderr))

    @property
    def reduced_chi_square(self) -> Any:
        """The sum of the squared residuals, each over its sigma, for each degree of freedom."""
        return self._column(layout.REDUCED_CHI_SQUARE)

    @property
    def degrees_of_freedom(self) -> Any:
        """The real numbers that were fitted, less the free parameters. It is 0 with no solution."""
        return np.nan_to_num(self._column(layout.FREEDOM)).astype(np.int64)

    def interval(self, level: float = 0.95) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each parameter's lower and upper confidence limits, by Student's t if sigma is scaled."""
        from scipy import special

        share = (1 + checks.real("level", level, 0, 1)) / 2
        freedom = np.maximum(self.degrees_of_freedom, 1)[..., None]
        factor = special.ndtri(share) if self._is_absolute else special.stdtrit(freedom, share)
        return self.solution - factor * self.stderr, self.solution + factor * self.stderr

    @property
    def _triangle(self) -> NDArray[np.float64]:
        return self._answers[..., layout.FIRST_PARAMETER + len(self._free) :]

    def _column(self, place: int) -> Any:
        return self._answers[..., place][()]

    def _by_name(self, array: NDArray[Any]) -> dict[str, Any]:
        columns = array.tolist() if array.ndim == 1 else np.moveaxis(array, -1, 0)
        return dict(zip(self.names, columns, strict=True))
