import pytest

import optidyno
from optidyno.cli import main


def test_version(capsys):
    with pytest.raises(SystemExit) as stop:
        main(["--version"])
    assert (stop.value.code, capsys.readouterr().out) == (0, f"optidyno {optidyno.__version__}\n")
