"""The manual's examples run, its commands and links exist, and its figures are the stored ones."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from optidyno import cli
from optidyno.harness.compare import contender
from tests import manual
from tests.manual import PAGES, ROOT
from tools import reference
from tools.figures import pages, stored

BLOCKS = {name: manual.blocks(page.read_text("utf-8")) for name, page in PAGES.items()}
EXAMPLES = dict.fromkeys(
    (name, each.needs) for name in BLOCKS for each in BLOCKS[name] if each.kind in ("python", "sh")
)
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


def of_kind(*kinds):
    return [each for page in BLOCKS.values() for each in page if each.kind in kinds]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def as_a_user(tmp_path_factory, monkeypatch):
    """In a folder like a clone, with this environment's commands, and an identity for git."""
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    settings = tmp_path_factory.mktemp("git") / "config"
    settings.write_text("[user]\nname = A User\nemail = user@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(contender, "_BUILT_IN", contender.built_in())


def require(request, need):
    if need == "gpu":
        request.getfixturevalue("gpu")
    elif need == "posix":
        if os.name != "posix":
            pytest.skip("this example needs Linux or macOS")
    elif not (shutil.which(need) or importlib.util.find_spec(need)):
        pytest.skip(f"this example needs {need}")


def make_a_project_with_a_history():
    """What report.md takes the reader to have: gate.md's project, tagged, and two bench files."""
    manual.run([each for each in BLOCKS["gate.md"] if each.kind == "file"])
    Path("benchmarks/__init__.py").touch()
    shutil.rmtree("examples")
    for command in (
        "init -b main",
        "add .",
        "commit -m A",
        "tag v1.0",
        "commit --allow-empty -m B",
    ):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    for name in ("laptop.json", "server.json"):
        shutil.copy(min(stored.RESULTS.glob("comparisons/*"), key=os.path.getsize), name)


def check_what_was_made(scope):
    if "result" in scope:
        assert scope["result"].notes == ()
        assert scope["result"].value < 1e-6


@pytest.mark.parametrize(("page", "needs"), EXAMPLES, ids=[" ".join(n).strip() for n in EXAMPLES])
def test_a_page_s_examples(page, needs, request, as_a_user):
    for need in needs.replace(",", " ").split():
        require(request, need)
    if page == "report.md":
        for need in ("posix", "git", "asv"):
            require(request, need)
        make_a_project_with_a_history()
    scope = manual.run(BLOCKS[page], needs, check_what_was_made)
    if "Ackley" in scope:
        assert min(scope["Ackley"]().track_time("numba")["samples"]) > 0
    if "direct_search" in scope:
        assert contender.built_in()[-1].name == "scipy direct"
        assert scope["direct_search"](lambda x: x @ x, [(-1, 2)] * 2, 200).fun < 1e-3


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes(page):
    assert [each.text for each in BLOCKS[page] if not each.kind] == []


def test_every_command_parses():
    """Those too that need what this machine lacks, and those in workflows."""
    lines = (n for each in of_kind("sh", "workflow") for n in manual.commands(each.text))
    found = [n[1] for each in lines if (n := re.match(r"(?:\s*(?:- )?run: )?optidyno (.*)", each))]
    split = (shlex.split(each.partition(" || ")[0], comments=True) for each in found)
    assert len(found) > 12 and all(cli._parser().parse_args(each).run for each in split)


def test_every_flag_in_a_synopsis_exists(capsys):
    synopses = [each.text for each in of_kind("synopsis") if "usage: optidyno" in each.text]
    for each in synopses:
        with pytest.raises(SystemExit):
            cli.main([each.split()[2], "--help"])
        flags = r"(?<![\w-])--?[a-zA-Z][\w-]*"
        assert set(re.findall(flags, each)) <= set(re.findall(flags, capsys.readouterr().out))
    assert synopses


def test_every_set_up_command_names_what_exists():
    text = "\n".join(n for each in of_kind("sh") for n in manual.commands(each.text))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = {n for each in re.findall(r"install .*\[(.*)\]", text) for n in each.split(",")}
    assert extras <= project["optional-dependencies"].keys()
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.M)
    assert {"test"} <= set(re.findall(r"^make ([\w-]+)", text, re.M)) <= set(targets)


@pytest.mark.parametrize(
    "text",
    [
        "```py\nprint(1)\n```\n",
        "```bash\noptidyno doctor\n```\n",
        "```text\noptidyno gate main\n```\n",
        "```sh\ntrue\n```\n\n## Later\n\n```text\noptidyno gate main\n```\n",
        "```\nimport optidyno\n```\n",
        "<!-- skip: yes -->\n```python\nprint(1)\n```\n",
        "- Item\n\n  ```python\n  print(1)\n  ```\n",
    ],
)
def test_code_that_would_not_run_has_no_kind(text):
    assert manual.blocks(text)[-1].kind is None


@pytest.mark.parametrize(
    "text",
    [
        "```python\nprint(1 + 1)\n```\n\n```text\n3\n```\n",
        "```sh\noptidyno shrink missing.aig -o small.aig\n```\n",
        "```sh\noptidyno tune --replay matmul --prefer time_ms --max-evals 2 # exits with 1\n```\n",
    ],
)
def test_a_wrong_example_fails(text):
    with pytest.raises(AssertionError, match=r"but got|exit status"):
        manual.run(manual.blocks(text))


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


def test_the_figures_are_the_stored_ones_and_each_stands_once():
    texts = {page: page.read_text("utf-8") for page in PAGES.values()}
    stale = [n.name for n, text in texts.items() if pages.filled(text, stored.load()) != text]
    assert stale == [], "run `make figures`"
    placed = [each[2] for text in texts.values() for each in pages.PLACE.finditer(text)]
    assert sorted(placed) == sorted(pages.TABLES)


def test_the_reference_lists_what_is_public():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.text(), "run `make figures`"


def example(name, *args):
    command = [sys.executable, ROOT / f"examples/{name}.py", *args]
    return subprocess.check_output(command, text=True)


@pytest.mark.parametrize("name", ON_A_CPU)
def test_example(name, capsys):
    manual.run_script(ROOT / f"examples/{name}.py")
    assert re.search(ON_A_CPU[name], capsys.readouterr().out)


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
