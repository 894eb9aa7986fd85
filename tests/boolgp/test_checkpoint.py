import json
import shutil
import zipfile

import pytest

from optidyno import InvalidInput, boolgp
from optidyno.boolgp.evolution import checkpoint, search
from tests.boolgp.helpers import summary
from tests.released import FIXTURES

PROBLEM = boolgp.comparator(4)
OPTIONS = {"seed": 5, "population": 64, "patience": 6, "cases": 32, "shrink": 0.02}
RELEASED = FIXTURES / "boolgp-checkpoint-version-1.zip"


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

    monkeypatch.setattr(search, "CHECKPOINT_SECONDS", 0 if ending is SystemError else 1e9)
    try:
        assert stopped_at(10**5, tmp_path / "run", progress=end).stop == "interrupted"
    except SystemError:
        assert ending is SystemError
    assert 30 < checkpoint.load(tmp_path / "run", PROBLEM).generations < 60
    assert summary(stopped_at(10**5, tmp_path / "run")) == summary(unbroken)


def test_a_full_disk_does_not_end_the_run(tmp_path, monkeypatch, unbroken):
    def fail(*args):
        raise OSError("No space left on device")

    monkeypatch.setattr(checkpoint.files, "write_atomically", fail)
    result = stopped_at(10**5, tmp_path / "run")
    assert summary(result) == summary(unbroken) and "No space left" in result.notes[0]


def test_version_1_opens_whole_and_resumes(tmp_path):
    state = checkpoint.load(RELEASED, PROBLEM)
    checkpoint.save(tmp_path / "again", PROBLEM, state, state.seconds)
    with zipfile.ZipFile(RELEASED) as old, zipfile.ZipFile(tmp_path / "again") as new:
        assert old.read("parents.bin") == new.read("parents.bin") != b""
        assert json.loads(old.read("run.json")) == json.loads(new.read("run.json"))
    assert state.population.pinned.size and any(part.fixed for part in state.parts)
    result = boolgp.evolve(PROBLEM, checkpoint=shutil.copy(RELEASED, tmp_path), shrink=0)
    assert result.solved and result.seed == 5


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
        (lambda path: rewritten(path, lambda run: run.update(version=2)), {}, "later version"),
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
        (lambda path: shutil.copy(RELEASED, path), {"seed": 6}, "seed=5, not 6"),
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
