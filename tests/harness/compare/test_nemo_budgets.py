"""Tuning for time alone, on several budgets and with priors; and the replay of Kernel Tuner."""

import itertools
import json
import math
import random
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from optidyno import nemo
from optidyno.harness.compare import runner, store
from optidyno.harness.compare.contender import Contender, built_in
from optidyno.harness.compare.replay import replay
from optidyno.harness.compare.workload import Request
from optidyno.harness.compare.workloads.nemo import budgets, priors
from optidyno.harness.compare.workloads.nemo.tables import Times
from optidyno.nemo.history import FAILED, Measurement
from tests.harness.compare.helpers import entered
from tools.figures import pages, stored


def times_of(names, times):
    rows = [
        (
            dict(zip(names, key, strict=True)),
            Measurement({"time": time}) if time else Measurement(status=FAILED),
        )
        for key, time in times.items()
    ]
    return Times.of(nemo.Table(rows), "time")


def bowl(x, y, z):
    return None if (x + y) % 7 == 0 else 1 + (x - 5) ** 2 + abs(y - 3) / 3 + (x * y + z) % 5 / 7


LINE = times_of("n", {(0,): None, (1,): 8.0, (2,): 4.0, (3,): 2.0, (4,): 6.0})
BOWL = times_of(
    "xyz", {n: bowl(*n) for n in itertools.product(range(9), repeat=3) if n[0] * n[2] < 40}
)
THEIRS = [
    (each.task, each.name)
    for each in built_in()
    if each.task in ("nemo.fastest", "nemo.prior") and each.is_peer
]


def trying(*values, **options):
    return Contender(lambda func: [func({"n": n}) for n in values], "nemo.tune", "", **options)


def ran(work, *contenders):
    class InThisProcess:
        def map(self, measure, cases, timeout):
            return list(map(measure, cases))

    rows = [
        runner._blank_row("nemo", n) | runner._outcome(work, n, Request(), InThisProcess(), {})
        for n in contenders
    ]
    return store.comparison("nemo", "", runner._record(work, rows))


@pytest.mark.parametrize(
    ("tried", "budget", "slowdowns"),
    [
        ([0, 2, 2, 9, 4, 3], 3, [4, 2, 2]),  # a failure costs one; a repeat or a stranger, none
        ([2], 3, [2, 2, 2]),
        ([1, 0, 4, 2, 3], 7, [4, 4, 3, 2, 1, 1, 1]),
    ],
)
def test_progress(tried, budget, slowdowns):
    assert list(LINE.progress(trying(*tried), 0, budget).slowdowns) == slowdowns


@pytest.mark.parametrize(("ignores_budget", "told"), [(False, [2, 4]), (True, [4])])
def test_each_budget_is_told_unless_it_makes_no_difference(ignores_budget, told):
    heard = []

    def tuner(func, max_evals):
        heard.append(max_evals)
        return [func({"n": n}) for n in range(max_evals)]

    entry = Contender(tuner, "nemo.tune", "", ignores_budget=ignores_budget)
    run = budgets.figures(budgets.on_each_budget(LINE, entry, 0, (2, 4)))
    assert (heard, run["after_2"], run["after_4"], run["slowdown"]) == (told, 4, 1, 2.5)


@pytest.mark.parametrize(
    ("ours", "theirs", "behind"),
    [
        ([2, 4, 2, 4], [3, 3, 3, 3], 1.5 / (1 / 12) ** 0.5),
        ([3, 1, 3, 3], [3, 3, 3, 3], 1),
        ([3, 3, 3, 3], [3, 3, 3, 3], 0),
        ([2, 2, 2, 2], [3, 3, 3, 3], 1e6),  # with no noise at all, it is still judged
    ],
)
def test_the_goal_is_judged_by_standard_errors(ours, theirs, behind):
    def by_seed(name, values, **options):
        def tuner(func, seed):
            func({"n": values[seed]})

        return Contender(tuner, "nemo.tune", name, **options)

    work = budgets.workload("", lambda: [LINE], (20,), budgets.cases(Request(), 4))
    found = ran(
        work,
        by_seed("optidyno", ours, is_peer=False),
        by_seed("kernel_tuner worse", [1, 1, 1, 1]),
        by_seed("kernel_tuner better", theirs),
    )
    (target,) = found.targets
    assert (target.measured, target.is_met) == (pytest.approx(behind), behind <= 2)


