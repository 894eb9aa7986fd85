"""A driver, NVRTC's installations and CuPy that are not there."""

import ctypes
import sys
from types import SimpleNamespace
from unittest import mock

import pytest

from optidyno.devices.cuda import driver, extras, nvrtc, toolkits
from optidyno.devices.cuda.runtime import Runtime

ARCHITECTURES = {
    (12, 6): (50, 60, 70, 75, 80, 86, 89, 90),
    (12, 9): (50, 60, 70, 75, 80, 86, 89, 90, 100, 120),
    (13, 0): (75, 80, 86, 89, 90, 100, 120),
}
_ADAPTER = "optidyno.devices.cuda.cupy"


class CUDARuntimeError(RuntimeError):
    def __init__(self, name, status):
        super().__init__(name)
        self.status = status


def _driver(version, cards):
    def answer(pointer, value):
        pointer._obj.value = value

    def attribute(pointer, which, card):
        values = {16: 132, 75: cards[card] // 10, 76: cards[card] % 10, 97: 2**16, 13: 10**6}
        answer(pointer, values.get(which, 2))

    return SimpleNamespace(
        cuDriverGetVersion=lambda pointer: answer(pointer, 1000 * version[0] + 10 * version[1]),
        cuDeviceGetCount=lambda pointer: answer(pointer, len(cards)),
        cuDeviceGet=answer,
        cuDeviceGetName=lambda name, size, card: ctypes.memmove(name, b"Card", 4) * 0,
        cuDeviceGetAttribute=attribute,
        cuDeviceTotalMem_v2=lambda pointer, card: answer(pointer, 2**34),
        **({"cuDeviceGetUuid_v2": lambda *_: 0} if version >= (11, 4) else {}),
    )


@pytest.fixture
def machine(monkeypatch):
    """A function that sets one up, and gives its CuPy. Its compilers make nothing of use."""

    def forget():
        for cached in (driver.device, nvrtc.toolkit_for, nvrtc.empty_kernel):
            cached.cache_clear()

    def set_up(version=(13, 0), cards=(90,), compilers=((13, 0),), cupy_for=13):
        library, cupy = _driver(version, cards), mock.MagicMock(ndarray=type("ndarray", (), {}))
        cupy.cuda.runtime.CUDARuntimeError = CUDARuntimeError
        if cupy_for and cupy_for > version[0]:
            error = CUDARuntimeError("cudaErrorInsufficientDriver", 35)
            cupy.cuda.runtime.getDeviceCount.side_effect = error
        found = [SimpleNamespace(version=n, architectures=ARCHITECTURES[n]) for n in compilers]
        monkeypatch.setattr(driver, "_library", lambda: library)
        monkeypatch.setattr(toolkits, "installed", lambda: iter(found))
        monkeypatch.setattr(toolkits, "header_folder", lambda library, major: None)
        monkeypatch.setattr(extras, "has_cupy_for", lambda major: major == cupy_for)
        monkeypatch.setitem(sys.modules, "cupy", cupy if cupy_for else None)
        sys.modules.pop(_ADAPTER, None)
        forget()
        return cupy

    monkeypatch.setattr(nvrtc, "disk", mock.Mock(fetch=lambda key, make: make()))
    monkeypatch.setattr(nvrtc, "compile_source", lambda *_, **__: (b"", ""))
    monkeypatch.setattr(nvrtc, "compile_cubin", nvrtc.compile_cubin.__wrapped__)
    monkeypatch.setattr(Runtime, "_tried", set())
    monkeypatch.setitem(sys.modules, "pycuda", None)
    monkeypatch.setitem(sys.modules, _ADAPTER, None)
    yield set_up
    sys.modules.setdefault(_ADAPTER, None)
    forget()
