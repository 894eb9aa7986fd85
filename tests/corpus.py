"""Objectives in the many styles that people write. Each takes 12 variables in [-2, 2]."""

import functools
import itertools
import math
from dataclasses import dataclass

import numba
import numpy as np
import scipy.special

DIM = 12
_random = np.random.default_rng(0)
T = np.linspace(0.1, 3, 40)
Y = _random.normal(size=40)
MATRIX = _random.normal(size=(DIM, DIM))
DESIGN = _random.normal(size=(2500, DIM))
EDGES = _random.integers(0, DIM, size=(20, 2))

STAGED = {}


def case(*args):
    def register(function):
        STAGED[function.__name__] = (function, args)
        return function

    return register


@case()
def loop_rastrigin(x):
    total = 10 * len(x)
    for i in range(len(x)):
        total += x[i] ** 2 - 10 * math.cos(2 * math.pi * x[i])
    return total


@case()
def array_rastrigin(x):
    return 10 * x.size + np.sum(x**2 - 10 * np.cos(2 * np.pi * x))


@case(T, Y)
def loop_fit(x, t, y):
    total = 0.0
    for when, seen in zip(t, y, strict=True):
        total += (seen - x[0] / (1 + math.exp(x[1] - x[2] * when))) ** 2
    return total


@case(T, Y)
def array_fit(x, t, y):
    a, b, c = x[:3]
    residuals = y - a * np.exp(-b * (t - t.mean())) * np.sin(c * t)
    return float(residuals @ residuals)


@case(list(zip(T.tolist(), Y.tolist(), strict=True)))
def list_of_pairs(x, data):
    return sum((y - x[0] - x[1] * t) ** 2 for t, y in data)


@case({"t": T, "scale": 2.5, "kind": "abs"})
def dict_argument(x, options):
    error = options["t"] * x[0] - options.get("scale", 1)
    return np.abs(error).max() if options["kind"] == "abs" else error.var()


@case()
def comprehension(x):
    return np.sum([math.sin(v) * i for i, v in enumerate(x, 1)]) + max(abs(v) for v in x)


@case()
def filtered_generator(x):
    return sum(x[i] * x[j] for i in range(len(x)) for j in range(i) if x[i] > x[j])


@case()
def iterator_tools(x):
    total = sum(map(abs, x)) + sum(a * b for a, b in itertools.pairwise(x))
    for i, j in itertools.combinations(range(len(x)), 2):
        total += (x[i] - x[j]) ** 2 * i
    grid = sum(a - 2 * b for a, b in itertools.product(x[:3], repeat=2))
    total += max(map(abs, x)) - min(reversed(x))
    return total + grid + np.inner(MATRIX, x)[1] + np.vdot(x, x)


@case()
def appended_list(x):
    terms = []
    for i in range(1, len(x)):
        terms.append(x[i] - x[i - 1])
    return np.std(terms) + min(terms) + terms[2] + len(terms)


@case()
def plain_list(x):
    state = [0.0] * 3
    for i in range(len(x)):
        if x[i] > 0:
            state[i % 3] += x[i]
    return state[0] - 2 * state[1] + math.prod(state)


@case()
def branches(x):
    if x[0] > 1:
        value = x[1]
    elif x[0] > 0 and (x[2] < 0 or not x[3] < 0):
        value = x[4] * 2
    elif -1 < x[0] < -0.5:
        return 7
    else:
        value = 3
    return value + (x[5] if x[6] > 0 else -x[5])


@case()
def break_and_continue(x):
    total = 0
    for i, v in enumerate(x):  # noqa: B007
        if v < -1:
            continue
        if v > 1.5:
            break
        total += v
    else:
        total -= 100
    return total + i


@case()
def return_from_nested_loops(x):
    for i in range(len(x)):
        for j in range(i + 1, len(x)):
            gap = abs(x[i] - x[j])
            if gap < 0.02:
                return 1000 * i + j + gap
            if gap > 3.8:
                break
    return -1.0


@case()
def while_loop(x):
    z, steps = 0.0, 0
    while steps < 50 and abs(z) < 2:
        z = z * z + x[0] / 4
        steps += 1
    return steps + z


@case()
def endless_loop_with_break(x):
    square, guess = x[0] ** 2 + 1, 1.0
    while True:
        better = (guess + square / guess) / 2
        if abs(better - guess) < 1e-3:
            break
        guess = better
    return better


@case()
def count_from_x(x):
    total = 0.0
    for i in range(int(abs(x[0]) * 5)):
        total += x[i] * (-1) ** i
    for i in range(len(x) - 1, round(x[1]) + 2, -2):
        total += x[i] / i
    return total


@case(T)
def index_from_x(x, t):
    return t[int(x[0] * 10)] + x[math.floor(x[1]) % 5] + x[np.argmax(x)] * np.argmin(x)


