"""The stand-ins for torch's functions give torch's values, types and shapes, or refuse."""

# ruff: noqa: E402

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

torch = pytest.importorskip("torch")

from optidyno.compiler.library.gpu.torch import functions, pointwise
from optidyno.compiler.library.gpu.torch.tensor import METHODS, Tensor
from optidyno.compiler.refusal import Unsupported

DTYPES = "float64", "float32", "int64", "int32", "uint8", "bool"
REDUCTIONS = "sum prod mean logsumexp amax amin argmax any all max min var std norm"
F = torch.nn.functional


def example(dtype, shape, seed=0):
    values = np.random.default_rng(seed).normal(size=shape) * 3
    if dtype.startswith("float") and values.size > 8:
        values.flat[:5] = 0, -0.5, 2.5, 30, -30
    return np.asarray(
        values > 0 if dtype == "bool" else abs(values) if dtype[0] == "u" else values
    ).astype(dtype)


def as_ours(thing):
    if isinstance(thing, list):
        return list(map(as_ours, thing))
    return Tensor(thing.copy()) if isinstance(thing, np.ndarray) else thing


def as_torchs(thing):
    if isinstance(thing, list):
        return list(map(as_torchs, thing))
    return torch.tensor(thing) if isinstance(thing, np.ndarray) else thing


def is_matched(function, *args, **keywords):
    """False if torch raises or the stand-in refuses."""
    try:
        wanted = function(*map(as_torchs, args), **keywords)
    except (RuntimeError, TypeError, IndexError, ValueError):
        return False
    name = functions.name_of(function) or function.__name__
    try:
        with np.errstate(all="ignore"):
            got = functions.apply(name, *map(as_ours, args), **keywords)
    except Unsupported:
        return False
    pairs = zip(got, wanted, strict=True) if isinstance(wanted, tuple) else [(got, wanted)]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours.array, theirs.numpy(), 2e-5, 1e-6, strict=True)
    return True


def original(name):
    return getattr(torch, name, None) or getattr(F, name)


@pytest.mark.parametrize("name", [*pointwise._OF_FLOATS, *pointwise._OF_ANY, "square", "round"])
def test_functions_of_one(name):
    special = np.array([np.nan, np.inf, -np.inf])
    arrays = [special, *(example(dtype, (3, 4)) for dtype in DTYPES)]
    assert sum(is_matched(original(name), each) for each in arrays) >= 3


OPERANDS = st.builds(example, st.sampled_from(DTYPES), st.sampled_from([(), (4,), (3, 4)]))


@pytest.mark.parametrize("name", [*pointwise._OF_TWO, *pointwise._OF_TWO_FLOATS, "pow", "max"])
@given(a=OPERANDS, b=OPERANDS | st.sampled_from([2, 0.1, True, np.float64(3)]))
def test_functions_of_two(name, a, b):
    if name == "pow" and np.result_type(b).kind == "i":
        b = abs(b) if np.ndim(b) == 0 and not isinstance(b, np.ndarray) else np.asarray(abs(b))
    is_matched(original(name), a, b[..., ::-1].copy() if np.ndim(b) else b)


@pytest.mark.parametrize("name", REDUCTIONS.split())
def test_reductions(name):
    options = [{}, {"dim": 0}, {"axis": -1, "keepdims": True}, {"dim": (0, 1)}, {"correction": 0}]
    arrays = [example(dtype, (3, 4)) for dtype in DTYPES]
    assert sum(is_matched(original(name), a, **each) for a in arrays for each in options) >= 4


A, V, MASK = example("float64", (3, 4)), example("float64", 4, 1), example("bool", 4)


@pytest.mark.parametrize(
    ("function", "args"),
    [
        (torch.where, (MASK, A.astype("f4"), 0.1)),
        (torch.where, (MASK, 1.0, 0)),
        (torch.Tensor.where, (A, MASK, V)),
        (torch.clamp, (A, -1, 2)),
        (torch.clamp, (A.astype(int), None, 0.5)),
        (torch.var, (A, False)),
        (torch.var, (A, 1, False, True)),
        (torch.norm, (A, 1)),
        (torch.norm, (A, np.inf, 0)),
        (torch.linalg.norm, (A, 3, 1)),
        (torch.linalg.vector_norm, (A, 0)),
        (torch.softmax, (A, 0)),
        (F.log_softmax, (A, 1)),
        (F.softplus, (A, 2)),
        (torch.cumsum, (MASK, 0)),
        (torch.matmul, (A, V)),
        (torch.einsum, ("ij,j->i", A, V)),
        (torch.outer, (V, MASK)),
        (F.linear, (V, A, V[:3])),
        (F.l1_loss, (A, A[::-1].copy())),
        (F.cross_entropy, (A, np.array([3, 0, 1]))),
        (torch.cat, ([A, A], 1)),
        (torch.squeeze, (A, 0)),
        (torch.transpose, (A, 0, 1)),
        (torch.flip, (A, [1])),
        (torch.roll, (A, 2)),
        (torch.roll, (A, -1, 0)),
        (torch.diff, (A,)),
        (torch.zeros, (2, 3)),
        (torch.tensor, ([0.1, 2],)),
        (torch.tensor, ([np.float64(0.1), 2.0],)),
        (torch.tensor, ([1, 2],)),
    ],
)
def test_others(function, args):
    assert is_matched(function, *args)


def test_an_element_is_a_view():
    for tensor in (torch.tensor(V), Tensor(V.copy())):
        first = tensor[0]
        first += 1
        assert float(tensor[0]) == V[0] + 1


def test_each_stand_in_has_an_original():
    named = set(functions._NAMES.values())
    assert not [name for name in METHODS if name not in named and not hasattr(torch.Tensor, name)]
