"""Version 1 of `de.fit`'s checkpoint and pickles. Running this module wrote them."""

import pickle
import shutil

import numpy as np
import pytest
from scipy import optimize

from optidyno import de
from tests.de.fitting.models import DECAY_BOUNDS, TIMES, decay
from tests.released import FIXTURES

Y = np.round(decay(TIMES, 3, 1.2, 0.5) + 0.05 * np.sin(np.arange(64.0).reshape(2, 32) ** 2), 4)
CASES = {"one": Y[1], "many": Y}


def fitted(name, **options):
    return de.fit(decay, np.round(TIMES, 4), CASES[name], DECAY_BOUNDS, **options)


def assert_right(fit):
    last = fit[1] if isinstance(fit, de.Fits) else fit
    solution, covariance = optimize.curve_fit(decay, np.round(TIMES, 4), Y[1])
    np.testing.assert_allclose(last.solution, solution, 1e-6)
    np.testing.assert_allclose(last.covariance, covariance, 1e-4)
    assert last.value == pytest.approx(np.sum(last.residuals**2))
    assert last.success and last.seed == 7 and "height" in repr(fit)


@pytest.mark.parametrize("name", CASES)
def test_a_pickle_opens_whole(name):
    assert_right(pickle.loads((FIXTURES / f"fit-{name}-version-1.pickle").read_bytes()))


@pytest.mark.parametrize("name", CASES)
def test_a_checkpoint_resumes(name, tmp_path):
    path, seen = shutil.copy(FIXTURES / f"fit-{name}-checkpoint-version-1.zip", tmp_path), []
    assert_right(fitted(name, checkpoint=path, callback=seen.append))
    assert [each.evaluations for each in seen[:1]] == ([13] if name == "one" else [])


if __name__ == "__main__":
    for name in CASES:
        stop = {"max_evals": 12} if name == "one" else {}
        fitted(name, seed=7, checkpoint=FIXTURES / f"fit-{name}-checkpoint-version-1.zip", **stop)
        (FIXTURES / f"fit-{name}-version-1.pickle").write_bytes(
            pickle.dumps(fitted(name, seed=7), 4)
        )
