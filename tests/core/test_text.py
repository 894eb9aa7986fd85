import os
from pathlib import Path

import pytest

from optidyno.core import files


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["é", "×", "time (µs)\n1\n", "5 € – “net”", "1,2\n" * 5000 + "ß", '<?xml encoding="koi8-r"?>é'],
    ids=range(6),
)
def test_each_encoding_reads_back(tmp_path, text, encoding):
    (tmp_path / "a").write_bytes(text.encode(encoding))
    assert files.read_text(tmp_path / "a", 2**20) == text


@pytest.mark.parametrize(
    ("data", "text"),
    [(b"a\r\nb\rc\r\r\nd\n\r\re", "a\nb\nc\nd\n\n\ne"), (b"", ""), (b"1,\x81\xe9", "1,\x81é")],
)
def test_line_ends_an_empty_file_and_a_stray_byte(tmp_path, caplog, data, text):
    (tmp_path / "a").write_bytes(data)
    assert files.read_text(tmp_path / "a", 100) == text and not caplog.records


@pytest.mark.parametrize("platform", ["linux", "darwin"])
@pytest.mark.parametrize("variable", ["", "/somewhere", "relative"])
def test_the_cache_folder_is_the_same_on_every_system(monkeypatch, platform, variable):
    files.cache_folder()  # so that its library loads as on this system
    if os.name == "posix":  # Windows cannot pass for another
        monkeypatch.setattr("sys.platform", platform)
    monkeypatch.setenv("XDG_CACHE_HOME", variable)
    assert files.cache_folder() == Path(variable or Path.home() / ".cache") / "optidyno"
