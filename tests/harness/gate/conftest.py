import json
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from optidyno.cli import main


@pytest.fixture
def gate(tmp_path, monkeypatch, capsys):
    """Enters an empty checkout, and gives a way to run the gate there."""
    for name in ("checkout", "scratch"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "checkout")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))

    def run(*args):
        status = main(["gate", *args, "--json", str(tmp_path / "report.json")])
        report = json.loads((tmp_path / "report.json").read_text())
        assert report["exit_status"] == status
        assert not list(Path(tmp_path, "scratch").iterdir())
        rows = {row["name"].removeprefix("suite."): row for row in report["rows"]}
        verdicts = {name: row["verdict"] for name, row in rows.items()}
        printed = capsys.readouterr()
        assert all(name in printed.out for name in rows)
        return SimpleNamespace(
            status=status, rows=rows, verdicts=verdicts, out=printed.out, err=printed.err
        )

    return run
