"""The code in the manual runs."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCKS = {
    page.name: blocks
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if (
        blocks := re.findall(
            r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
        )
    )
}


@pytest.mark.parametrize("page", BLOCKS)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scope = {}
    for block in BLOCKS[page]:
        exec(block, scope)
        if "result" in scope:
            assert scope["result"].notes == ()
            assert scope["result"].value < 1e-6


def test_growth_curve_example():
    script = ROOT / "examples" / "fit_growth_curve.py"
    assert "squared error 45." in subprocess.check_output([sys.executable, script], text=True)
