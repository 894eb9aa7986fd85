import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import Phase, settings

import optidyno
from optidyno.devices.cuda import driver

# No shrinking: each attempt may compile, so it takes minutes.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
settings.load_profile("seeded")

# Idle threads would spin, in each of hundreds of child processes, on the cores that tests need.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# With torch and Numba loaded, the collector's passes would take a tenth of the tests' time.
gc.set_threshold(50_000, 20, 20)

# A shell starts a background job with Ctrl-C ignored, and the tests of Ctrl-C would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

BACKENDS = {backend.name: backend for backend in optidyno.backends("de")}


def skip_or_fail(reason, needs_gpu):
    if reason and needs_gpu and os.environ.get("OPTIDYNO_REQUIRE_GPU") == "1":
        pytest.fail(f"OPTIDYNO_REQUIRE_GPU is set, but {reason}")
    if reason:
        pytest.skip(reason)


@pytest.fixture
def gpu():
    skip_or_fail(driver.why_no_gpu(), needs_gpu=True)


def placements(wanted=lambda backend: True):
    """Each backend on each of its devices, as options for `de.minimize`."""

    @pytest.fixture(
        params=[
            (each.name, on) for each in BACKENDS.values() if wanted(each) for on in each.devices
        ],
        ids="-on-".join,
    )
    def fixture(request):
        name, device = request.param
        needs_gpu = device == "cuda"
        skip_or_fail((needs_gpu and driver.why_no_gpu()) or BACKENDS[name].why_not(), needs_gpu)
        if name == "torch" and needs_gpu:
            import torch

            skip_or_fail(not torch.cuda.is_available() and "torch has no CUDA support", needs_gpu)
        return {"backend": name, "device": device}

    return fixture


anywhere = placements()
exact = placements(lambda backend: backend.parity == "exact" and backend.name != "numpy")
adaptive = placements(lambda backend: backend.adapts)
compiled = placements(lambda backend: backend.compiles)
compiled_adaptive = placements(lambda backend: backend.compiles and backend.adapts)
on_cuda = placements(lambda backend: backend.on_gpu)
fused = placements(lambda backend: backend.is_fused)


@pytest.fixture
def shared_data():
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("OPTIDYNO_DATA", default))
    if not folder.is_dir():
        pytest.skip("the public data sets were not found; set OPTIDYNO_DATA to their folder")
    return folder
