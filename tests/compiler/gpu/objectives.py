"""Objectives of three variables on a GPU's arrays. `xp` is CuPy or torch, and `d` has the data."""

import math
from types import SimpleNamespace

import numpy as np
import torch
from torch.nn import functional as F

_RNG = np.random.default_rng(0)
_X = _RNG.normal(size=(40, 3))
ON_HOST = {
    "X": _X,
    "X32": _X.astype(np.float32),
    "wide": np.asfortranarray(_RNG.normal(size=(80, 6))),
    "y": np.sign(_X @ [1, -2, 0.5] + _RNG.normal(size=40)),
    "t": np.linspace(0, 2, 40),
    "group": _RNG.integers(0, 3, 40),
    "counts": _RNG.integers(0, 200, 40).astype(np.uint8),
    "mask": _X[:, 0] > 0,
    "z": _X[:, 0] + 1j * _X[:, 1],
    "scale": np.array(1.5),
}


def data_by(convert):
    data = SimpleNamespace(**{name: convert(each) for name, each in ON_HOST.items()})
    data.strided = data.wide[::2, 1::2]
    return data


def by_rows(b, xp, d):
    total = 0.0
    for row, label in zip(d.X, d.y, strict=True):
        total += (row @ b - label) ** 2
    return total


def by_index(b, xp, d):
    total = 0.0
    for i in range(len(d.t)):
        total = total + abs(b[0] * d.t[i] - d.y[i])
    return total


def branching(b, xp, d):
    if b[0] > 0.5:
        return 100.0
    return ((d.X if b[1] > 0 else d.strided) @ b).max() * d.scale


def writing(b, xp, d):
    r = d.X @ b
    r -= d.y
    r[d.mask] = 0
    r[1] = d.t[5]
    return (r * r).sum()


def updating(b, xp, d):
    r, total = d.y - 1, d.t.sum()
    r -= d.X @ b
    total += (r * r).sum()
    return total


def relaxing(b, xp, d):
    state = d.t[5:8] + 1
    for _ in range(30):
        state = state + 0.01 * (b - state * state)
    return state @ d.y[:3]


def unpacking(b, xp, d):
    height, rate, *_ = b
    model = xp.zeros(40) if xp is not torch else torch.zeros(40, dtype=b.dtype, device=b.device)
    for power in range(20):
        model += height * (rate * d.t / 2) ** power
    return max(((model - d.y) ** 2).sum(), 41.0)


@torch.no_grad()
def without_gradients(b, xp, d):
    with torch.inference_mode():
        return (d.X32 @ b.to(d.X32)).abs().sum() + (d.X32 @ b.type_as(d.X32))[0]


IN_BOTH = {
    "logistic": lambda b, xp, d: xp.mean(1 / (1 + xp.exp(d.y * (d.X @ b)))),
    "methods": lambda b, xp, d: ((d.strided @ b - d.y) ** 2).mean(),
    "scalars": lambda b, xp, d: xp.sum((b[0] * xp.exp(-b[1] * d.t) + b[2] - d.y) ** 2),
    "data alone": lambda b, xp, d: xp.sum(abs((d.X - d.X.mean(0)) / d.X.std(0) @ b - d.y.max())),
    "integers": lambda b, xp, d: xp.sum((b[d.group] - d.counts / 100) ** 2),
    "masks": lambda b, xp, d: xp.where(d.mask, d.X @ b, 0.5).sum() + (d.X[d.mask] @ b).sum(),
    "selection": lambda b, xp, d: (d.t[d.X @ b > 0] * 2).sum(),
    "stack": lambda b, xp, d: xp.linalg.norm(xp.stack([d.y, d.X @ b]).T[3:]),
    "float32": lambda b, xp, d: ((d.X32 @ b) ** 2).mean(),
    "to the host": lambda b, xp, d: math.log(1 + float((d.X @ b).var())) + (d.t * b[0])[3].item(),
    **{each.__name__: each for each in (by_rows, by_index, branching, writing)},
    **{each.__name__: each for each in (updating, relaxing, unpacking)},
}
IN_CUPY = {
    "numpy's functions": lambda b, xp, d: np.mean(np.log1p(np.exp(-np.abs(d.y) * np.dot(d.X, b)))),
    "as before": lambda b, xp, d: float(xp.sum((d.X @ xp.asarray(b)) ** 2).get()) + b.std(),
    "complex": lambda b, xp, d: xp.sum(xp.abs(d.z - b[0] - 1j * b[1])),
    "made": lambda b, xp, d: xp.sum((d.y * xp.arange(40) + xp.zeros(40)) * b[0] ** 2),
}
IN_TORCH = {
    "without gradients": without_gradients,
    "as before": lambda b, xp, d: (
        (d.X @ torch.as_tensor(b, device=d.X.device)).sum().item() + b.std()
    ),
    "correction": lambda b, xp, d: (d.X @ b).std() + b.var() + (d.X * b).var(1, False).sum(),
    "pair": lambda b, xp, d: (d.X * b).max(dim=1).values.sum() + torch.min(d.X * b, 0)[1].sum(),
    "losses": lambda b, xp, d: (
        F.cross_entropy(d.X * b, d.group)
        + F.binary_cross_entropy_with_logits(F.linear(d.X, b[None])[:, 0], d.mask.double())
        + F.mse_loss(torch.sigmoid(d.X @ b), d.t)
    ),
    "made": lambda b, xp, d: (
        torch.dot(b, torch.arange(3, dtype=b.dtype, device=b.device))
        * (d.t + torch.tensor([b[0], 2.0], device=d.t.device)[0]).sum()
    ),
}
