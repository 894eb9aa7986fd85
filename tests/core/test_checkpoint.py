"""The container opens only plain data, of a size that the file's own bounds."""

import io
import json
import zipfile

import numpy as np
import pytest

from optidyno import InvalidInput
from optidyno.core.run.checkpoint import Checkpoint, Format


def container(folder, array, compression=zipfile.ZIP_STORED):
    np.save(content := io.BytesIO(), array)
    with zipfile.ZipFile(folder / "run", "w") as archive:
        archive.writestr("run.json", json.dumps({"format": "any", "version": 1}))
        archive.writestr("best.npy", content.getvalue(), compression)
    return Checkpoint(folder / "run", Format("any", 1, "a test"))


def test_a_compressed_array_is_refused(tmp_path):
    assert container(tmp_path, np.arange(3)).read()["best"].tolist() == [0, 1, 2]
    with pytest.raises(InvalidInput, match="it is compressed"):
        container(tmp_path, np.arange(3), zipfile.ZIP_DEFLATED).read()


def test_a_pickled_array_is_refused(tmp_path):
    with pytest.raises(InvalidInput, match="allow_pickle"):
        container(tmp_path, np.array([{}], object)).read()
