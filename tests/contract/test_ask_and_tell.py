"""The three `Optimizer`s keep the same conventions."""

from dataclasses import replace

import numpy as np
import pytest

import optidyno
from optidyno import InvalidInput
from tests.contract.systems import SYSTEMS, answer, bowl, measure


class Lab:
    """One system's `Optimizer`, on the problem that its function gets."""

    def __init__(self, name):
        self.system = SYSTEMS[name]
        if name == "de":
            self.system = replace(self.system, placement={"backend": "numpy"})
        self.budget = self.system.size * self.system.steps
        self.value = measure if name == "nemo" else bowl

    def open(self, **controls):
        system = self.system
        options = {k: v for k, v in system.options.items() if k != "vectorized"}
        given = options | {"max_evals": self.budget, "seed": 1} | controls
        return getattr(optidyno, system.name).Optimizer(system.problem[1], **given)

    def tell(self, search, points):
        search.tell(points, [self.value(each) for each in points])

    def finish(self, search):
        while not search.done:
            self.tell(search, search.ask())
        assert not len(search.ask()) and not len(search.pending)
        return search.result()


@pytest.fixture(params=["de", "bayes", "nemo"])
def lab(request):
    return Lab(request.param)


def plain(points):
    return [tuple(n.values() if isinstance(n, dict) else n) for n in points]


def test_it_drives_the_function_s_search(lab):
    result, whole = lab.finish(lab.open()), lab.system.run(callback=lambda now: None)
    assert answer(result) == answer(whole)
    assert np.array_equal(result.history.value, whole.history.value)


def test_it_stops_at_the_target(lab):
    target = lab.system.run().value
    assert answer(lab.finish(lab.open(target=target))) == answer(lab.system.run(target=target))


def test_results_come_in_any_order_and_the_budget_holds(lab):
    search, random, waiting, best = lab.open(), np.random.default_rng(0), [], np.inf
    handed_out = 0
    while not search.done:
        waiting += list(batch := search.ask(3))
        handed_out += len(batch)
        assert len(batch) <= 3 and sorted(plain(search.pending)) == sorted(plain(waiting))
        lab.tell(search, [point := waiting.pop(random.integers(len(waiting)))])
        best = min(best, bowl(np.array(plain([point])[0])))
        assert search.result().value == best
    assert handed_out == search.result().evaluations == lab.budget


def test_a_restart_before_every_call_changes_nothing(lab, tmp_path):
    def restarted():
        return lab.open(checkpoint=tmp_path / "run", seed=None)

    lab.tell(search := lab.open(checkpoint=tmp_path / "run"), search.ask())
    while len(points := restarted().ask()):
        lab.tell(restarted(), points)
    assert answer(restarted().result()) == answer(lab.system.run())


def test_after_a_restart_unanswered_points_are_offered_again(lab, tmp_path):
    search = lab.open(checkpoint=tmp_path / "run", seed=None)
    points = search.ask(4)
    lab.tell(search, points[1:3])
    search = lab.open(checkpoint=tmp_path / "run", seed=None)
    assert search.result().evaluations == 2 and search.result().stop == "running"
    assert plain(search.pending) == plain(search.ask(2)) == plain(points[::3])


def test_the_function_and_the_optimizer_resume_each_other(lab, tmp_path):
    def stop_iteration(now):
        raise StopIteration

    lab.system.run(checkpoint=tmp_path / "run", callback=stop_iteration)
    search = lab.open(checkpoint=tmp_path / "run")
    lab.tell(search, search.ask())
    assert search.result().evaluations == 2 * lab.system.size
    assert answer(lab.system.run(checkpoint=tmp_path / "run")) == answer(lab.system.run())


def test_one_never_overwrites_what_another_has_saved(lab, tmp_path):
    first = lab.open(checkpoint=tmp_path / "run")
    points, before = first.ask(2), (tmp_path / "run").read_bytes()
    second = lab.open(checkpoint=tmp_path / "run")
    assert (tmp_path / "run").read_bytes() == before
    second.tell(points[0], 1)
    is_refused = lab.system.name == "nemo"
    with pytest.raises(InvalidInput) if is_refused else pytest.warns(match="another run"):
        first.tell(points[1], 2)
    assert lab.open(checkpoint=tmp_path / "run").result().value == 1


def test_a_masked_value_is_a_failure(lab):
    search = lab.open()
    search.tell(search.ask(2), np.ma.array([1, -7], mask=[0, 1]))
    assert search.result().value == 1


def test_a_failure_ranks_worst(lab):
    search = lab.open()
    points = search.ask(3)
    search.tell(points[:2], [None, np.nan])
    search.tell(points[2], 7)
    assert (search.result().value, search.result().evaluations) == (7, 3)


def test_a_bad_call_changes_nothing(lab):
    search = lab.open()
    assert not len(search.ask(0))
    points = search.ask(2)
    outside = [points[0], {"a": 9, "b": 0} if lab.system.name == "nemo" else [9, 0]]
    for told, values in [(points, [1]), (points, [1, "2"]), (outside, [1, 2])]:
        with pytest.raises(InvalidInput):
            search.tell(told, values)
    with pytest.raises(InvalidInput, match="n must be"):
        search.ask(-1)
    with pytest.raises(InvalidInput, match="no result yet"):
        search.result()
    assert plain(search.pending) == plain(points)
