import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("part", ["optimisers", "commands"])
def test_they_work_or_refuse(part, tmp_path):
    command = [sys.executable, Path(__file__).with_name("without_posix.py"), part]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert (done.returncode, done.stdout) == (0, "done\n"), done.stderr
