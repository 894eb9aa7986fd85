"""The backend that docs/extending.md adds, as one file and one line, is enrolled everywhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

from optidyno.harness.builds.environment import environment_with, search_path

ROOT = Path(__file__).parents[1]
WORK = """
import contextlib, json, pytest
from optidyno.cli import main
from benchmarks.nemo import CpuOverhead, Table

assert "latin" in Table.params[0] and "latin" in CpuOverhead.params[0]
assert main(["doctor"]) == 0
assert main(["bench", "nemo", "--quick", "-k", "latin", "--json", "bench.json"]) == 0
assert main(["report", "bench.json"]) == 0
raise SystemExit(pytest.main(["tests/nemo/test_contract.py", "-k", "latin", "-q"]))
"""


def test_one_file_and_one_line(tmp_path):
    for name in ("impls/optidyno", "benchmarks", "tests/nemo"):
        shutil.copytree(ROOT / name, tmp_path / name)  # with the dates, so Numba's cache holds
    for name in ("pyproject.toml", "tests/conftest.py"):
        shutil.copy(ROOT / name, tmp_path / name)
    page = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
    backends = tmp_path / "impls/optidyno/nemo/backends"
    (backends / "latin.py").write_text(re.search(r"^```python\n(.*?)^```", page, re.M | re.S)[1])
    line, listing = re.search(r'NemoBackend\("latin".*?\),', page)[0], backends / "__init__.py"
    listing.write_text(listing.read_text().replace("\n)\n", f"\n{line}\n)\n", 1))

    with environment_with(search_path(tmp_path / "impls")):
        printed = subprocess.check_output([sys.executable, "-c", WORK], cwd=tmp_path, text=True)
    assert re.search(r"latin +ok", printed) and re.search(r"\d\d passed", printed)
    assert ">latin<" in (tmp_path / "report.html").read_text(encoding="utf-8")
