"""Objectives for the tests of splitting: costly ones as users write them, and random loops."""

import math
import random
from contextlib import contextmanager
from dataclasses import replace
from unittest import mock

import numpy as np
from scipy.spatial.distance import pdist

from optidyno.compiler.passes import splitting
from tools.differential.runner import loaded

DIM = 6
_RANDOM = np.random.default_rng(0)
T = np.linspace(0, 10, 20_011)
Y = np.sin(T) + 0.1 * _RANDOM.normal(size=T.size)
X, IMAGE = _RANDOM.normal(size=(5003, DIM)), _RANDOM.normal(size=(70, 130))
PAIRS = _RANDOM.integers(0, 5003, (4000, 2))


def peak(p):
    return np.sum((p[0] * np.exp(-0.5 * ((T - p[1]) / (3 + p[2])) ** 2) - Y) ** 2)


def sigmoid(b):
    return np.mean(1 / (1 + np.exp(X @ b)))


def log_sum_exp(b):
    z = X @ b
    return z.max() + np.log(np.sum(np.exp(z - z.max()))) + np.std(z) - z.min()


def softmax(w):
    scores = np.exp(np.tanh(X[:, :2] @ np.outer(w[:2], np.arange(20.0) / 20)))
    return -np.log(scores[:, 3] / scores.sum(axis=1)).mean()


def image(p):
    rows, columns = np.arange(70)[:, None], np.arange(130)
    return ((p[0] * np.exp(-((columns - p[1]) ** 2 + (rows - p[2]) ** 2) / 900) - IMAGE) ** 2).sum()


def columns(p):
    return np.abs((IMAGE * p[0] - p[1]).mean(axis=0)).sum() + np.sin(IMAGE[::-1, 3::2] * p[2]).sum()


def three_series(p):
    return np.sum(np.cos(p[:3, None] * T) * Y)


def huber_in_a_loop(p):
    total, worst = 0.0, 0.0
    for t, y in zip(T, Y, strict=True):
        miss = abs(p[0] * t + p[1] - y)
        total += miss**2 / 2 if miss < 1 else miss - 0.5
        worst = max(worst, miss)
    return total + worst


def nan_in_places(p):
    total = 0.0
    for t in T:
        total += math.log(t + p[0])
    return total


def counts(p):
    is_above = p[0] < Y
    return np.count_nonzero(is_above) + np.all(1.5 + p[1] > Y) + 2 * np.any(Y * p[2] > 1.3)


def spectrum(p):
    return abs(np.sum(Y * np.exp(1j * p[0] * T)))


def neighbours(b):
    return np.sum(np.abs(X[PAIRS[:, 0]] @ b - X[PAIRS[:, 1]] @ b))


def cluster(x):
    return np.sum(1 / (1 + pdist(X[:90, :3] * x[:3] + np.sin(X[:90, 3:] * x[3:]))))


def heat(p):
    u = Y[:3001].copy()
    for _ in range(7):
        u[1:-1] += 0.1 * abs(p[0]) * (u[2:] - 2 * u[1:-1] + u[:-2])
        u[0] = u[1] + p[1] * u.mean()
    return np.sum(u**2)


def running_total(p):
    return np.sum((np.cumsum(np.exp(-abs(p[0]) * T)) * 1e-3 - Y) ** 2)


def until_settled(p):
    level, change = p[0], 1.0
    while change > 1e-6:
        step = np.mean(np.tanh(Y - level))
        level, change = level + step, abs(step)
    return level * p[1]


def overflows(p):
    """Past 64 bits in its last passes, where p[0] is large."""
    scale, total = (2**49 if p[0] > 1 else 3) + 1, 0.0
    for step in range(20_000):
        total += scale * step % 7 * p[1]
    return total


COSTLY = {
    each.__name__: each
    for each in (
        *(peak, sigmoid, log_sum_exp, softmax, image, columns, three_series, huber_in_a_loop),
        *(nan_in_places, counts, spectrum, neighbours, cluster, heat, running_total, until_settled),
    )
}


@contextmanager
def eagerly():
    """Every loop that can be split is, however short."""
    free = {"scalar": 1, "gather": 0, "lane_sum": 1e-3, "barrier": 0, "least_ordered_terms": 0}
    with mock.patch.multiple(
        splitting,
        CPU=replace(splitting.CPU, lanes=4, groups=2, part_work=(1, 60), parts=(3, 5), **free),
        GPU=replace(splitting.GPU, part_work=(1, 60), **free),
        pays_on_cpu=lambda program: True,
    ):
        yield


def random_loops(seed):
    """Its numbers are whole and small, so sums are exact in any order. Many passes do depend on
    others, through an array or a running total."""
    pick = random.Random(seed).choice

    def entry(arrays="ab"):
        place = pick(["i", "i", "i", "i + 1", "2 * i", "2 * i + 1", "199 - i", "7", "i // 2"])
        return f"{pick(arrays)}[{pick([place, place, '4 * i + j', 'i + 41 * j', 'i + 9 * j'])}]"

    def term():
        return pick([entry("abDD"), entry("D"), f"{entry('D')} * k[{pick('012j')}]", "i", "k[3]"])

    def statement():
        own, value, other = entry(), term(), pick("st")
        updates = [f"s += {value}", f"t -= {value}", f"s = {value} + s", f"t = {value} - t"]
        updates += [f"if {term()} > 0: s += {value}", f"s += {other} % 3", "s = t = (s + t) % 99"]
        updates += [f"m = max(m, {value})", f"m = min({value}, m)", f"m = np.minimum(m, {value})"]
        updates += [f"if {value} >= m: m = {value}", f"f = f or {value} > 8", f"t = {value}"]
        writes = [f"{own} = {value}", f"{own} += {value}", f"{own} = {other}"]
        writes += [f"w = np.zeros(20) + k[0]; w[j + i % 3] = {value}; s += w[i % 5]"]
        return pick(pick([updates, writes]))

    def loop():
        head = f"    for i in range({pick([17, 33, 40])}):\n        j = {pick('013')}\n"
        inner = pick(
            ["", "", "", f"        for j in range(5): {pick(['s +=', entry() + ' ='])} {term()}\n"]
        )
        return head + "".join(f"        {statement()}\n" for _ in range(pick([1, 1, 2]))) + inner

    text = (
        "import numpy as np\nD = np.arange(240.0) * 7 % 19 - 9\ndef objective(x):\n"
        "    k = np.rint(2 * x); a, b = D * k[4], D[::-1] + k[5]\n"
        "    s, t, m, f = k[0], k[1], k[2], False\n"
        f"{loop()}{loop()}"
        "    return s + 3 * t + 5 * m + 7 * f + np.sum(a * D) + np.sum(b * D[::-1])\n"
    )
    return loaded(text).objective
