import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from optidyno import InvalidInput, boolgp
from optidyno.core import files
from optidyno.core.run import loop
from tests.boolgp.helpers import formula_problem, saved_state, summary
from tests.released import FIXTURES

PROBLEM = boolgp.comparator(4)
OPTIONS = {"seed": 5, "population": 64, "patience": 6, "cases": 32, "shrink": 0.02}
RELEASED = FIXTURES / "boolgp-checkpoint-version-1.zip"
VERSION_2 = Path(__file__).parent / "fixtures" / "checkpoint-version-2.zip"


def stopped_at(generations, path, **options):
    return boolgp.evolve(PROBLEM, checkpoint=path, max_generations=generations, **OPTIONS | options)


@pytest.fixture(scope="module")
def unbroken():
    result = boolgp.evolve(PROBLEM, **OPTIONS)
    assert result.solved and result.counterexamples and result.generations > 100
    return result


def test_stopping_anywhere_changes_nothing(tmp_path, unbroken):
    for generations in range(1, unbroken.generations, 7):
        assert stopped_at(generations, tmp_path / "run", shrink=0).generations == generations
    for _ in range(2):  # the second time, it is already solved
        resumed = boolgp.evolve(PROBLEM, checkpoint=tmp_path / "run", shrink=OPTIONS["shrink"])
        assert summary(resumed) == summary(unbroken) and resumed.seed == 5
    assert [each.name for each in tmp_path.iterdir()] == ["run"]


@pytest.mark.parametrize("ending", [KeyboardInterrupt, SystemError])
def test_resumes_after_ctrl_c_and_after_a_crash(tmp_path, monkeypatch, unbroken, ending):
    def end(progress):
        if progress.generations > 40:
            raise ending

    monkeypatch.setattr(loop, "_SAVE_SECONDS", 0 if ending is SystemError else 1e9)
    monkeypatch.setattr(loop, "_SAVE_SHARE", 1e9)
    try:
        assert stopped_at(10**5, tmp_path / "run", progress=end).stop == "interrupted"
    except SystemError:
        assert ending is SystemError
    assert 30 < stopped_at(1, tmp_path / "run", shrink=0).generations < 60
    assert summary(stopped_at(10**5, tmp_path / "run")) == summary(unbroken)


def test_resumes_after_a_stop_in_the_middle_of_a_proof(tmp_path):
    problem, options = (
        formula_problem("x3 x16 nor", 18),
        {"seed": 1, "population": 256, "shrink": 0},
    )
    saved = options | {"checkpoint": tmp_path / "run"}
    assert boolgp.evolve(problem, callback=lambda now: not now.errors, **saved).stop == "callback"
    assert saved_state(tmp_path / "run", problem).population.status.is_candidate
    assert summary(boolgp.evolve(problem, **saved)) == summary(boolgp.evolve(problem, **options))


def test_a_full_disk_does_not_end_the_run(tmp_path, monkeypatch, unbroken):
    def fail(*args):
        raise OSError("No space left on device")

    monkeypatch.setattr(files, "write_atomically", fail)
    with pytest.warns(RuntimeWarning, match="No space left"):
        result = stopped_at(10**5, tmp_path / "run")
    assert summary(result) == summary(unbroken) and "No space left" in result.notes[0]


@pytest.mark.parametrize("fixture", [RELEASED, VERSION_2], ids=["version 1", "version 2"])
def test_each_version_opens_whole_and_resumes(tmp_path, fixture, unbroken):
    state, path = saved_state(fixture, PROBLEM), shutil.copy(fixture, tmp_path)
    assert state.population.pinned.size and any(part.fixed for part in state.parts)
    opened = stopped_at(1, path, shrink=0)  # which only saves it again
    with zipfile.ZipFile(fixture) as old, zipfile.ZipFile(path) as new:
        assert old.read("parents.bin") == new.read("parents.bin") != b""
        before, after = (json.loads(each.read("run.json")) for each in (old, new))
    assert opened.history.seconds[-1] == before.pop("seconds", opened.history.seconds[-1]) > 0
    assert after == before | {"version": 2, "args": [], "evaluations": 64 * before["generations"]}
    result = boolgp.evolve(PROBLEM, checkpoint=path, shrink=OPTIONS["shrink"])
    assert summary(result) == summary(unbroken) and result.seed == 5
    assert np.array_equal(
        result.history.evaluations[: len(opened.history.value)], opened.history.evaluations
    )


