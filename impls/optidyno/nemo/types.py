"""Names for the types that the tuner passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

Config = dict[str, Any]
"""A value for each parameter, as the user gave it."""

Point = tuple[float, ...]
"""A configuration by its places: a real's value, or the index of any other kind's."""
