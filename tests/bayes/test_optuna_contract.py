"""Optuna's own tests for any sampler."""

import pytest
from optuna.testing import pytest_samplers as cases

from optidyno import bayes


class _Ours:
    @pytest.fixture
    def sampler(self, distinct_backend):
        return lambda: bayes.GPSampler(backend=distinct_backend, n_startup_trials=0)


class TestBasic(_Ours, cases.BasicSamplerTestCase):
    pass


class TestRelative(_Ours, cases.RelativeSamplerTestCase):
    pass


class TestMultiObjective(_Ours, cases.MultiObjectiveSamplerTestCase):
    pass
