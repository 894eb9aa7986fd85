import numpy as np
import pytest

from optidyno import boolgp
from optidyno.boolgp import draws
from optidyno.boolgp.backends.reference import run as reference
from optidyno.boolgp.backends.reference import sampling
from optidyno.boolgp.circuits import words
from optidyno.core.rng import draw, signed


def samples_met(monkeypatch, problem, sampler, population, generations=1, cases=8192):
    met, original = [], sampling.sample
    monkeypatch.setattr(
        reference.sampling, "sample", lambda *args: met.append(original(*args)) or met[-1]
    )
    boolgp.evolve(
        problem,
        backend="numpy",
        seed=1,
        sampler=sampler,
        cases=cases,
        population=population,
        max_generations=generations,
        max_nodes=7,
    )
    return met


def test_park_miller_gives_its_published_check_value(monkeypatch):
    monkeypatch.setattr(sampling, "draw", lambda key, stream: 0)  # which seeds it with 1
    assert sampling.park_miller(0, 0, 10_001)[-1] == 1_043_618_065


@pytest.mark.parametrize("sampler", ["park-miller", "splitmix"])
@pytest.mark.parametrize("inputs", [20, 37, 70, 135])
def test_every_input_is_balanced_and_independent(monkeypatch, inputs, sampler):
    met = samples_met(monkeypatch, boolgp.multiplexer(inputs), sampler, 256)
    rows = np.hstack(met)[:inputs]
    # The published sampler draws once for each word, so one bit of each is all that is free.
    bits = words.unpack(rows) if sampler == "splitmix" else rows[5:] & 1
    signs, limit = 2 * bits.astype(np.float32) - 1, 5.5 / bits.shape[1] ** 0.5
    assert np.abs(signs.mean(1)).max() < limit
    assert np.abs(signs @ signs.T / bits.shape[1] - np.eye(len(bits))).max() < limit


def test_the_published_words_and_a_new_sample_for_each_tournament(monkeypatch):
    met = samples_met(monkeypatch, boolgp.multiplexer(37), "park-miller", 12, 2, cases=2048)
    assert len({sample.tobytes() for sample in met}) == len(met) == 3 * 2
    lowest = words.unpack(met[0][:5], 32).T
    assert (lowest == (np.arange(32)[:, None] >> np.arange(5) & 1)).all()
    assert set(met[0][5:37].flat) == {0, 0xFFFFFFFF} and met[0].shape == (38, 64)


def test_single_draws_are_those_of_the_shared_generator():
    key = 2**64 - 5
    assert [draws.draw(key, n) for n in range(-2, 3)] == (
        draw(signed(key), np.arange(-2, 3)).view(np.uint64).tolist()
    )
