"""A write that fails part of the way through leaves the old file, and nothing else."""

import errno
import sys
from contextlib import contextmanager
from unittest import mock

import pytest

from optidyno import boolgp, de
from optidyno.cli import main
from optidyno.core import files
from optidyno.core.run.checkpoint import Checkpoint, Format
from tests.released import FIXTURES

resource = pytest.importorskip("resource")  # Windows also lets no open file be replaced


@contextmanager
def room_for(size):
    """The kernel takes that many bytes of any file, and then fails, as when a disk fills.

    That goes for caches too, so do the same work once beforehand. Python would keep a short .pyc.
    """
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        with mock.patch.object(sys, "dont_write_bytecode", True):
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def plot(path):
    de.minimize(sum, [(0, 1)], max_evals=50, backend="numpy", seed=1).plot(path)


WRITERS = {
    "text.json": lambda path: files.write_atomically(path, "new " * 100),
    "circuit.v": boolgp.Circuit.from_programs("a b and", ["a", "b"]).write,
    "checkpoint.zip": lambda path: Checkpoint(path, Format("any", 1, "a test")).write({"seed": 1}),
    "plot.svg": plot,
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_failed_write_keeps_the_old_file(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_text("old")
    with pytest.raises(OSError) as raised, room_for(20):
        WRITERS[name](path)
    assert raised.value.errno == errno.EFBIG
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_report_that_cannot_be_written_keeps_the_old_one(tmp_path, capsys):
    path = tmp_path / "report.html"
    command = ["report", str(FIXTURES / "bench-version-1.json"), "-o", str(path)]
    assert main(command) == 0
    path.write_text("old")
    with room_for(1000):
        status = main(command)
    assert status == 2 and "too large" in capsys.readouterr().err
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_reader_of_the_old_file_sees_all_of_it(tmp_path):
    (path := tmp_path / "kept").write_text("old")
    with path.open() as reader:
        files.write_atomically(path, "newer")
        assert (reader.read(), path.read_text()) == ("old", "newer")
