"""Every model is held to the formulas, written out here with nothing shared."""

import numpy as np
import pytest
import scipy.optimize
from scipy.stats import gamma, multivariate_normal, norm

from optidyno.bayes.acquisition import boxes
from optidyno.bayes.acquisition.function import Goal
from optidyno.bayes.backends import Choice
from optidyno.bayes.backends.tuned import newton_fit
from optidyno.bayes.backends.tuned.engine import TunedAcquisition
from optidyno.bayes.backends.tuned.model import TunedModel
from optidyno.bayes.model import prior
from tests.bayes.helpers import BACKENDS, available, floats, run

CATEGORICAL = np.array([False, True, False, False, False])
LOGS = np.log([3.0, 0.4, 8.0, 0.2, 1.0, 1.7, 1e-3])


@pytest.fixture(params=["numba", "sequential", "cuda", "cuda's code on the CPU"])
def engine(request):
    if request.param == "cuda's code on the CPU":
        pytest.importorskip("torch")
        from optidyno.bayes.backends.cuda.engine import TorchEngine

        engine = TorchEngine("cpu")
    else:
        engine = Choice(available(request.param)).engine(0)
    with engine.working():
        yield engine


def draw(count, seed):
    random = np.random.default_rng(seed)
    points = np.where(CATEGORICAL, random.integers(0, 4, (count, 5)), random.random((count, 5)))
    values = np.sin(5 * points[:, 2] + seed) + points[:, 0] ** 2 + (points[:, 1] == 2)
    return points, values + 0.05 * random.normal(size=count) - 0.5


def covariance(a, b, logs=LOGS):
    apart = np.where(CATEGORICAL, a[:, None] != b, (a[:, None] - b) ** 2)
    r = np.sqrt(5 * apart @ np.exp(logs[:-2]))
    return np.exp(logs[-2]) * (1 + r + r**2 / 3) * np.exp(-r)


def posterior(points, values, at, pending, known=0.0):
    noises = list(np.full(len(points), 1e-6 + np.exp(LOGS[-1])) + known)
    alpha = np.linalg.solve(covariance(points, points) + np.diag(noises), values)
    known = np.concatenate([points, pending])
    gram = covariance(known, known) + np.diag(noises + [1e-6] * len(pending))
    cross = covariance(at, known)
    explained = (cross * np.linalg.solve(gram, cross.T).T).sum(axis=1)
    return covariance(at, points) @ alpha, np.exp(LOGS[-2]) - explained


def log_posterior(logs, points, values, known=0.0):
    weights, scale, noise = np.exp(logs[:-2]), np.exp(logs[-2]), 1e-6 + np.exp(logs[-1])
    gram = covariance(points, points, logs) + (noise + known) * np.eye(len(points))
    return (
        multivariate_normal(cov=gram).logpdf(values)
        - (0.1 / weights + 0.1 * weights).sum()
        + gamma.logpdf(scale, 2)
        + gamma.logpdf(noise, 1.1, scale=1 / 30)
    )


def conditioned(engine, seed, count=25):
    model, (points, values) = engine.model(CATEGORICAL, True, LOGS), draw(count, seed)
    model.condition(points, values, points[:0])
    return model


def test_predictions_stay_right_as_trials_come_and_go(engine):
    (points, values), (at, _), (running, _) = draw(150, 0), draw(70, 1), draw(3, 2)
    model = engine.model(CATEGORICAL, True, LOGS)
    # Past several reallocations, with pending points, with no growth, and with a shrinking.
    for count, pending in (1, 0), (2, 2), (2, 1), (9, 3), (10, 0), (90, 1), (150, 0), (7, 2):
        data = points[:count], values[:count] * count**0.1
        model.condition(*data, running[:pending])
        expected = posterior(*data, at, running[:pending])
        np.testing.assert_allclose(model.predict(at), expected, atol=1e-9)
        np.testing.assert_allclose(model.predict_again(at), expected, atol=1e-9)
        gram = covariance(data[0], data[0]) + (1e-6 + np.exp(LOGS[-1])) * np.eye(count)
        surprise = data[1] @ np.linalg.solve(gram, data[1])
        assert model.surprises(data[1][:, None]) == pytest.approx([surprise])