def test_a_slow_contender_runs_fewer_seeds():
    work = budgets.workload("", lambda: [LINE], (20,), budgets.cases(Request(), 20))
    found = ran(work, *(trying(1, seed_share=each) for each in (1, 1 / 4, 1 / 100)))
    assert [len(each.runs["after_20"]) for each in found.scores] == [20, 5, 3]


@pytest.mark.parametrize(
    ("aided", "unaided", "needed"),
    [
        ([3, 2, 1, 1], [5, 4, 3, 2], (2, 4)),
        ([5, 5, 4, 3], [4, 3, 2, 1], (4, 2)),
        ([2, 1, 1, 1], [2, 1, 1, 1], (2, 2)),  # no gain is claimed once there is none to be had
    ],
)
def test_evaluations_needed(aided, unaided, needed):
    assert priors.evaluations_needed([[aided, unaided]] * 3) == needed


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.floats(1, 9), max_size=9), st.integers(0, 9))
def test_a_misleading_prior_has_the_same_times_and_failures(times, seed):
    table = times_of("n", {(n,): each for n, each in enumerate([*times, 0.5, 10.0])})
    ((_, backwards),), ((_, mixed),) = (
        each([table], seed) for each in (priors.reversed_, priors.shuffled)
    )
    for prior in (backwards, mixed):
        assert list(prior.values()) == sorted(table.times.values(), key=lambda n: n or math.inf)
        assert all((prior[key] is None) == (time is None) for key, time in table.times.items())
    assert (backwards[len(times),], backwards[len(times) + 1,]) == (10, 0.5)


def test_a_prior_is_matched_to_the_table_by_name():
    first = times_of("ba", {(1, 2): 3.0, (3, 4): None, (5, 6): 2.0, (7, 8): 1.0})
    second = times_of("ab", dict.fromkeys([(2, 1), (4, 3), (6, 5)], 1.0))
    ((table, prior),) = priors.from_the_first([first, second], 0)
    assert table is second and list(prior.items()) == [((6, 5), 2), ((2, 1), 3), ((4, 3), None)]


def test_a_true_prior_meets_the_goal_and_a_reversed_one_misses_it():
    trusting = replace(entered("nemo.prior", "numpy, the prior's order"), is_peer=False)
    seeds = budgets.cases(Request(), 5)
    true = ran(priors.workload("", lambda: [BOWL] * 2, priors.from_the_first, seeds), trusting)
    false = ran(priors.workload("", lambda: [BOWL], priors.reversed_, seeds), trusting)
    assert [n.is_met for n in true.targets + false.targets] == [True, True, False, False]
    assert true.scores[0].figures["after_50"] == 1 and false.scores[0].figures["extra_100"] > 50


def test_ours_is_given_the_prior_as_a_table(monkeypatch):
    heard = {}
    monkeypatch.setattr(
        nemo, "tune", lambda func, _, **given: (heard.update(given), func({"n": 1}))
    )
    LINE.progress(entered("nemo.prior", "optidyno"), 3, 4, prior={(1,): 2.0, (0,): None})
    monkeypatch.undo()
    assert (heard["backend"], heard["max_evals"], heard["seed"]) == ("auto", 4, 3)
    assert Times.of(heard["prior"][0], "time").times == {(1,): 2, (0,): None}


def tried_by(contender, budget, **more):
    tried = []
    tuning = replace(BOWL.tuning, costs=lambda key: tried.append(key) or BOWL.tuning.costs(key))
    assert replace(BOWL, tuning=tuning).progress(contender, 1, budget, **more).notes == []
    return tried


