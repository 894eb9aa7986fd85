import pytest

from optidyno.devices.cuda import driver
from tests.conftest import skip_or_fail


@pytest.fixture(params=["cpu", "cuda"])
def device(request, monkeypatch):
    """On the CPU, kernels that are made during the test run in Triton's interpreter."""
    pytest.importorskip("triton")
    if request.param == "cuda":
        skip_or_fail(driver.why_no_gpu(), needs_gpu=True)
    monkeypatch.setenv("TRITON_INTERPRET", str(int(request.param == "cpu")))
    return request.param