def test_known_noises_add_to_the_fitted_one_and_may_change(engine):
    (points, values), (at, _), (running, _) = draw(40, 0), draw(20, 1), draw(2, 2)
    model, known = engine.model(CATEGORICAL, True, LOGS), np.linspace(0, 0.3, 40)
    for count, times in (20, 1), (30, 1), (40, 2):
        data, noises = (points[:count], values[:count]), times * known[:count]
        model.condition(*data, running, noises)
        np.testing.assert_allclose(
            model.predict(at), posterior(*data, at, running, noises), atol=1e-9
        )
        means, _ = posterior(*data, data[0], running, noises)
        np.testing.assert_allclose(model.smoothed(), means, atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_the_fit_finds_the_most_probable_hyperparameters(engine, seed):
    (points, values), known = draw(60, seed), np.linspace(0, 0.05 * seed, 60)
    model = engine.model(CATEGORICAL, True, prior.first_guess(5))
    model.fit(points, values, known)
    best = scipy.optimize.minimize(
        lambda logs: -log_posterior(logs, points, values, known), LOGS, bounds=[(-14, 8)] * 7
    )
    assert log_posterior(model.logs, points, values, known) > -best.fun - 0.25


def test_the_fit_has_the_right_gradient(engine):
    model, (points, values) = engine.model(CATEGORICAL, True, LOGS), draw(41, 0)
    if not isinstance(model, TunedModel):
        pytest.skip("autograd gives this one")
    algebra = model._algebra
    known = np.linspace(0, 0.1, 41)
    data = newton_fit.Data(*map(algebra.put, (points, values, known)))
    fit = newton_fit.evaluate(algebra, data, LOGS, True)
    expected = scipy.optimize.approx_fprime(LOGS, log_posterior, 1e-6, points, values, known)
    np.testing.assert_allclose(-fit.gradient, expected, atol=1e-3)


def test_one_objective_gives_expected_improvement_times_feasibility(engine):
    objective, constraint, (at, _) = conditioned(engine, 0), conditioned(engine, 1), draw(50, 2)
    (mean, variance), (level, spread) = objective.predict(at), constraint.predict(at)
    z = (-0.3 - mean) / np.sqrt(variance)
    gain = np.log(np.sqrt(variance) * (z * norm.cdf(z) + norm.pdf(z)))
    feasible, limits = norm.logcdf((0.2 - level) / np.sqrt(spread)), np.array([0.2])
    for models, goal, expected in (
        ([objective], Goal(boxes.below(-0.3), limits[:0]), gain),
        ([objective, constraint], Goal(boxes.below(-0.3), limits), gain + feasible),
        ([constraint], Goal(boxes.anywhere(), limits), feasible),
    ):
        np.testing.assert_allclose(engine.acquisition(models, goal).values(at), expected, atol=1e-8)


@pytest.mark.parametrize("best", [-8.0, -30.0, -1e4])
def test_an_improvement_that_underflows_keeps_its_logarithm(engine, best):
    model, (at, _) = conditioned(engine, 0), draw(20, 2)
    mean, variance = model.predict(at)
    sigma = np.sqrt(variance)
    # The gain is ∫Φ up to z. Its integrand falls e-fold in each 1/|z|.
    z, (nodes, weights) = (best - mean) / sigma, np.polynomial.laguerre.laggauss(60)
    logs = norm.logcdf(z + nodes[:, None] / z) + (nodes + np.log(weights))[:, None]
    expected = scipy.special.logsumexp(logs, axis=0) + np.log(sigma / -z)
    found = engine.acquisition([model], Goal(boxes.below(best), np.empty(0))).values(at)
    np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("objectives", [2, 3])
def test_several_objectives_give_the_expected_gain_in_volume(engine, objectives):
    random, (at, _) = np.random.default_rng(0), draw(4, 9)
    models = [conditioned(engine, seed, count=6) for seed in range(objectives)]
    front = random.normal(size=(12, objectives)) / 2
    front, reference = front[boxes.on_front(front)], np.full(objectives, 2.0)
    goal = Goal(boxes.beyond(front, reference), np.empty(0))
    # The gain is the integral, over what the front leaves, of the chance of dominating it.
    spots = random.uniform(-5, 2, (400_000, objectives))
    spots = spots[~(front[:, None] <= spots).all(axis=2).any(axis=0)]
    means, variances = np.array([model.predict(at) for model in models]).transpose(1, 2, 0)
    chances = norm.cdf((spots[:, None] - means) / np.sqrt(variances)).prod(axis=2)
    expected = chances.sum(axis=0) / 400_000 * 7**objectives
    found = np.exp(engine.acquisition(models, goal).values(at))
    np.testing.assert_allclose(found, expected, rtol=0.1)


def climbing_problem(engine, objectives):
    models = [conditioned(engine, seed) for seed in range(objectives + 1)]
    front = np.array([[-1.0, 0.5], [0.0, 0.0], [0.5, -1.0]])
    region = boxes.below(-1.0) if objectives == 1 else boxes.beyond(front, np.full(2, 2.0))
    starts = draw(10, 5)[0]
    lower, upper = (np.where(CATEGORICAL, starts, end) for end in (0.0, 1.0))
    acquisition = engine.acquisition(models, Goal(region, np.array([0.0])))
    return acquisition, (starts, lower, upper, np.exp(-LOGS[:-2] / 2))


@pytest.mark.parametrize("objectives", [1, 2])
def test_each_climb_ends_on_a_summit_within_its_bounds(engine, objectives):
    acquisition, (starts, lower, upper, lengths) = climbing_problem(engine, objectives)
    summits = acquisition.climb(starts, lower, upper, lengths)
    assert (lower <= summits.points).all() and (summits.points <= upper).all()
    np.testing.assert_allclose(summits.values, acquisition.values(summits.points), atol=1e-8)
    assert (summits.values > acquisition.values(starts)).all()
    for nudge in np.concatenate([np.eye(5), -np.eye(5)]) / 100:
        beside = acquisition.values((summits.points + nudge).clip(lower, upper))
        assert (beside < summits.values + 3e-3).all()


@pytest.mark.parametrize("objectives", [1, 2])
def test_a_race_finds_the_highest_summit_in_fewer_iterations(engine, objectives):
    acquisition, problem = climbing_problem(engine, objectives)
    whole, raced = acquisition.climb(*problem), acquisition.climb(*problem, race=True)
    assert raced.values.max() == pytest.approx(whole.values.max(), abs=0.03)
    np.testing.assert_allclose(raced.values, acquisition.values(raced.points), atol=1e-8)
    assert raced.iterations < whole.iterations or not isinstance(acquisition, TunedAcquisition)


SMALL_CLIMBS = [(1, 1, 1, 1, 0), (17, 3, 10, 0, 2), (70, 40, 7, 1, 1)]
LARGE_CLIMBS = [(300, 5, 10, 3, 1), (2500, 6, 10, 1, 0)]


def climb_of_shape(engine, rows, dim, starts, objectives, constraints):
    """The models, their goal, and a climb's starts, bounds and lengths."""
    random = np.random.default_rng(rows)
    categorical, logs = np.arange(dim) == 2, np.log([*random.uniform(2, 9, dim) / dim, 1.5, 0.01])

    def spread(count):
        return np.where(
            categorical, random.integers(0, 3, (count, dim)), random.random((count, dim))
        )

    front = random.normal(size=(60, max(objectives, 1)))
    region = boxes.beyond(front[boxes.on_front(front)], np.full(front.shape[1], 4.0))
    goal = Goal(region if objectives else boxes.anywhere(), np.full(constraints, -0.5))
    first, lengths = spread(starts), np.exp(-logs[:-2] / 2)
    problem = first, *(np.where(categorical, first, end) for end in (0.0, 1.0)), lengths
    models = [engine.model(categorical, True, logs) for _ in range(objectives + constraints)]
    for place, model in enumerate(models):
        points = spread(rows + place)
        model.condition(points, np.sin(4 * points + place).sum(axis=1), spread(place))
    return models, goal, problem


@pytest.mark.parametrize("race", [False, True])
@pytest.mark.parametrize(
    ("rows", "dim", "starts", "objectives", "constraints"), SMALL_CLIMBS + LARGE_CLIMBS
)
def test_the_gpu_kernel_climbs_as_the_host_does(rows, dim, starts, objectives, constraints, race):
    engine = Choice(available("cuda")).engine(0)
    with engine.working():
        models, goal, problem = climb_of_shape(engine, rows, dim, starts, objectives, constraints)
        acquisition = engine.acquisition(models, goal)
        assert type(acquisition) is not TunedAcquisition
        ours, again = acquisition.climb(*problem, race), acquisition.climb(*problem, race)
        hosts = TunedAcquisition(models, goal).climb(*problem, race)
        np.testing.assert_allclose(
            ours.values, acquisition.values(ours.points), rtol=1e-6, atol=1e-6
        )
    assert np.array_equal(ours.points, again.points)
    np.testing.assert_allclose(ours.points, hosts.points, atol=1e-3)
    assert ours.iterations == pytest.approx(hosts.iterations, rel=0.05)


@pytest.mark.parametrize(("rows", "dim", "starts", "objectives", "constraints"), LARGE_CLIMBS)
def test_the_gpu_kernel_stops_at_its_limit(rows, dim, starts, objectives, constraints, monkeypatch):
    """Also how racecheck sees these shapes, whose whole climbs take it too long."""
    engine = Choice(available("cuda")).engine(0)
    import torch

    from optidyno.bayes.backends.cuda.climb import Climber, GpuAcquisition

    with engine.working():
        models, goal, problem = climb_of_shape(engine, rows, dim, starts, objectives, constraints)
        with monkeypatch.context() as patch:
            patch.setattr("optidyno.bayes.acquisition.function.MOST_ITERATIONS", 2)
            acquisition = GpuAcquisition(models, goal, Climber(torch.device("cuda", 0)))
        ends = acquisition.climb(*problem, True)
        np.testing.assert_allclose(
            ends.values, acquisition.values(ends.points), rtol=1e-6, atol=1e-6
        )
        assert ends.values.sum() > acquisition.values(problem[0]).sum()
    assert 1 < ends.iterations <= 2


def climbed(name):
    engine = Choice(available(name)).engine(0)
    with engine.working():
        acquisition, problem = climbing_problem(engine, 1)
        return acquisition.climb(*problem)


def test_each_backend_keeps_its_parity(backend):
    reference, ours = climbed("sequential"), climbed(backend)
    assert ours.values.max() == pytest.approx(reference.values.max(), abs=1e-2)
    if BACKENDS[backend].parity != "statistical":
        np.testing.assert_allclose(ours.points, reference.points, atol=1e-8)
        assert ours.iterations == reference.iterations > 3


def test_each_kernel_is_compiled_for_one_signature():
    from optidyno.bayes.backends.numba import acquisition as numba_acquisition
    from optidyno.bayes.backends.numba import ascent as numba_ascent
    from optidyno.bayes.backends.numba import covariance as numba_covariance

    def mixed(trial):
        x, size = floats(trial, 2), trial.suggest_int("size", 1, 5000)
        trial.set_constraint("c", x[0] + (trial.suggest_categorical("kind", "abc") == "a"))
        return x[0] + size, x[1] - size

    run(mixed, 20, ["minimize"] * 2)
    run(lambda trial: floats(trial, 1)[0], 4, n_startup_trials=1)
    modules = numba_acquisition, numba_ascent, numba_covariance
    kernels = [each for module in modules for each in vars(module).values()]
    counts = [
        len(each.signatures)
        for each in kernels
        if getattr(each, "stats", None) and each.stats.cache_path
    ]
    assert counts == [1] * 6
