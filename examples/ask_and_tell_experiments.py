"""Plans experiments four at a time, as for a lab. Each round could be a process of its own."""

import math
import tempfile
from pathlib import Path

from optidyno import bayes

BOUNDS = [(20, 90), (5, 120)]  # degrees Celsius, and minutes


def waste(celsius: float, minutes: float) -> float:
    """Stands in for an experiment: the share of a reagent that does not end up as the product."""
    forming, decaying = math.exp((celsius - 90) / 15), math.exp((celsius - 115) / 8)
    return 1 - (1 - math.exp(-forming * minutes / 4)) * math.exp(-decaying * minutes)


with tempfile.TemporaryDirectory() as folder:
    for _ in range(8):
        search = bayes.Optimizer(BOUNDS, x0=[60, 30], seed=1, checkpoint=Path(folder, "lab.zip"))
        settings = search.ask(4).round(1)  # as finely as the apparatus can be set
        search.tell(settings, [waste(*each) for each in settings])
print(search.result())
