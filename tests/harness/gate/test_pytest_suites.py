"""pytest suites run unmodified, in another environment, on each side's own code."""

import importlib.util
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.harness.scratch import BACKEND, BUILT_BY, commit, git, write

TOY = "import time\nSLOW = {}\ndef pause(): time.sleep(0.004 if SLOW else 0.0002); return 7"


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    """It has pytest, and the checkout installed as editable. It has no pip and no optidyno."""
    venv.create(folder := tmp_path / "environment", symlinks=True)
    (site,) = folder.glob("lib/*/site-packages")
    for name in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py"):
        origin = Path(importlib.util.find_spec(name).origin)
        origin = origin.parent if origin.stem == "__init__" else origin
        (site / origin.name).symlink_to(origin)
    (site / "toy.pth").write_text(str(Path.cwd()))
    monkeypatch.setenv("VIRTUAL_ENV", str(folder))
    return folder


def start(files):
    git("init", "-qb", "main")
    for name, text in ({"toy/__init__.py": TOY.format(False)} | files).items():
        write(name, text)
    commit()
    write("toy/__init__.py", TOY.format(True))


def short(result):
    return {name.partition("::")[2] or name: each for name, each in result.verdicts.items()}


CONFIGURATION = """
[tool.pytest.ini_options]
addopts = '''--benchmark-skip --benchmark-columns min,max --codspeed-mode=walltime
             -m "not benchmark" --ignore=tests/benchmarks --strict-markers -x'''
required_plugins = ["pytest-benchmark"]
pythonpath = ["."]
filterwarnings = ["error"]
"""
CONFTEST = """
import pytest
def pytest_benchmark_update_json(config, benchmarks, output_json): pass
@pytest.fixture
def stock(): return [1]
@pytest.fixture
def bench(benchmark): return benchmark
"""
FORMS = """
import asyncio, pathlib, pytest, toy
from pytest_codspeed import BenchmarkFixture
from ..helpers import SEVEN

def test_ordinary(): assert False

@pytest.mark.parametrize("path", [1], ids=[__file__])
def test_called(bench: BenchmarkFixture, path):
    assert bench(lambda a, function: toy.pause() + a + function, 1, function=2) == SEVEN + 3
    assert pathlib.Path("tests/helpers.py").exists() and bench.stats.stats.mean < 1

class TestGroup:
    def test_decorator(self, codspeed_benchmark):
        @codspeed_benchmark
        def result(): return toy.pause()
        assert result == SEVEN

def test_pedantic(benchmark):
    def target(stock): return stock.pop() and toy.pause()
    options = {"setup": lambda: (([1],), {}), "teardown": lambda stock: 1 / (not stock)}
    assert benchmark.pedantic(target, **options, rounds=3) == SEVEN

def test_first_call(benchmark):
    calls = []
    benchmark.pedantic(lambda: calls.append(calls or toy.pause()), rounds=1)
    assert len(calls) == 1

def test_coroutine(request):
    async def work(): return toy.pause()
    assert asyncio.run(request.getfixturevalue("benchmark")(work)) == SEVEN

@pytest.mark.benchmark
def test_marked(stock): assert stock.pop() and toy.pause()

@pytest.mark.optidyno(threshold=1000)
def test_lenient(benchmark):
    toy.pause()
    benchmark(toy.pause)

@pytest.mark.optidyno("accuracy", higher_is_better=True)
@pytest.mark.optidyno("energy", unit="joules", threshold=0.5)
@pytest.mark.parametrize("seed", range(4))
def test_figures(record_property, seed):
    record_property("accuracy", (seed + 1) / (1 + toy.SLOW))
    record_property("energy", 10 + toy.SLOW)
"""


