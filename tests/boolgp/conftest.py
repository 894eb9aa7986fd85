import shutil

import pytest

import optidyno
from optidyno.boolgp.backends import warmups
from tests.conftest import skip_or_fail

BACKENDS = {backend.name: backend for backend in optidyno.backends("boolgp")}


def among(*names):
    @pytest.fixture(params=names)
    def fixture(request):
        skip_or_fail(BACKENDS[request.param].why_not(), BACKENDS[request.param].on_gpu)
        return request.param

    return fixture


backend = among(*BACKENDS)
on_words = among(*(name for name in BACKENDS if name != "scalar"))
tuned = among(*(name for name in BACKENDS if name not in ("scalar", "numpy")))
gpu_backend = among(*(name for name, each in BACKENDS.items() if each.on_gpu))


def tool(*names):
    found = next(filter(shutil.which, names), None)
    if found is None:
        pytest.skip(f"{names[0]} is not installed")
    return found


@pytest.fixture(autouse=True)
def kernels_from_the_start(monkeypatch):
    """Or else `auto` would test the kernels or the reference, as earlier tests had left it."""
    for each in (warmups.EVOLUTION, warmups.SWEEP, warmups.ANNEALING):
        monkeypatch.setattr(each, "is_due", lambda ahead: True)