@case()
def guarded_neighbours(x):
    total, n = 0.0, len(x)
    for i in range(n):
        if i < n - 1:
            total += x[i] * x[i + 1]
        total += x[i - 1] * x[(i + 5) % n] + (i // 3 - (-i) // 5)
    return total


@case()
def swap(x):
    a, b = 0, 1
    for v in reversed(x):
        a, b = b, a + v * b
    return a - b


@case()
def lennard_jones(x):
    energy = 0.0
    for i in range(len(x) // 3):
        for j in range(i):
            r2 = np.sum((x[3 * i : 3 * (i + 1)] - x[3 * j : 3 * j + 3]) ** 2)
            energy += 4 * (r2**-6 - r2**-3)
    return energy


@case()
def pairwise_by_broadcasting(x):
    atoms = x.reshape(-1, 3)
    distances = np.linalg.norm(atoms[:, None, :] - atoms[None], axis=-1)
    return np.sum(1 / distances[np.triu_indices(len(atoms), 1)]) + atoms.T[1, 2]


@case()
def growing_slices(x):
    return sum(np.sum(x[: i + 1]) ** 2 for i in range(len(x))) - np.cumsum(x)[-2] + x.cumprod()[3]


@case(MATRIX)
def rotated(x, matrix):
    z = matrix @ (x - 0.5)
    return np.dot(10 ** (np.arange(len(z)) / 6), z**2) + x @ matrix @ x + matrix.dot(x)[1]


@case(DESIGN)
def logistic_regression(x, design):
    return np.mean(np.logaddexp(0, -design @ x)) + scipy.special.expit(x).sum()


@case(EDGES)
def graph(x, edges):
    total = np.sum(x[edges[:, 0]] * x[edges[:, 1]]) + x[[0, -1]].sum()
    for a, b in edges:
        total += abs(x[a] - x[b])
    return total + Y[Y > 0][:DIM] @ x + x[np.arange(DIM) % 2 == 0].prod()


@case()
def rearranged(x):
    joined = np.concatenate([x[::-2], [1.0, x[0]], np.diff(x, 2)])
    stacked = np.vstack([np.roll(x, 2), np.flip(x)]).T
    return joined @ np.arange(len(joined)) + (stacked[:, 0] * stacked[:, 1] ** 2).sum()


@case()
def written_array(x):
    y = np.zeros(len(x))
    before = y + 1
    for i in range(len(x)):
        y[i] = x[i] + 0.5 * y[i - 1]
        if y[i] > 1:
            y[i] = 1
    alias = y[2:]
    y[3] = 9
    y[1:] += y[:-1]
    y[y < 0] = -1
    return alias[1] + np.sum(y * before)


@case()
def changes_x(x):
    x -= 0.25
    x[0] = x[1]
    counts = np.zeros(5, dtype=int)
    for v in x:
        counts[int(v + 2.25)] += 1
    return np.sum(x**3) + counts.max()


def _slope(state, x):
    prey, predators = state
    return np.array([x[0] * prey - prey * predators, x[1] * prey * predators - predators])


@case(Y)
def runge_kutta(x, seen):
    state, error, step = np.array([1.0, 0.5]), 0, 0.01
    for value in seen:
        k1 = _slope(state, x)
        k2 = _slope(state + step / 2 * k1, x)
        state = state + step * k2
        error += (state[0] - value) ** 2
    return error


@case()
def in_place_integration(x):
    state, path = x[:6].copy(), []
    for _ in range(9):
        state += 0.1 * np.tanh(state[::-1])
        path.append(state.copy())
    return np.sum(np.array(path) ** 2)


@case()
def arrays_across_a_branch(x):
    z = x * 2 if x[0] > 0 else x[::-1]
    for i in range(8):
        if z[i] > 3:
            break
        z = z * 1.1
    return z[1] + np.where(z > 0, z, -2 * z).mean() + np.clip(z, -1, 1).min()


@case()
def many_functions(x):
    u = np.abs(x) + 0.1
    total = np.log(u) + np.log1p(u) + np.log10(u) + np.arctan2(x, u) + u**1.7 + 2.0**x + np.cbrt(x)
    total = total + np.sinh(x) + np.arcsin(x / 2) + np.tan(x / 2) + np.expm1(x) + np.hypot(x, 1)
    total = total + scipy.special.erf(x) + np.sign(x) + np.floor(x) + x % 0.7 + x // -0.3
    return total.sum() + math.lgamma(u[0]) + math.log(u[1], 3) + math.cos(1e3 * u[2] ** 0.3)


@case()
def masks_and_polynomials(x):
    inside = (x > -1) & ~(x >= 1)
    with np.errstate(all="ignore"):
        roots = np.sqrt(x)
    flags = np.isnan(roots).sum() + np.any(x > 1.9) * 10 + all(v > -1.9 for v in x) * 100
    return flags + np.sum(inside * x) + np.polyval(x[:6], T).sum() + np.outer(x, x)[1, 2]


@case()
def assertion_that_holds(x):
    for v in x:
        if abs(v) > 2:
            raise ValueError(f"{v} is out of range")
    return x[0]


@case()
def inner_functions(x):
    shift = x[0]

    def term(v, power=2):
        return (v - shift) ** power

    total = 0
    for function in (term, math.atan, lambda v: term(v, power=3)):
        total += function(x[1])
    return total + _weighted(*x[:3])


@numba.njit
def _weighted(a, b, c):
    return a + 2 * b + 3 * c


@dataclass
class Model:
    data: np.ndarray

    @property
    def centred(self):
        return self.data - self.data.mean()

    def residual(self, x):
        named = {"level": x[0], "gain": x[1]}
        return named["gain"] * self.centred - named["level"]

    def __call__(self, x, weight):
        return weight * np.linalg.norm(self.residual(x), 1)


STAGED["callable_object"] = (functools.partial(Model(Y), weight=2), ())
STAGED["lambda_with_no_source"] = (
    eval("lambda x: x[0] if x[1] > 0 else sum(v * v for v in x)"),
    (),
)
