import math
from itertools import islice, pairwise

import numpy as np
import pytest

from optidyno import nemo
from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.sampling import Sampler
from optidyno.nemo.spaces.space import Space

CENTRE = np.array([0.2, 0.7, 0.4, 0.8, 0.3, 0.6])


def weights(count, kind=(0.0, 1.0)):
    return {f"w{n}": kind for n in range(count)}


def total(count):
    return " + ".join(weights(count))


def vector(config):
    return np.array([value for name, value in config.items() if name[0] == "w"], float)


def distance_to(target):
    return lambda config: float(np.square(vector(config) - target).sum())


def tuned(objective, space, restrictions, **options):
    options = {"max_evals": 14, "seed": 1, "noisy": False} | options
    return nemo.tune(objective, space, prefer="cost", restrictions=restrictions, **options)


def sample(space, restrictions, count=64):
    space = Space(space, restrictions)
    sampler = Sampler(space, np.random.default_rng(0), lambda: np.empty((0, len(space.names))))
    return [space.config(point) for point in islice(sampler.shuffled(lambda _: True), count)]


BALL = " + ".join(f"(w{n} - {at}) ** 2" for n, at in enumerate(CENTRE))
TIGHT = {
    "at most": (weights(10), f"{total(10)} <= 1"),
    "at least": (weights(10), f"{total(10)} >= 9.5"),
    "band": (weights(10), f"0.99 <= {total(10)} <= 1.01"),
    "equality": (weights(6), f"{total(6)} == 1"),
    "chain": (weights(10), " < ".join(weights(10))),
    "ball": (weights(6), f"{BALL} <= 0.05 ** 2"),
    "product": (weights(10), " * ".join(weights(10)) + " >= 0.5"),
    "logs": (weights(8, (1e-3, 1e3, "log")), f"{total(8)} <= 0.1"),
    "integers": (weights(10, (0, 100)), f"{total(10)} == 100"),
    "divisors": (weights(6, (1, 10**4)), " and ".join(f"w{n + 1} % w{n} == 0" for n in range(5))),
    "mixture": (
        weights(8) | {"n": [1, 2, 4], "k": ["a", "b"]},
        f"({total(8)}) * n <= 1 + (k == 'a')",
    ),
}


@pytest.mark.parametrize("is_opaque", [False, True], ids=["expression", "function"])
@pytest.mark.parametrize("name", TIGHT)
def test_random_points_are_allowed_and_varied(name, is_opaque):
    space, text = TIGHT[name]
    code = compile(text, "", "eval")

    def holds(config):
        return eval(code, {}, config)

    configs = sample(space, holds if is_opaque else text)
    assert len(configs) == 64 and all(map(holds, configs))
    assert all(len({each[name] for each in configs}) > 4 for name in space if name[0] == "w")


def test_random_weights_are_uniform_over_their_simplex():
    points = np.array(list(map(vector, sample(*TIGHT["at most"], count=256))))
    assert points.mean(axis=0) == pytest.approx(1 / 11, abs=0.02)
    assert points.std() == pytest.approx(math.sqrt(10 / 12) / 11, rel=0.1)
    assert np.median(points.sum(axis=1)) == pytest.approx(0.5**0.1, abs=0.02)


def test_values_that_leave_the_reals_little_room_are_drawn_too():
    configs = sample(weights(10) | {"n": [1, 2, 4, 8]}, f"({total(10)}) * n <= 2")
    assert {each["n"] for each in configs} == {1, 2, 4, 8}


@pytest.mark.parametrize("backend", ["model", "random", "simplex", "parego"])
@pytest.mark.parametrize("name", ["at most", "equality", "integers"])
def test_every_backend_spends_its_budget(name, backend):
    space, text = TIGHT[name]
    found = tuned(distance_to(0.1), space, text, backend=backend)
    assert found.evaluations == 14
    assert all(eval(text, {}, each.config) for each in found.trials)


