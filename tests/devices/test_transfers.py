import ctypes
from contextlib import closing, nullcontext

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno.devices.cuda import transfers
from optidyno.devices.cuda.transfers import Transfers


class HostRuntime:
    """Its device memory is the host's."""

    def overwrite(self, address, array):
        ctypes.memmove(address, array.ctypes.data, array.nbytes)

    def read_into(self, array, address):
        ctypes.memmove(array.ctypes.data, address, array.nbytes)


@pytest.fixture(autouse=True, scope="module")
def small_buffers():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transfers, "pinned", lambda size: nullcontext(np.empty(size, np.uint8)))
        for name, value in {"BUFFER_BYTES": 4096, "_LEAST_PART": 64, "_idle": []}.items():
            patch.setattr(transfers, name, value)
        yield


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 100), st.integers(1, 7), st.integers(1, 12))
def test_an_array_of_any_size_goes_up_and_comes_back(rows, width, threads):
    array = np.random.default_rng(rows).random((rows, width))
    device, found = np.full((2, rows, width), np.nan)
    with closing(Transfers(HostRuntime(), threads)) as copier:
        copier.begin_upload(device.ctypes.data, array)()
        copier.read_into(found, device.ctypes.data)
    assert np.array_equal(device, array) and np.array_equal(found, array)


def test_calls_that_overlap_have_their_own_buffers_which_later_calls_reuse():
    arrays, device = np.random.default_rng(0).random((2, 100)), np.zeros((2, 100))
    for _ in range(3):
        copiers = [Transfers(HostRuntime(), 4) for _ in arrays]
        begun = zip(copiers, device, arrays, strict=True)
        for finish in [n.begin_upload(there.ctypes.data, here) for n, there, here in begun]:
            finish()
        for each in copiers:
            each.close()
    assert np.array_equal(device, arrays) and len(transfers._idle) == 2
