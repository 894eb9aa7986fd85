from unittest import mock

import numpy as np

from optidyno import de
from optidyno.core.run.loop import Loop


def exact_cost(x):
    """Every backend rounds this alike, so whole runs can be compared bit for bit."""
    middle = x[:, x.shape[1] // 2]
    return (x[:, 0] - 0.3) * (x[:, 0] - 0.3) + abs(x[:, -1] + 0.2) + middle * middle - 5


def box(dim):
    return np.column_stack([-1 - np.arange(dim) / dim, 0.5 + np.arange(dim) % 3])


def search(func, bounds, **options):
    """The result of a classic strategy, and the final population with its costs."""
    defaults = {"vectorized": True, "seed": 7}
    if "method" not in options:
        defaults |= {"mutation": 0.7}
    result, state = run_and_look(func, bounds, **(defaults | options))
    return result, state["points"], state["costs"]


def run_and_look(func, bounds, **options):
    """The result, and what a checkpoint would hold."""
    state = {}

    def run_then_look(loop, search, run=Loop.run):
        stop = run(loop, search)
        state.update(search.method_state())
        return stop

    with mock.patch.object(Loop, "run", run_then_look):
        return de.minimize(func, bounds, **options), state


def assert_same_run(one, other):
    assert (one.value, one.evaluations, one.stop) == (other.value, other.evaluations, other.stop)
    np.testing.assert_array_equal(one.solution, other.solution)
