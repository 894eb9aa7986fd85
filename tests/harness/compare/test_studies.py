"""The conditional, pruned, widened, noisy and real studies of `optidyno bench bayes`."""

import json
import math

import numpy as np
import optuna
import pytest
from optuna.samplers import RandomSampler
from optuna.trial import FixedTrial
from scipy import optimize, stats

from optidyno.cli import main
from optidyno.harness.compare import runner, store
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.counting import BadAnswer
from optidyno.harness.compare.measures import measure
from optidyno.harness.compare.workload import Request
from optidyno.harness.compare.workloads import studies
from optidyno.harness.compare.workloads.studies import conditional, noisy, pruned, tasks, widened
from optidyno.harness.compare.workloads.studies.figures import TPES
from tests.harness.compare.helpers import entered
from tools.figures import pages, stored

pytestmark = pytest.mark.filterwarnings("ignore")
SYNTHETIC = [each for kind in (conditional, pruned, widened, noisy) for each in kind.PROBLEMS]
RANDOM, GP, UNWARPED = "optuna RandomSampler", "optuna", "numba, warp=False"


def random_study(problem, objective):
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(sampler=RandomSampler(0))
    study.optimize(objective, n_trials=problem.trials)
    return study.trials


def last_trial(problem, params):
    trial = FixedTrial(params, number=problem.trials - 1)
    return trial, problem.score(trial)


@pytest.mark.parametrize("kind", SYNTHETIC)
def test_the_optimum_is_in_range_and_nothing_is_better(kind):
    problems = [kind(seed) for seed in range(1, studies.SEEDS + 1)]
    assert len({str(each.optimum) for each in problems}) == len(problems)
    for problem in problems:
        trial, regret = last_trial(problem, problem.optimum)
        assert regret == pytest.approx(0, abs=1e-12)
        # Optuna checks each against its range and its step, and that none is left unused.
        optuna.trial.create_trial(
            value=0, params=problem.optimum, distributions=trial.distributions
        )
        for name, value in problem.optimum.items():
            for factor in (0.999, 1.001) if isinstance(value, float) else ():
                assert last_trial(problem, problem.optimum | {name: value * factor})[1] > 0
    assert min(each.value for each in random_study(problem, problem.score)) > 0


def test_the_noisy_functions_are_the_published_ones():
    branin, hartmann = noisy.Branin(1), noisy.Hartmann(1)
    x, y = branin.optimum["x"] - math.pi, branin.optimum["y"] - 2.275
    assert last_trial(branin, {"x": x, "y": y})[1] == pytest.approx(55.602113 - 0.397887)
    assert last_trial(branin, {"x": x + 3 * math.pi, "y": y + 2.475})[1] < 1e-12
    least = optimize.minimize(lambda x: -hartmann._depth(x), hartmann._BEST).fun
    assert least == pytest.approx(-3.32237, abs=1e-5)
    assert least == pytest.approx(-hartmann._depth(hartmann._BEST), abs=1e-10)


@pytest.mark.parametrize("kind", conditional.PROBLEMS)
def test_the_best_branch_varies_with_the_seed(kind):
    assert len({frozenset(kind(seed).optimum) for seed in range(1, studies.SEEDS + 1)}) >= 3


@pytest.mark.parametrize("kind", widened.PROBLEMS)
@pytest.mark.parametrize("seed", range(1, 5))
def test_the_optimum_is_out_of_reach_until_the_change(kind, seed):
    problem = kind(seed)
    problem.score(trial := FixedTrial(problem.optimum, number=problem.changes_at - 1))
    with pytest.raises(ValueError, match="isn't contained"):
        optuna.trial.create_trial(value=0, params=trial.params, distributions=trial.distributions)


@pytest.mark.parametrize("kind", [pruned.Losses, pruned.Accuracies])
def test_curves_cross_and_end_at_the_score(kind):
    problem, sign = kind(1), -1 if kind.direction == "maximize" else 1
    trials = random_study(problem, problem.score)
    early, late = sign * np.array([problem.curve(each)[[3, -1]] for each in trials]).T
    scores = [each.value for each in trials]
    assert stats.kendalltau(early, scores).statistic < 0.8
    assert 0.001 < np.std(late - scores) < 0.01


@pytest.mark.parametrize("kind", pruned.PROBLEMS)
def test_a_pruned_study_repeats_and_scores_only_a_complete_trial(kind):
    (first,), (second,) = (
        studies._study("regret", entered("bayes.other_sampler", RANDOM), (kind, 2)) for _ in "ab"
    )
    assert first["regret"] == second["regret"] > 0
    assert 0 < first["details"]["complete"] == second["details"]["complete"] < kind.trials / 2


@pytest.mark.parametrize("kind", noisy.PROBLEMS)
def test_a_noisy_study_scores_its_luckiest_trial_without_the_noise(kind):
    (run,) = studies._study("regret", entered("bayes.other_sampler", RANDOM), (kind, 0))
    problem = kind(0)
    luckiest = min(trials := random_study(problem, problem), key=lambda each: each.value)
    assert run["regret"] == problem.score(luckiest)
    assert np.std([each.value - problem.score(each) for each in trials]) > 0.005


