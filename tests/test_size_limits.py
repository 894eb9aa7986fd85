"""Input past a stated limit is refused before it is read or searched."""

import gzip
import os
import tracemalloc

import numpy as np
import optuna
import pytest

from optidyno import InvalidInput, bayes, nemo
from optidyno.core import files


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_is_read_no_further_than_the_limit(tmp_path, pack):
    (path := tmp_path / "table").write_bytes(pack(b"1"))
    assert files.read_text(path, 2**20, may_be_gzipped=True) == "1"
    path.write_bytes(pack(b"1" * 2**24))
    tracemalloc.start()
    try:
        with pytest.raises(InvalidInput, match="limit of 1 MiB"):
            files.read_text(path, 2**20, may_be_gzipped=True)
        assert tracemalloc.get_traced_memory()[1] < 2**23
    finally:
        tracemalloc.stop()


def test_a_tuning_log_past_the_limit_is_kept(tmp_path):
    (path := tmp_path / "log").touch()
    os.truncate(path, 2**28 + 1)
    with pytest.raises(InvalidInput, match="limit of 256 MiB"):
        nemo.tune(len, {"x": [1, 2]}, prefer="time", log=path)
    assert path.stat().st_size == 2**28 + 1


def test_a_parameter_with_values_past_the_limit():
    with pytest.raises(InvalidInput, match="the limit is 1,048,576"):
        nemo.tune(len, {"x": np.arange(2**20 + 1)}, prefer="time", max_evals=1)


def test_a_study_with_parameters_past_the_limit():
    study = optuna.create_study(sampler=bayes.GPSampler(seed=1, n_startup_trials=2))
    names = [f"x{axis}" for axis in range(1001)]
    with pytest.raises(InvalidInput, match="the limit is 1,000"):
        study.optimize(lambda trial: sum(trial.suggest_float(n, 0, 1) for n in names), n_trials=3)
