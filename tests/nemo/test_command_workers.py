import json
import os
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from optidyno import InvalidInput, ObjectiveError, nemo
from optidyno.nemo.objectives.command import copies, sharing


@pytest.fixture(autouse=True)
def outside(tmp_path, monkeypatch):
    """Beside the folder that the commands run in, so deep that other tests' are not linked."""
    tmp_path = tmp_path / "a/b/c"
    for name in ("work", "outside", "tmp"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    yield tmp_path / "outside"
    assert not os.listdir(tmp_path / "tmp")


def sh(script, *arguments):
    return ["sh", "-c", script, "sh", *map(str, arguments)]


def tune(command, space=None, **options):
    usual = {"prefer": "n", "workers": 2, "noisy": False}
    return nemo.tune(command, space or {"x": range(1, 4)}, **usual | options)


def is_right(found, metric="n"):
    return all(each.metrics.get(metric) == each.config["x"] for each in found.trials)


def took_turns(found):
    return any("one at a time" in each for each in found.notes)


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_every_build_writes_a_out(outside):
    (outside / "show.h").write_text('#include <stdio.h>\n#define SHOW printf("n=%d", X)\n')
    Path("p.c").write_text('#include "../outside/show.h"\nint main() { SHOW; }\n')
    Path("a.out").write_text("stale")
    found = tune(nemo.Command("./a.out", build="cc -DX={x} p.c -o a.out"), log="log")
    assert is_right(found) and not found.notes and Path("a.out").read_text() == "stale"


def test_builds_overlap_and_runs_are_alone_and_nothing_is_built_twice(outside):
    log = outside / "events"
    build = sh(
        'echo B >> "$2"; sleep 0.$((2 + $1 % 2)); echo n=$1 > out; echo b >> "$2"', "{x}", log
    )
    run = sh('echo R >> "$2"; cat out; echo r >> "$2"', "{y}", log)
    space = {"x": range(8), "y": [0, 1]}
    found = tune(nemo.Command(run, build=build), space, noisy=True, repeats=2, workers=4)
    assert is_right(found) and not found.notes and found.measurements > 16
    assert log.read_text().replace("\n", "").replace("Rr", "") == "BBBBbbbb" * 2
    assert "B\nR" not in log.read_text() and "R\nR" not in log.read_text()


@pytest.mark.parametrize(
    "path", ["out_{x}", "{outside}/out_{x}", "{outside}/{x}.out", "../new", "$TMPDIR/out"]
)
def test_outputs_that_are_each_build_s_own(outside, path):
    path = path.replace("{outside}", str(outside))
    found = tune(nemo.Command(sh(f"cat {path}"), build=sh(f"echo n={{x}} > {path}")))
    assert is_right(found) and not found.notes


HIDDEN = "$(printenv $(echo place | tr a-z A-Z))"
SHARED = {
    "argument": ("echo n=$1 > {outside}/out", "cat {outside}/out"),
    "original folder": ("echo n=$1 > {outside}/../work/out", "cat {outside}/../work/out"),
    "neighbour": ("echo n=$1 > ../outside/out", "cat ../outside/out"),
    "link": ("echo n=$1 > link/out", "cat link/out"),
    "variable": ("echo n=$1 > $PLACE/out", "cat $PLACE/out"),
    "new folder": ("mkdir -p $PLACE/a/b; echo n=$1 > $PLACE/a/b/c", "cat $PLACE/a/b/c"),
    "intermediate": ("echo n=$1 > $PLACE/o; sleep 0.05; cat $PLACE/o > out", "cat out"),
    "moved link": ("echo n=$1 > $PLACE/$1; ln -sf $1 $PLACE/out", "cat $PLACE/out"),
    "half named": ("echo n=$1 > $PLACE/out$(($1 % 2))", "cat $PLACE/out$(($1 % 2))"),
    "unnamed": (f"echo n=$1 > {HIDDEN}/o", f"cat {HIDDEN}/o"),
}


@pytest.mark.parametrize("how", SHARED)
def test_builds_that_share_a_file_take_turns(outside, monkeypatch, how):
    build, run = (each.replace("{outside}", str(outside)) for each in SHARED[how])
    monkeypatch.setenv("PLACE", str(outside))
    if how == "link":
        Path("link").symlink_to(outside)
    Path("build.sh").write_text(build)
    Path("run.sh").write_text(run)
    found = tune(nemo.Command("sh run.sh {x}", build="sh build.sh {x}"))
    assert is_right(found) and took_turns(found)


def test_a_shared_file_that_the_build_removes(outside):
    steps = f"cp {{x}} {outside}/o && sleep 0.05 && cp {outside}/o out && rm -f {outside}/o"
    for x in range(1, 4):
        Path(str(x)).write_text(f"n={x}")
    found = tune(nemo.Command("cat out", build=steps))
    assert is_right(found) and took_turns(found)


@pytest.mark.parametrize("name", ["k{x}_{y}", "-{y}-{x}-1.out", "{x}/{y}"])
def test_outputs_named_for_values_that_are_alike(outside, name):
    path, space = f"{outside}/{name}", {"x": [1, 2], "y": [1, 2]}
    build = sh('mkdir -p "${2%/*}"; echo n=$1 > "$2"', "{x}", path)
    found = tune(nemo.Command(["cat", path], build=build), space)
    assert is_right(found) and not found.notes


@pytest.fixture
def large(monkeypatch):
    """The folder has a subfolder that is too large to copy."""
    monkeypatch.setattr(copies, "MOST_FILES", 5)
    monkeypatch.setattr(sharing, "MOST_FILES", 5)
    Path("large/deep").mkdir(parents=True)
    for each in range(9):
        Path(f"large/{each}").write_text(f"n={each}")


@pytest.mark.parametrize(
    ("build", "is_shared"),
    [
        ("echo n={x} > out", False),
        ("cp large/{x} out", False),
        ("echo n={x} > large/deep/o; sleep 0.05; cp large/deep/o out", True),
        ("cd large/deep; echo n={x} > o; sleep 0.05; cp o $OLDPWD/out; rm -f o", True),
    ],
)
def test_a_subfolder_that_is_too_large_is_linked_and_watched(large, build, is_shared):
    found = tune(nemo.Command("cat out", build=sh(build)))
    assert is_right(found) and took_turns(found) == is_shared


@pytest.mark.parametrize("path", ["{outside}/out{x}", "out"])
def test_a_folder_with_too_many_files_of_its_own(large, outside, path):
    is_shared, path = path == "out", path.replace("{outside}", str(outside))
    command = nemo.Command(["cat", path], build=["cp", "{x}", path], cwd="large")
    found = tune(command, log="large/log")
    assert is_right(found) and took_turns(found) == is_shared


def test_a_subfolder_that_is_too_large_to_watch(large, monkeypatch):
    monkeypatch.setattr(sharing, "_MOST_IN_A_LINKED_FOLDER", 6)
    found = tune(nemo.Command("cat out", build="cp large/{x} out"))
    assert is_right(found) and took_turns(found)


IN_PLACE = {
    "argument": ("echo n=$1 > out", "cat {work}/out"),
    "beside its script": ("echo n=$1 > out", "cat $(dirname $0)/out"),
    "by the build": ("echo n=$1 > out; cp $(dirname $0)/out final", "cat final"),
}


@pytest.mark.parametrize("is_stale", [False, True])
@pytest.mark.parametrize("how", IN_PLACE)
def test_a_product_that_is_looked_for_in_the_folder_itself(how, is_stale):
    work = os.getcwd()
    for name, text in zip(("build.sh", "run.sh"), IN_PLACE[how], strict=True):
        Path(name).write_text(text.replace("{work}", work))
    if is_stale:
        Path("out").write_text("n=99")
    found = tune(nemo.Command(f"sh {work}/run.sh", build=f"sh {work}/build.sh {{x}}"))
    assert is_right(found) and took_turns(found)


def test_scripts_named_by_absolute_paths_beside_a_stale_product():
    for name, text in {"build.sh": "echo n=$1 > out", "run.sh": "cat out", "out": "n=99"}.items():
        Path(name).write_text(text)
    work = os.getcwd()
    found = tune(nemo.Command(f"sh {work}/run.sh", build=f"sh {work}/build.sh {{x}}"))
    assert is_right(found) and not found.notes and Path("out").stat().st_atime > 0


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_makefile_is_read_only_if_make_is_run(outside):
    Path("Makefile").write_text(
        f"out:\n\techo n=$(X) > {outside}/o; sleep 0.05; cp {outside}/o out"
    )
    found = tune(nemo.Command("cat out", build="make -B X={x}"), {"x": [1, 2]})
    assert is_right(found) and took_turns(found)
    watcher = sharing.Sharing(Path.cwd())
    watcher.expect([["cc", "p.c"]], [], None)
    assert "p.c" in watcher.names and "sleep" not in watcher.names


def test_first_builds_that_fail_anywhere_leave_the_rest_at_once():
    command = nemo.Command("cat out", build=sh("[ {x} -gt 2 ] && echo n={x} > out"))
    found = tune(command)
    assert found.solution == {"x": 3} and not took_turns(found)


def test_a_build_that_only_prints_and_logs(outside):
    build = sh(f'echo building {{x}}; echo "$(date)" >> {outside}/events')
    assert not tune(nemo.Command("echo n={x}", build=build)).notes


def test_builds_that_import_a_module_share_only_its_cache(outside, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    (outside / "module.py").write_text("")
    (outside / "build.py").write_text("import module, sys; open('out', 'w').write(sys.argv[1])")
    build = [sys.executable, "-S", outside / "build.py", "n={x}"]
    assert not tune(nemo.Command("cat out", build=build)).notes


def test_a_build_with_no_product_and_a_command_with_no_build():
    assert not tune(nemo.Command("true", build=sh("sleep 0.01", "{x}")), prefer="time").notes
    assert "nothing to do" in tune(nemo.Command("echo n={x}")).notes[0]


def test_builds_are_killed_at_the_end(outside):
    slow = f"[ $1 -lt 5 ] || {{ echo $$ > {outside}/pid5; sleep 9; touch {outside}/ended; }}"
    slow += "; echo n=$1 > out"
    command = nemo.Command("cat out", build=sh(slow, "{x}"))
    found = tune(command, {"x": range(3, 6)}, max_seconds=1)
    assert (found.stop, found.evaluations) == ("max_seconds", 2)
    assert not (outside / "ended").exists()
    if psutil.pid_exists(pid := int((outside / "pid5").read_text())):
        assert psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_an_executor_is_refused():
    with ThreadPoolExecutor(2) as threads, pytest.raises(InvalidInput, match="must be a number"):
        tune(nemo.Command("echo n={x}"), workers=threads)


@pytest.mark.parametrize(
    ("word", "value", "arguments"),
    [
        ("{x}", ("-a", "b c", 3, ""), ["-a", "b c", "3"]),
        ("{x}", [], []),
        ("{x}", "-a -b", ["-a -b"]),
        ("{*x}", "-a 'b c' $(touch made) ;", ["-a", "b c", "$(touch", "made)", ";"]),
        ("{*x}", "", []),
        ("{*x}", ["a b", "c"], ["a b", "c"]),
        ("-{x}", (1, 2), ["-(1, 2)"]),
    ],
)
def test_a_value_may_be_several_arguments(word, value, arguments):
    command = nemo.Command(sh('printf "%s\\n" "$@" > seen', "first", word))
    tune(command, {"x": [value]}, prefer="time", workers=None)
    assert Path("seen").read_text().splitlines()[1:] == arguments and os.listdir() == ["seen"]


@pytest.mark.parametrize(
    ("run", "value", "message"),
    [
        ("echo -{*x}", "a", "must be a whole argument"),
        ("echo {*x}", "'a", "cannot split the value"),
        ("echo {x}", ("a\0",), "NUL"),
        ("sh -c {*x}", "touch made", "shell text"),
        ("sh -c {x}", ("touch made",), "shell text"),
    ],
)
def test_values_that_cannot_be_arguments(run, value, message):
    with pytest.raises(InvalidInput, match=message):
        tune(nemo.Command(run), {"x": [value]})


@pytest.mark.parametrize("workers", [None, 3])
@pytest.mark.parametrize("path", ["out", "out{x}", "{outside}/out", "{outside}/out{x}"])
def test_the_size_of_what_is_built(outside, workers, path):
    is_shared, path = path == "{outside}/out", path.replace("{outside}", str(outside))
    command = nemo.Command(build=sh(f"head -c {{x}} /dev/zero > {path}"), size=path)
    found = tune(command, prefer="size", workers=workers, noisy=None)
    assert is_right(found, "size") and found.measurements == 3
    assert took_turns(found) == bool(workers and is_shared)


@pytest.mark.parametrize("workers", [None, 3])
@pytest.mark.parametrize("step", ["build", "run"])
def test_a_stale_file_is_never_measured(workers, step):
    Path("out").write_text("stale")
    command = nemo.Command(**{step: sh("[ {x} != 2 ] || echo size=9 | tee out")}, size="out")
    found = tune(command, {"x": [1, 2, 3]}, prefer="size", workers=workers)
    assert [each.metrics.get("size") for each in found.trials] == [None, 7, None]
    assert "left from an earlier build" in found.trials[2].detail


def test_a_file_that_its_own_build_left_up_to_date_counts():
    build = sh("[ -e out{x} ] || head -c {x} /dev/zero > out{x}")
    command = nemo.Command("true", build=build, size="out{x}")
    found = tune(command, {"x": [1, 2]}, prefer=["size:+5", "time"], workers=None, noisy=True)
    assert is_right(found, "size") and not found.notes and found.measurements > 3


def test_what_size_needs():
    with pytest.raises(InvalidInput, match="give a command to run"):
        nemo.Command(build="true")
    with pytest.raises(InvalidInput, match="only metric is 'size'"):
        tune(nemo.Command(build="true {x}", size="out"))
    with pytest.raises(ObjectiveError, match="made no file out"):
        tune(nemo.Command(build="true {x}", size="out"), prefer="size")


def test_a_command_without_a_size_keeps_its_identity_in_logs():
    identity = {"build": [["cc", "{x}"]], "run": [["./a.out"]], "check": []}
    assert nemo.Command("./a.out", build="cc {x}").identity == json.dumps(identity)
