"""The manual's code runs, its commands and links exist, and its figures are the stored ones."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from optidyno import cli
from tools import figures, reference

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
ON_A_CPU = {
    "fit_growth_curve": r"squared error 45\.",
    "fit_image_stack": r"4,095 of 4,096 pixels(.|\n)*for 9[3-6]\.\d% of",
    "evolve_adder": r"[78] gates, exhaustive proof",
    "search_with_optuna": r"loss 0\.00.*'layers': 4, 'activation': 'gelu'",
    "ask_and_tell_experiments": r"value: 0\.1",
    "trade_time_for_power": r"gave up 19\.4% in time_ms",
}
ON_A_GPU = {"tune_matmul_kernel": "chosen: ", "check_gpu_meter": r"counter \d+\.\d W"}
ON_A_GPU |= {"tune_triton_kernel": r"64 configurations(.|\n)*32 configurations"}


def blocks(page, language):
    text = PAGES[page].read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def commands(page):
    """Those written out in full, rather than as a synopsis."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    chosen = (n for n in lines if n.startswith("optidyno ") and " [" not in n.partition("#")[0])
    return [shlex.split(each, comments=True)[1:] for each in chosen]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [each for each in PAGES if blocks(each, "python")])
def test_python(page):
    scope = {}
    for block in blocks(page, "python"):
        exec(block, scope)
        if "result" in scope:
            assert scope["result"].notes == ()
            assert scope["result"].value < 1e-6
    if "Ackley" in scope:
        assert min(scope["Ackley"]().track_time("numba")["samples"]) > 0


def test_every_command_parses():
    found = [command for page in PAGES for command in commands(page)]
    assert len(found) > 12 and all(cli._parser().parse_args(each).run for each in found)


def test_the_readme_s_commands_run():
    assert [cli.main(each) for each in commands("README.md")] == [0] * 6
    assert Path("out.blif").exists() and Path("report.html").exists()


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for file, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8")
    ):
        target = PAGES[page].parent / file if file else PAGES[page]
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", n).replace(" ", "-") for n in headings]


@pytest.mark.parametrize("page", figures.PAGES, ids=lambda page: page.name)
def test_the_figures_are_the_stored_ones(page):
    text = page.read_text(encoding="utf-8")
    assert "<!-- figures" in text and figures.filled(page) == text, "run `make figures`"


def test_the_reference_lists_what_is_public():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.text(), "run `make figures`"


def example(name, *args):
    command = [sys.executable, ROOT / f"examples/{name}.py", *args]
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize("name", ON_A_CPU)
def test_example(name):
    assert re.search(ON_A_CPU[name], example(name))


@pytest.mark.parametrize("name", ON_A_GPU)
def test_example_on_a_gpu(name, gpu):
    brief = ["--max-evals", "4"] if name == "tune_matmul_kernel" else []
    assert re.search(ON_A_GPU[name], example(name, *brief))


def test_the_triton_example_in_the_interpreter(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    assert example("tune_triton_kernel").count("chosen: ROWS=") == 2


def test_no_example_is_left_out():
    found = {each.stem for each in ROOT.glob("examples/*.py")}
    assert found == {*ON_A_CPU, *ON_A_GPU}
