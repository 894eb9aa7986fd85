"""Bounds that may have a log scale, as `(low, high, "log")`."""

from collections.abc import Iterator, ValuesView
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.core import checks
from optidyno.core.errors import InvalidInput

_SCALES = ("linear", "log")


class Bounds(NamedTuple):
    """In the user's units, with an entry for each variable."""

    lower: NDArray[Any]
    upper: NDArray[Any]
    is_log: NDArray[np.bool_]

    @classmethod
    def of(cls, given: Any, dtype: np.dtype[Any], most: int) -> "Bounds":
        """From pairs and triples in any mix, or SciPy's `Bounds`, for up to `most` variables."""
        pairs, logs = _without_scales(given)
        lower, upper = checks.box(pairs, dtype, most)
        is_log = np.zeros(len(lower), bool)
        is_log[logs] = True
        if (wrong := is_log & (lower <= 0)).any():
            place = wrong.argmax()
            raise InvalidInput(
                f"bounds[{place}] has a log scale, so must be above 0, not from {lower[place]}; "
                "give the least size that matters, such as 1e-9"
            )
        return cls(lower, upper, is_log)

    def with_integers(
        self, integrality: Any
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.bool_]]:
        """Each variable's least and greatest value, and whether it takes only whole numbers."""
        flags = np.asarray(False if integrality is None else integrality, object)
        dim = len(self.is_log)
        if flags.shape not in ((), (1,), (dim,)) or not all(n in (0, 1) for n in flags.flat):
            raise InvalidInput(
                f"integrality must hold True or False for each of the {dim} variables"
            )
        integers = np.broadcast_to(flags.astype(bool), dim)
        least = np.where(integers, np.ceil(self.lower) + 0.0, self.lower)  # the sum clears a -0
        most = np.where(integers, np.floor(self.upper) + 0.0, self.upper)
        if (empty := least > most).any():
            raise InvalidInput(f"bounds{np.argwhere(empty)[0].tolist()} holds no integer")
        return least, most, integers

    def points(self, name: str, given: Any) -> NDArray[Any]:
        """One point or several, inside the bounds, as rows of their type."""
        rows = checks.points(name, given, self.lower, self.upper)
        # Beside a large upper bound, that check takes all that is near 0 for rounding.
        exact = np.array(given, np.float64).reshape(rows.shape)
        if (wrong := self.is_log & (exact < 0.999 * self.lower)).any():
            row, place = np.argwhere(wrong)[0]
            raise InvalidInput(
                f"{name} has {exact[row, place]} for bounds[{place}], which begin at "
                f"{self.lower[place]}"
            )
        return rows


def _without_scales(given: Any) -> tuple[Any, list[int]]:
    """The pairs, and the places of those that had a log scale."""
    is_numeric = isinstance(given, np.ndarray) and given.dtype.kind in "biuf"
    if is_numeric or not (isinstance(given, list | tuple | np.ndarray) or _is_lazy(given)):
        return given, []
    pairs, logs = list(given) if np.iterable(given) else [], []
    for place, each in enumerate(pairs):
        if isinstance(each, list | tuple | np.ndarray) and np.iterable(each) and len(each) == 3:
            *pairs[place], scale = each
            if not (isinstance(scale, str) and scale.lower() in _SCALES):
                raise InvalidInput(
                    f"bounds[{place}] must be a (lower, upper) pair, or "
                    f'(lower, upper, "log"), not {each!r:.80}'
                )
            logs += [place] * (scale.lower() == "log")
    return pairs, logs


def _is_lazy(given: Any) -> bool:
    """An iterator, or a view such as a dict's values."""
    return isinstance(given, Iterator | ValuesView)