@pytest.mark.parametrize(
    ("rule", "target", "best"),
    [
        (lambda config: vector(config).sum() <= 1, CENTRE, np.maximum(CENTRE - 0.375, 0)),
        (f"{total(6)} == 1", CENTRE, np.maximum(CENTRE - 0.375, 0)),
        (
            lambda config: all(a < b for a, b in pairwise(config.values())),
            CENTRE,
            [0.2, 0.55, 0.55, 0.55, 0.55, 0.6],
        ),
        (f"{BALL} <= 0.05 ** 2", CENTRE + 0.01, CENTRE + 0.01),
        (f"{BALL} <= 0.1 ** 2", CENTRE + 0.1, CENTRE + 0.1 / math.sqrt(6)),
    ],
    ids=["face", "equality", "ties", "inside", "sphere"],
)
def test_the_model_reaches_an_optimum_inside_or_on_the_boundary(rule, target, best):
    found = tuned(distance_to(target), weights(6), rule, max_evals=45)
    assert vector(found.solution) == pytest.approx(best, abs=0.02)
    assert found.value < distance_to(target)(dict(zip(weights(6), best, strict=True))) * 1.01 + 2e-5


def test_two_equalities_are_both_met_exactly():
    rules = [f"{total(5)} == 1", "w0 + 2 * w1 + 3 * w2 + 5 * w3 == 2"]
    configs = sample(weights(5), rules)
    assert all(eval(rule, {}, each) for each in configs for rule in rules)
    assert np.std(list(map(vector, configs)), axis=0).min() > 0.05


def test_a_start_shows_the_way_into_a_region_that_gives_no_hint():
    def is_near(config):
        return math.dist(config.values(), CENTRE) < 0.01

    start = dict(zip(weights(6), CENTRE, strict=True))
    found = tuned(distance_to(0), weights(6), is_near, x0=start, backend="random")
    assert np.std([vector(each.config) for each in found.trials], axis=0).min() > 1e-3


def test_a_region_with_no_room_is_reported():
    start = dict.fromkeys(weights(3), 0.5)
    with pytest.warns(RuntimeWarning, match="Write an equality of reals as an expression"):
        tuned(
            distance_to(0),
            weights(3),
            lambda config: abs(distance_to(0)(config) - 0.75) < 1e-15,
            x0=start,
            max_evals=3,
        )


def test_an_empty_space_is_refused():
    with pytest.raises(InvalidInput, match="no configuration"):
        tuned(distance_to(0), weights(3), ["w0 < w1", "w1 < w0"])


def test_a_resumed_search_is_the_one_that_was_stopped(tmp_path):
    def stop(trial):
        seen.append(trial)
        if len(seen) == 9:
            raise StopIteration

    seen, given = [], (distance_to(0.3), *TIGHT["at most"])
    tuned(*given, checkpoint=tmp_path / "log", callback=stop)
    assert tuned(*given, checkpoint=tmp_path / "log").trials == tuned(*given).trials


def test_an_optimizer_takes_weights_that_were_rounded():
    space, text = TIGHT["equality"]
    search = nemo.Optimizer(
        space, prefer="cost", restrictions=text, max_evals=8, noisy=False, seed=1
    )
    while configs := search.ask(4):
        rounded = [{name: f"{value:.6f}" for name, value in each.items()} for each in configs]
        search.tell(rounded, list(map(distance_to(0), configs)))
    assert search.result().evaluations == 8 and not search.pending


def test_a_point_rounded_across_the_boundary_is_the_one_that_was_asked():
    asked = [{"w0": 0.4999998, "w1": 0.5}, {"w0": 0.2999999, "w1": 0.3}]
    rounded = [{"w0": 0.3, "w1": 0.3}, {"w0": 0.5, "w1": 0.5}]
    search = nemo.Optimizer(weights(2), prefer="cost", restrictions="w0 < w1", x0=asked)
    with pytest.raises(InvalidInput, match="ruled out"):
        search.tell(rounded, [1, 2])
    assert search.ask(2) == asked
    search.tell(rounded, [1, 2])
    assert search.result().solution == asked[1] and not search.pending


def test_online_settles():
    space, text = TIGHT["at most"]
    online = nemo.Online("weights", space, restrictions=text, max_evals=8, seed=1, cache=False)
    for _ in range(200):
        online.tell(distance_to(0.05)(online.ask()))
    assert online.result().evaluations == 8 and eval(text, {}, online.ask())
