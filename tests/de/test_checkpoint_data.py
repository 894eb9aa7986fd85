"""A checkpoint is never resumed on other data."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint

from optidyno import InvalidInput, de
from tests import released
from tests.released import samples

BOX = [(0, 10)] * 2
HOLDERS = {
    "list": list,
    "tuple": tuple,
    "Series": pd.Series,
    "int64": np.array,
    "uint8": lambda values: np.array(values, np.uint8),
    "float32": lambda values: np.array(values, np.float32),
    "float64": lambda values: np.array(values, float),
}


def distance(x, centre, calls=None):
    if calls is not None:
        calls.append(x)
    return np.sum((x - np.asarray(centre)) ** 2)


def run(path, *args, generations=3, **options):
    fixed = {"method": "rand1bin", "population": 8, "seed": 1, "backend": "numpy"}
    return de.minimize(
        distance, BOX, args=args, checkpoint=path, max_generations=generations, **fixed, **options
    )


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_other_data_is_refused_and_the_same_is_resumed(holder, tmp_path):
    run(path := tmp_path / "run", holder([1, 2]))
    with pytest.raises(InvalidInput, match="differs in its args"):
        run(path, holder([7, 8]))
    assert run(path, [1.0, 2.0], generations=5).value == run(None, [1, 2], generations=5).value


def test_an_objective_may_keep_a_log_in_its_args(tmp_path):
    run(path := tmp_path / "run", [1, 2], calls := [])
    run(path, [1, 2], calls, generations=4)
    run(path, [1, 2], fresh := [], generations=5)
    assert (len(calls), len(fresh)) == (32, 8)


def test_data_that_was_changed_in_place_is_refused(tmp_path):
    run(path := tmp_path / "run", centre := [1, 2])
    centre[0] = 5
    with pytest.raises(InvalidInput, match="differs in its args"):
        run(path, centre)


@pytest.mark.parametrize(
    "constraint",
    [
        lambda n: LinearConstraint([1, n], ub=9),
        lambda n: {"type": "ineq", "fun": lambda x, most: most - x[0], "args": (n,)},
    ],
)
def test_other_data_in_a_constraint_is_refused(constraint, tmp_path):
    run(path := tmp_path / "run", [1, 2], constraints=constraint(1))
    assert run(path, [1, 2], constraints=[constraint(1)], generations=4).generations == 4
    with pytest.raises(InvalidInput, match="differs in its constraints' data"):
        run(path, [1, 2], constraints=constraint(2))


@pytest.mark.parametrize("kind", samples.ARGS)
def test_version_1_is_refused_for_other_data_too(kind, tmp_path):
    saved = released.FIXTURES / "c328fd2" / "de-checkpoints" / f"rand1bin-{kind}.zip"
    other = samples.ARGS[kind][::-1]
    with pytest.raises(InvalidInput, match="differs in its args"):
        samples.resume_de(shutil.copy(saved, tmp_path), "rand1bin", other, 12)


def test_version_2_resumes(tmp_path):
    path = shutil.copy(Path(__file__).with_name("checkpoint-version-2.zip"), tmp_path)
    search = de.Optimizer(BOX, max_evals=200, checkpoint=path)
    assert (search.result().evaluations, len(search.pending)) == (8, 1)
    while len(points := search.ask()):
        search.tell(points, [distance(each, [1, 2]) for each in points])
    assert search.result().solution == pytest.approx([1, 2], abs=1e-6)