def test_every_form_of_benchmark_sees_a_regression(gate):
    start(
        {
            "pyproject.toml": BUILT_BY.format([]) + CONFIGURATION,
            "tool/backend.py": BACKEND,
            "tests/__init__.py": "",
            "tests/conftest.py": CONFTEST,
            "tests/helpers.py": "SEVEN = 7",
            "tests/benchmarks/__init__.py": "",
            "tests/benchmarks/test_forms.py": FORMS,
        }
    )
    result = gate("main", "--pytest", "tests/benchmarks", "--threshold", "40%")
    assert short(result) == {
        "test_called[tests/benchmarks/test_forms.py]": "regression",
        "TestGroup::test_decorator": "regression",
        "test_pedantic": "regression",
        "test_first_call": "regression",
        "test_coroutine": "regression",
        "test_marked": "regression",
        "test_lenient": "pass",
        "test_figures::accuracy": "regression",
        "test_figures::energy": "pass",
    }


MISHAPS = """
import pytest, toy
def test_wrong_answer(benchmark): assert not benchmark(lambda: toy.SLOW)
def test_newly_skipped(benchmark):
    toy.SLOW and pytest.skip("not now")
    benchmark(int)
@pytest.mark.skip(reason="never")
def test_skipped(benchmark): pass
def test_unused(benchmark): pass
def test_no_such_fixture(benchmark, absent): pass
@pytest.mark.optidyno(treshold=1)
def test_misspelt(benchmark): pass
@pytest.mark.optidyno("error")
def test_unreported(): pass
"""
BENCHMARK = "def test_it(benchmark): benchmark(int)"


def test_each_mishap_gets_its_own_row_in_a_suite_found_by_itself(gate):
    start(
        {
            "tests/test_mishaps.py": MISHAPS,
            "tests/test_unrelated.py": "import absent",
            "bench/unloaded.py": f"import toy; assert not toy.SLOW, 'the cause'\n{BENCHMARK}",
            "bench/no.py": f"import pytest,toy; toy.SLOW and pytest.importorskip('a')\n{BENCHMARK}",
            "bench/optional.py": f"import pytest; pytest.importorskip('absent')\n{BENCHMARK}",
            "bench/fatal.py": f"import os; os.abort()\n{BENCHMARK}",
        }
    )
    expected = {
        "tests/test_mishaps.py::test_wrong_answer": ("broken", "AssertionError"),
        "tests/test_mishaps.py::test_newly_skipped": ("broken", "skipped (not now)"),
        "tests/test_mishaps.py::test_skipped": ("skipped", "(never)"),
        "tests/test_mishaps.py::test_unused": ("skipped", "benchmark fixture"),
        "tests/test_mishaps.py::test_no_such_fixture": ("broken", "'absent' not found"),
        "tests/test_mishaps.py::test_misspelt": ("broken", "treshold"),
        "tests/test_mishaps.py::test_unreported::error": ("broken", "record_property"),
        "bench/unloaded.py::test_it": ("broken", "the cause"),
        "bench/no.py::test_it": ("broken", "could not import 'a'"),
        "bench/optional.py": ("skipped", "could not import 'absent'"),
        "bench/fatal.py": ("broken", "Aborted"),
    }
    result = gate("main")
    assert result.verdicts == {name: verdict for name, (verdict, _) in expected.items()}
    for name, (_, note) in expected.items():
        assert note in result.rows[name]["note"], name


FIGURE = """
import pytest, subprocess, sys, toy
@pytest.mark.optidyno("cost")
def test_{}(record_property):
    in_child = subprocess.check_output([sys.executable, "-c", "import toy; print(+toy.SLOW)"])
    assert int(in_child) == toy.SLOW
    record_property("cost", {} + toy.SLOW)
"""


def test_tests_inside_a_package_that_is_installed_as_editable(gate, environment, monkeypatch):
    start({"toy/tests/__init__.py": "", "toy/tests/test_it.py": FIGURE.format("old", 1)})
    own = "\nimport importlib.util as u; assert not u.find_spec('optidyno')"
    write("toy/tests/test_it.py", FIGURE.format("renamed", 2) + own)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    before = set(environment.rglob("*"))
    result = gate("main", "--pytest", "toy/tests")
    assert short(result) == {"test_renamed::cost": "regression", "test_old::cost": "removed"}
    assert result.rows["toy/tests/test_it.py::test_renamed::cost"]["base"] == 2
    assert all("__pycache__" in each.parts for each in set(environment.rglob("*")) - before)


