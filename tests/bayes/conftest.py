import optuna
import pytest

from tests.bayes.helpers import BACKENDS, available


@pytest.fixture(autouse=True)
def quiet():
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    yield
    optuna.logging.set_verbosity(before)


@pytest.fixture(params=BACKENDS)
def backend(request):
    return available(request.param)


@pytest.fixture(params=["numba", "greenlet", "cuda"])
def distinct_backend(request):
    """One for each model. The other three differ from greenlet only in the local search."""
    return available(request.param)