@pytest.mark.parametrize(("task", "name"), THEIRS)
@pytest.mark.filterwarnings("ignore")
def test_a_peer_spends_its_budget_and_starts_at_the_prior_s_best(task, name):
    peer, ((_, prior),) = entered(task, name), priors.reversed_([BOWL], 0)
    more = {"prior": prior} if task == "nemo.prior" else {}
    tried = tried_by(peer, 60, **more)
    assert len(set(tried)) == 60
    assert not more or tried[0] == next(iter(prior))
    # These two draw their first points from a generator that cannot be seeded.
    if peer.ignores_budget and not name.endswith(("bayes_opt", "diff_evo")):
        assert tried_by(peer, 35, **more) == tried[:35]


def test_failures_do_not_blind_kernel_tuner_s_model():
    """The greatest float would overflow in it."""
    peer = entered("nemo.fastest", "kernel_tuner bayes_opt")
    wide = times_of(
        "xy",
        {
            (x, y): (x + y) % 3 and 1.0 + (x - 20) ** 2 + (y - 20) ** 2
            for x, y in np.ndindex(40, 40)
        },
    )
    with np.errstate(over="raise"):
        assert len(wide.progress(peer, 0, 50).slowdowns) == 50


@pytest.mark.parametrize(
    "strategy",
    [
        *("genetic_algorithm", "adaptive_tabu_greywolf", "pso", "firefly_algorithm"),
        *("hybrid_vndx", "simulated_annealing", "dual_annealing", "greedy_ils", "minimize"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_the_replay_tries_what_kernel_tuner_s_simulation_does(strategy, tmp_path):
    kernel_tuner = pytest.importorskip("kernel_tuner")
    from constraint import FunctionConstraint

    space = {name: sorted(values) for name, values in BOWL.tuning.space.items()}
    unused = dict.fromkeys(("compile_time", "verification_time", "benchmark_time"), 0)
    cache = {
        ",".join(map(str, key)): dict(zip(space, key, strict=True))
        | unused
        | ({"time": time} if time else {"__error__": "RuntimeFailedConfig"})
        for key, time in BOWL.times.items()
    }
    header = {"device_name": "", "kernel_name": "k", "problem_size": [1], "objective": "time"}
    header |= {"tune_params_keys": list(space), "tune_params": space}
    (path := tmp_path / "cache.json").write_text(json.dumps(header | {"cache": cache}))
    simulate = partial(kernel_tuner.tune_kernel, "k", "", 1, [], space, cache=str(path))
    for seed in range(2):
        random.seed(seed)
        np.random.seed(seed)
        results, _ = simulate(
            restrictions=[FunctionConstraint(lambda *key: key in BOWL.configs)],
            strategy=strategy,
            strategy_options={"max_fevals": 70},
            simulation_mode=True,
            quiet=True,
        )
        expected, tried = dict.fromkeys(tuple(n[name] for name in space) for n in results), []

        def cost(key, tried=tried):
            tried.append(key)
            return BOWL.times[key]

        replay(strategy, {"max_fevals": 70}, space, BOWL.configs, cost, seed)
        assert tried == list(expected)


def test_the_workloads_are_skipped_without_their_files_and_absent_from_a_quick_run():
    works = [each for module in (budgets, priors) for each in module.plan(Request())]
    assert (len(works), sum(bool(each.absent) for each in works)) == (21, 17)
    assert not [*budgets.plan(Request(is_quick=True)), *priors.plan(Request(is_quick=True))]


def test_the_manual_s_tables():
    seeds = budgets.cases(Request(), 3)
    ours = trying(2, 3, is_peer=False)
    entries = (
        replace(ours, name="optidyno"),
        *(replace(trying(n), name=f"kernel_tuner s{n}") for n in (1, 2)),
    )
    found = ran(budgets.workload("A100", lambda: [LINE], (20, 200), seeds), *entries)
    results = stored.Results([stored.Run("file", found)])
    assert [row[1:4] for row in pages.TABLES["nemo"](results).rows] == [
        ["1.000", "kernel_tuner s2: 2.000", "ahead"]
    ] * 2
    assert pages.TABLES["missed"](results).rows == [["All targets", "0 of 2", ""]]
