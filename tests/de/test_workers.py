"""Other processes give the serial result, even when one dies."""

import multiprocessing
import os
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from importlib.util import find_spec

import psutil
import pytest

import optidyno
from optidyno import de
from tests.contract.helpers import assert_same_run


def run(func, **options):
    return de.minimize(func, [(-2, 2)] * 3, seed=1, max_evals=200, **options)


def make_cost(fuse=None):
    """A closure. The first process to take the fuse away is killed."""

    def cost(x):
        if fuse and x[0] < 0:
            try:
                os.unlink(fuse)
            except FileNotFoundError:
                pass
            else:
                psutil.Process().kill()
        return abs(x - 0.3).sum()

    return cost


@pytest.fixture
def serial():
    return run(make_cost(), backend="numpy")


@pytest.fixture
def fuse(tmp_path):
    (path := tmp_path / "fuse").touch()
    yield str(path)
    assert not path.exists()


def test_a_number_of_processes_survives_a_death(serial, fuse):
    assert_same_run(run(make_cost(fuse), workers=2), serial)


def test_the_standard_process_pool_takes_a_lambda(serial):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert_same_run(run(lambda x: abs(x - 0.3).sum(), workers=pool), serial)
        assert pool.submit(abs, -1).result() == 1


def test_threads_need_no_copy(serial):
    lock, names = threading.Lock(), set()

    def cost(rows):
        with lock:
            names.add(threading.current_thread().name[:4])
        return abs(rows - 0.3).sum(axis=1)

    with ThreadPoolExecutor(3, "ours") as pool:
        assert_same_run(run(cost, workers=pool, vectorized=True), serial)
    assert names == {"ours"}
    with pytest.raises(optidyno.InvalidInput, match="cannot be sent to other processes"):
        run(cost, workers=2, vectorized=True)


def test_an_error_on_a_worker_is_raised():
    with ThreadPoolExecutor(2) as pool, pytest.raises(IndexError):
        run(lambda x: x[3], workers=pool)


@pytest.mark.skipif(not find_spec("distributed"), reason="Dask is not installed")
def test_a_dask_cluster_survives_a_death(serial, fuse, tmp_path):
    import distributed

    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path)}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        assert_same_run(run(make_cost(fuse), workers=client), serial)