def test_a_sampler_that_ignores_a_range_has_no_score():
    class Outside(RandomSampler):
        def sample_independent(self, study, trial, name, distribution):
            return distribution.high + 1

    with pytest.raises(BadAnswer, match="outside the ranges"):
        studies._study("regret", Contender(Outside, "bayes.sampler", ""), (noisy.Branin, 1))


@pytest.mark.parametrize("kind", tasks.PROBLEMS)
def test_a_task_s_error_depends_on_its_parameters_and_repeats(kind):
    pytest.importorskip("sklearn")
    problem = kind(1)
    problem.trials = 7 if kind is tasks.Classifiers else 3
    trials = random_study(problem, problem)
    assert len({each.value for each in trials}) > 1
    assert 0 < problem.score(trials[0]) == trials[0].value < math.inf


def bench(monkeypatch, tmp_path, keywords, factors):
    """With made-up runs, scaled by a contender's factor, or by its factor for a problem."""

    def outcome(work, contender, *_):
        if contender.name not in factors:
            return {"skipped": "absent"}
        random, runs = np.random.default_rng(len(contender.name)), []
        for kind, seed in work.cases:
            factor = factors.get((contender.name, kind), factors[contender.name])
            score = factor * (1 + seed / 10) * random.uniform(0.999, 1.001)
            key = work.measure.args[0]
            runs.append({key: score, "details": {"problem": kind.name, "seed": seed}})
        return runner._summary("bayes", runs)

    monkeypatch.setattr(runner, "_outcome", outcome)
    assert main(["bench", "bayes", "-k", keywords, f"--json={tmp_path / 'out.json'}"]) == 0
    return store.read(json.loads((tmp_path / "out.json").read_bytes()))


def verdicts(found):
    return [target.is_met for each in found for target in each.targets]


@pytest.mark.parametrize(
    ("keywords", "factors", "expected"),
    [
        ("pruned", {"numba": 0.69, TPES[0]: 1, TPES[1]: 2, GP: 0.1}, [True]),
        ("widened", {"numba": 0.71, TPES[0]: 2, TPES[1]: 1}, [False]),
        ("conditional", {"numba": 0.1, TPES[0]: 1}, []),
        ("noisy", {"numba": 1, UNWARPED: 1.1, GP: 1.1, TPES[0]: 0.5}, [True]),
        ("noisy", {"numba": 1, UNWARPED: 0.9, GP: 2}, [False]),
        ("noisy", {"numba": 1, UNWARPED: 2, GP: 0.9}, [False]),
        ("noisy", {UNWARPED: 1, GP: 2}, []),
    ],
)
def test_a_kind_is_judged_against_the_better_of_its_baselines(
    monkeypatch, tmp_path, keywords, factors, expected
):
    assert verdicts(bench(monkeypatch, tmp_path, keywords, factors)) == expected


def test_one_bad_task_misses_its_goal_though_the_seeds_differ_far_more(monkeypatch, tmp_path):
    factors = {"numba": 0.9, ("numba", tasks.Svr): 1.01, TPES[0]: 2, TPES[1]: 1}
    whole, *parts = bench(monkeypatch, tmp_path, "scikit", factors)
    assert whole.ours.figures["mean_rank"] == pytest.approx(8 / 7) and verdicts([whole]) == [True]
    assert verdicts(parts) == [each is not tasks.Svr for each in tasks.PROBLEMS]


def test_the_mean_rank_is_missed_behind_any_peer(monkeypatch, tmp_path):
    whole, *_ = bench(monkeypatch, tmp_path, "scikit", {"numba": 1, TPES[0]: 2, RANDOM: 0.5})
    assert verdicts([whole]) == [False]


def test_the_manual_s_table_has_each_kind(monkeypatch, tmp_path):
    factors = {"numba": 1, ("numba", noisy.Branin): 8, UNWARPED: 4, GP: 5}
    found = bench(monkeypatch, tmp_path, "studies", factors | dict.fromkeys(TPES, 2))
    works = {each.name: each for each in found}
    kind, problem = works["noisy studies"], works[f"noisy studies: {noisy.Branin.name}"]
    assert kind.ours.written(measure("bayes", "baseline_ratio")) == "0.5 (0.5–0.5)"
    regrets = (problem.ours.written(measure("bayes", n)) for n in ("regret", "mean_regret"))
    assert list(regrets) == ["16.4", "16.4"] and len(works) == 16 + 1 + len(tasks.PROBLEMS)
    table = pages.TABLES["bayes"](stored.Results([stored.Run("file", each) for each in found]))
    rows = {name: cells for name, *cells in table.rows}
    assert len(rows) == 5 and rows["Pruned studies: regret"][0] == "0.5×"
    assert rows["7 scikit-learn tasks, 50 trials: error"][2] == "ahead on 7"


@pytest.mark.parametrize(("jobs", "is_timed"), [(None, True), (1, True), (5, False)])
def test_long_timings_run_one_at_a_time_unless_jobs_are_given(jobs, is_timed):
    pairing = runner.pair(["bayes"], [], Request(keywords="300", jobs=jobs))
    assert [work.is_timed for work, _ in pairing] == [is_timed] * 3