def test_all_of_the_checkout_s_code_is_each_side_s_own(gate, environment):
    """Whatever its name, and whether it is installed as editable, as a copy or not at all."""
    names = ["toy/benchmarks/code.py", "lib/linked.py", "packages/a/src/copied/__init__.py"]
    names += ["app/plain.py"]
    suite = """
        import importlib, pytest
        @pytest.mark.optidyno("cost")
        @pytest.mark.parametrize("name", ["toy.benchmarks.code", "linked", "copied", "plain"])
        def test_it(record_property, name):
            record_property("cost", importlib.import_module(name).COST)
    """
    others = {"packages/a/pyproject.toml": "", "app/test_it.py": suite}
    start(dict.fromkeys(names, "COST = 1") | others)
    for name in names:
        write(name, "COST = 2")
    (site,) = environment.glob("lib/*/site-packages")
    write(site / "copied.py", "COST = 1")
    write(site / "linked.pth", str(Path("lib").resolve()))
    result = gate("main", "--pytest", "app", "--python", str(environment))
    assert [(row["base"], row["head"]) for row in result.rows.values()] == [(1, 2)] * 4


def test_a_backend_that_nothing_declares_is_named_too(gate, monkeypatch):
    start({"setup.py": "", "test_it.py": BENCHMARK})
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    assert "could not fetch it: setuptools" in gate("main").err.splitlines()[-1]


def test_an_asv_suite_needs_nothing_of_ours_in_that_environment(gate, environment, monkeypatch):
    suite = f"""
        import sys, toy
        assert sys.prefix == {str(environment)!r}
        def mem_list(): return [0] * (1000 + 9000 * toy.SLOW)
    """
    start(
        {
            "asv.conf.json": '{"version": 1, "repo": "."}',
            "pyproject.toml": BUILT_BY.format([]),
            "tool/backend.py": BACKEND,
            "benchmarks/__init__.py": "",
            "benchmarks/suite.py": suite,
        }
    )
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    python = str(environment / "bin/python")
    result = gate("main", "--python", python)
    assert result.verdicts == {"mem_list": "regression"}, result.err

    write("pyproject.toml", BUILT_BY.format(["absent-backend>=2"]))
    result = gate("main", "--python", python)
    assert result.status == 2
    assert result.err.splitlines()[-1].startswith("optidyno: the working tree did not build")
    assert result.err.splitlines()[-1].endswith("could not fetch it: 'absent-backend>=2'")


@pytest.mark.parametrize(
    ("arguments", "files", "remedy"),
    [
        ([], {}, "no asv.conf.json here, and no test"),
        (["--pytest", "absent"], {}, "there is no absent"),
        (["--pytest", "toy"], {}, "no test in toy"),
        (["--pytest", "toy", "--asv-env"], {}, "for an asv suite"),
        (["--pytest", "toy", "--python", "absent"], {}, "no Python at absent"),
        (["--pytest", "toy", "--python", "true"], {}, "not Python 3.10"),
        ([], {"test_a.py": BENCHMARK, "conftest.py": "import absent"}, "No module named 'absent'"),
        ([], {"test_a.py": BENCHMARK, "pytest.ini": "[pytest]\naddopts = --what"}, "--what"),
    ],
)
def test_bad_input_is_named(gate, arguments, files, remedy):
    start(files)
    result = gate("main", *arguments)
    notes = "".join(row["note"] for row in result.rows.values())
    assert (result.status, remedy in result.err + notes) == (2, True)


def test_the_gate_loads_none_of_the_optimisers_libraries(gate):
    start({"test_it.py": FIGURE.format("it", 1)})
    code = (
        "import sys; from optidyno.cli import main; status = main(['gate', 'main', 'main']); "
        "print(status, {'numba', 'optuna', 'llvmlite'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).endswith("0 set()\n")