def test_version_1_may_hold_a_best_program_that_its_part_lacks(tmp_path):
    def as_saved_in_mid_run(run):
        part = next(each for each in run["parts"] if each["state"] == "open")
        part.update(program="0000fc", share_wrong=1.0)

    rewritten(tmp_path / "run", as_saved_in_mid_run)
    stopped_at(1, tmp_path / "run", shrink=0)
    state = saved_state(tmp_path / "run", PROBLEM)
    assert next(p for p in state.parts if p.state == "open").program == state.population.status.best


def test_version_1_still_knows_a_formula():
    assert boolgp.multiplexer(37)._spec.fingerprint().startswith("d023fa10562541f1")


def test_version_1_still_knows_a_wide_pla(tmp_path):
    (tmp_path / "a.pla").write_text("1" * 10 + "-" * 10 + " 1\n" + "0-" * 10 + " 1\n")
    assert boolgp.read(tmp_path / "a.pla")._spec.fingerprint().startswith("e286fd91dc7a19a8")


def rewritten(path, change):
    with zipfile.ZipFile(RELEASED) as old, zipfile.ZipFile(path, "w") as new:
        run = json.loads(old.read("run.json"))
        change(run)
        new.writestr("run.json", json.dumps(run))
        new.writestr("parents.bin", old.read("parents.bin"))


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda path: path.write_text("my notes"), {}, "not a checkpoint"),
        (lambda path: path.write_bytes(RELEASED.read_bytes()[:-30]), {}, "damaged"),
        (lambda path: rewritten(path, lambda run: run.update(version=3)), {}, "later version"),
        (
            lambda path: rewritten(path, lambda run: run["population"]["lengths"].pop()),
            {},
            "damaged",
        ),
        (
            lambda path: rewritten(path, lambda run: run["settings"].update(max_nodes=3)),
            {},
            "damaged",
        ),
        (
            lambda path: rewritten(path, lambda run: run["settings"].update(max_depth=1)),
            {},
            "damaged",
        ),
        (
            lambda path: rewritten(path, lambda run: run["population"]["pinned"].pop()),
            {},
            "damaged",
        ),
        (lambda path: shutil.copy(RELEASED, path), {"problem": boolgp.adder(4)}, "another problem"),
        (lambda path: shutil.copy(RELEASED, path), {"seed": 6}, "differs in its seed"),
        (lambda path: shutil.copy(RELEASED, path), {"population": 8}, "population=64, not 8"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_and_kept(tmp_path, make, options, message):
    make(tmp_path / "run")
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(InvalidInput, match=message):
        boolgp.evolve(**{"problem": PROBLEM} | options, checkpoint=tmp_path / "run")
    assert (tmp_path / "run").read_bytes() == before


@pytest.mark.parametrize(
    "change",
    [
        lambda run: run["parts"].pop(),
        lambda run: run["parts"].clear(),
        lambda run: run["parts"][0].update(output=3),
        lambda run: run["parts"][0].update(attempt=0.5),
        lambda run: run["parts"][2].update(fixed=[["i", 0]]),
        lambda run: run["parts"][2].update(fixed=[[6, 0]]),
        lambda run: run["parts"][2].update(fixed=[[]]),
        lambda run: run["population"].update(review=[0, "x"]),
        lambda run: run["population"]["standing"].update(nodes=[]),
        lambda run: run["population"]["standing"].update(improved_at=10**6),
    ],
)
def test_a_well_formed_archive_with_nonsense_in_it_is_refused(tmp_path, change):
    rewritten(tmp_path / "run", change)
    with pytest.raises(InvalidInput, match="damaged"):
        boolgp.evolve(PROBLEM, checkpoint=tmp_path / "run")
