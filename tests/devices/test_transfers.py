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
        ctypes.memmove(address, array.tobytes(), array.nbytes)

    def read_into(self, array, address):
        assert array.flags.c_contiguous
        ctypes.memmove(array.ctypes.data, address, array.nbytes)


@pytest.fixture(autouse=True, scope="module")
def small_buffers():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transfers, "pinned", lambda size: nullcontext(np.empty(size, np.uint8)))
        for name, value in {"_BUFFER_SIZE": 512, "_LEAST_PART": 8, "_idle": []}.items():
            patch.setattr(transfers, name, value)
        yield


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(1, 100), st.integers(1, 9), st.integers(1, 6), st.sampled_from(["f8", ">f4", "u2"])
)
def test_any_table_goes_up_and_comes_back(rows, width, threads, dtype):
    table = np.random.default_rng(rows).uniform(1, 999, (width, rows)).astype(dtype).T
    device, wider = np.full((rows, width), np.nan), np.full((rows, width + rows % 2), np.nan)
    with closing(Transfers(HostRuntime(), threads)) as copier:
        upload = copier.begin_upload(device.ctypes.data, table)
        download = copier.begin_download(wider[:, :width], device.ctypes.data)
        upload()
        download()
    assert np.array_equal(device, table) and np.array_equal(wider[:, :width], table)
    assert np.isnan(wider[:, width:]).all()


def test_calls_that_overlap_have_their_own_buffers_which_later_calls_reuse():
    transfers._idle.clear()
    arrays, device = np.random.default_rng(0).random((2, 20, 5)), np.zeros((2, 20, 5))
    for _ in range(3):
        copiers = [Transfers(HostRuntime(), 4) for _ in arrays]
        begun = zip(copiers, device, arrays, strict=True)
        for finish in [n.begin_upload(there.ctypes.data, here) for n, there, here in begun]:
            finish()
        for each in copiers:
            each.close()
    assert np.array_equal(device, arrays) and len(transfers._idle) == 2
