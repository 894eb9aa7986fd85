"""No kernel is left to be built, or to be done without, while optidyno is timed."""

import math
from functools import cache, partial

import pytest

from optidyno.de.backends import stepper, tiers
from optidyno.de.fitting.backends.host import WARMUP
from optidyno.devices.cpu.warmup import Warmup
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.workload import warm_up
from optidyno.harness.compare.workloads import costly, fits, throughput
from optidyno.harness.compare.workloads.fitting import models, speed
from tests.harness.compare.helpers import entered

TIMINGS = [
    (throughput, partial(throughput._with_defaults, 100_000, "cpu"), "de.minimize", "optidyno"),
    (throughput, partial(throughput._with_defaults, 5000, "cpu"), "de.variant", throughput.CLASSIC),
    (costly, partial(costly._rates, costly.cluster, "cpu"), "de.costly", "optidyno"),
    (costly, partial(costly._rates, costly.cluster, "cpu"), "de.costly", costly.ONE_THREAD),
    (fits, partial(fits._fitting, 3, "cpu"), "de.fit", "optidyno"),
    (speed, partial(speed.stack, models.DECAY, 3, "cpu"), "de.fit", speed.LOCAL),
    (speed, partial(speed._single, None, "cpu"), "de.fit_one", "optidyno"),
]


@pytest.fixture(autouse=True)
def with_no_kernel_open(monkeypatch):
    for each in (stepper, tiers):
        monkeypatch.setattr(each, "_warmup_of", cache(each._warmup_of.__wrapped__))
    monkeypatch.setattr(WARMUP, "is_open", False)


@pytest.mark.parametrize("workload, measure, task, name", TIMINGS)
def test_every_kernel_is_open_before_the_timing(workload, measure, task, name, monkeypatch):
    closed, repeated = [], workload.repeated

    def is_due(self, ahead=0.0):  # as on a new install, where none has yet paid
        closed.extend([] if self.is_open else self._sources)
        return self.is_open or ahead == math.inf

    def once(work, device, seconds):
        closed.clear()
        return repeated(work, device, 0)

    monkeypatch.setattr(Warmup, "is_due", is_due)
    monkeypatch.setattr(workload, "repeated", once)
    assert measure(entered(task, name), 0.2)
    assert not closed


def test_the_local_searches_that_a_gpu_leaves_to_the_host_are_built():
    entered("de.minimize", "optidyno").build()
    kernels = {each.kernel for each in stepper.Stepper.__subclasses__()}
    assert len(kernels) == 2 and all(stepper._warmup_of(each, "d").is_open for each in kernels)


def test_the_first_call_is_made_before_anything_is_built():
    steps = []
    contender = Contender(print, "de.minimize", "", build=partial(steps.append, "build"))
    warm_up(contender, partial(steps.append, "call"))
    assert steps == ["call", "build", "call"]
