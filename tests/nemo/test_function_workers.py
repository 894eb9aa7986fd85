import json
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import psutil
import pytest

from optidyno import InvalidInput, ObjectiveError, nemo

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["optidyno.nemo"])  # so that it is imported only once


def tune(objective, count=8, **options):
    return nemo.tune(objective, {"x": range(count)}, **{"prefer": "n", "noisy": False} | options)


def bad(found):
    return {each.config["x"]: each.status for each in found.trials if each.status != "ok"}


def troubled(**troubles):
    """A function that can be sent anywhere, with the value of x that has each trouble."""

    def objective(config):
        trouble = {x: name for name, x in troubles.items()}.get(config["x"])
        if os.environ.get("RUINED"):
            raise RuntimeError("the context is lost")
        if trouble == "ruins":
            os.environ["RUINED"] = "1"
            raise RuntimeError("the context is lost")
        if trouble == "exits":
            os._exit(1)
        if trouble == "is_killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if trouble == "is_deaf":
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])
        for _ in range(1200 if trouble in ("hangs", "is_deaf") else 1):
            time.sleep(0 if os.environ.get("RELEASED") else 0.05)
        return {"n": config["x"], "pid": os.getpid()}

    return objective


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        sys.modules["dask"].config.set({"distributed.scheduler.allowed-failures": 0}),
        distributed.Client(**options, host="127.0.0.1") as made,
    ):
        yield made


def test_each_trouble_costs_a_process_one_measurement(tmp_path):
    objective = troubled(exits=1, is_killed=2, ruins=3, is_deaf=4)
    found = tune(objective, workers=2, timeout=0.5, log=tmp_path / "log")
    assert bad(found) == {1: "failed", 2: "failed", 3: "failed", 4: "timeout"}
    pids = {int(each.metrics["pid"]) for each in found.trials if each.metrics}
    assert len(pids) > 1 and not any(map(psutil.pid_exists, pids))
    assert tune(lambda config: 1 / 0, log=tmp_path / "log").trials == found.trials


def test_an_executor_is_kept_as_full_as_it_is_wide():
    barrier, lock = threading.Barrier(3, timeout=20), threading.Lock()
    with ThreadPoolExecutor(3) as threads:
        found = tune(
            lambda config: (lock, barrier.wait())[1],
            99,
            workers=threads,
            max_evals=9,
            backend="random",
        )
    assert found.evaluations == 9 and not bad(found)


def test_a_thread_that_hangs_times_out():
    release, ended = threading.Event(), []

    def objective(config):
        return config["x"] or ended.append(release.wait(9))

    with ThreadPoolExecutor(2) as threads:
        found = tune(objective, workers=threads, timeout=0.2)
        release.set()
    assert bad(found) == {0: "timeout"} and found.evaluations == 8 and ended == [True]


@pytest.mark.parametrize("trouble", ["exits", "ruins"])
def test_a_process_pool_that_is_spoilt_is_replaced(trouble):
    with ProcessPoolExecutor(2, FORKS) as pool:
        found = tune(troubled(**{trouble: 3}), workers=pool)
    assert bad(found) == {3: "failed"} and found.evaluations == 8


def test_a_pool_that_cannot_be_replaced_stops_the_run_and_blames_no_other(tmp_path):
    stops = []
    while stops[-1:] in ([], ["broken"]):
        with ProcessPoolExecutor(2, FORKS, os.getpid) as pool:
            found = tune(troubled(exits=4), workers=pool, log=tmp_path / "log")
        stops.append(found.stop)
        assert set(bad(found)) <= {4} and len(stops) <= 3
    assert stops[0] == "broken" and bad(found) == {4: "failed"} and found.evaluations == 8


def test_a_suspect_that_dies_alone_is_blamed_though_it_is_the_first_on_resuming(tmp_path):
    def objective(config):
        if config["x"] == 4:
            while not (tmp_path / "begun").exists():  # so that 5 is the other suspect
                time.sleep(0.01)
            os._exit(1)
        if config["x"] == 5 and not (tmp_path / "begun").exists():
            (tmp_path / "begun").touch()
            time.sleep(30)
        return {"n": config["x"]}

    for _ in range(3):
        with ProcessPoolExecutor(2, FORKS, os.getpid) as pool:
            found = tune(objective, workers=pool, log=tmp_path / "log")
    assert bad(found) == {4: "failed"} and found.evaluations == 8


def test_dask_with_a_death_and_a_hang(client):
    found = tune(troubled(exits=2, hangs=5), workers=client, timeout=0.5)
    client.run(lambda: os.environ.update(RELEASED="1"))  # or closing it waits
    assert bad(found) == {2: "failed", 5: "timeout"} and found.evaluations == 8


def test_what_cannot_be_sent_or_is_not_a_measurement():
    lock = threading.Lock()
    with pytest.raises(InvalidInput, match="cannot be sent"):
        tune(lambda config: lock.locked(), workers=2)
    with pytest.raises(ObjectiveError, match="must give a dict"):
        nemo.tune(lambda config: config["f"](), {"f": [lambda: "a"]}, prefer="n", workers=2)


KILLER = """
import os, signal, sys, time
from concurrent.futures import ThreadPoolExecutor
from optidyno import nemo

def objective(config):
    if config["x"] == 2:
        time.sleep(0.05)
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.15)
    return 1

for _ in range(5):
    if not os.fork():
        options = {"noisy": False, "workers": ThreadPoolExecutor(3), "log": sys.argv[1]}
        found = nemo.tune(objective, {"x": range(4)}, prefer="n", **options)
        print(*(each.config["x"] for each in found.trials if each.status != "ok"), flush=True)
        os._exit(0)
    print("killed" if os.WIFSIGNALED(os.wait()[1]) else "ended", flush=True)
"""


def test_only_the_configuration_that_kills_the_tuner_is_blamed(tmp_path):
    printed = subprocess.check_output([sys.executable, "-c", KILLER, tmp_path / "log"], text=True)
    assert printed.split() == ["killed"] * 4 + ["2", "ended"]
    lines = map(json.loads, (tmp_path / "log").read_text().splitlines()[1:])
    assert all(line.keys() & {"begun", "interrupted", "chosen", "config"} for line in lines)
