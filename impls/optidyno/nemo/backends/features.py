"""Encodes configurations as the inputs of the Gaussian process."""

import numpy as np

from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Floats


class Features:
    """A column for each parameter that can vary. An ordered one runs from 0 to `span`."""

    def __init__(self, space: Space, span: float) -> None:
        self._span = span
        self._space, self._axes = space, space.free if len(space.free) else np.arange(1)
        self.categorical = space.categorical[self._axes].tolist()
        self.held = np.array(self.categorical)
        """The columns that cannot be climbed."""
        self.discrete = self._axes[space.sizes[self._axes] < np.inf]

    def of(self, places: Floats) -> Floats:
        """A row of features for each point."""
        columns = np.where(self._space.categorical, places, self._span * self._space.shares(places))
        return np.ascontiguousarray(columns[:, self._axes])

    def moved(self, places: Floats, features: Floats) -> Floats:
        """`places`, moved to the nearest values after a climb."""
        shares = self._space.shares(places)
        shares[:, self._axes] = features / self._span
        return np.where(self._space.categorical, places, self._space.places(shares))
