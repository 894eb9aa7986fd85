"""Objects are the same, and arrays share memory, exactly where they do in Python."""

import itertools

import numpy as np
import pytest

from optidyno.compiler.refusal import Unsupported
from tests.compiler.helpers import assert_same, staged

VECTOR = np.arange(1.0, 5)
TUPLES = [(float(i), i * 0.5) for i in range(10)]
LISTS = [list(p) for p in TUPLES]
ARRAYS = [np.array(p) for p in TUPLES]


def test_identity_of_tuples_from_a_list():
    def objective(x):
        s = 0.0
        for p in TUPLES:
            for q in TUPLES:
                if p is not q:
                    s += x[0]
        return s

    assert_same(objective)


def test_identity_of_lists_from_a_list():
    def objective(x):
        return sum(x[0] for p in LISTS for q in LISTS if p is not q)

    assert_same(objective)


def test_identity_of_arrays_from_a_list():
    def objective(x):
        return sum(x[0] for p in ARRAYS for q in ARRAYS if p is not q)

    assert_same(objective)


def test_identity_of_a_tuple_that_a_branch_chose():
    def objective(x):
        a, b = ((1.0, 2.0), (3.0, 4.0))
        c = a if x[0] > 0 else b
        return float(c is a)

    with pytest.raises(Unsupported, match="objects are one"):
        staged(objective, dim=4)


def test_asarray_gives_the_array_itself():
    def objective(x):
        return x[0] + (np.asarray(VECTOR) is VECTOR)

    assert_same(objective)


def test_copy_of_a_list_whose_length_varies():
    def objective(x):
        items = []
        for i in range(10):
            items.append(x[i % 4] * i)
        if x[0] > 0:
            items.pop()
        m = items.copy()
        items[1] = x[2] * 7
        return m[1]

    assert_same(objective)


def test_slice_of_a_list_whose_length_varies():
    def objective(x):
        items = []
        for i in range(10):
            items.append(x[i % 4] * i)
        if x[0] > 0:
            items.pop()
        m = items[:3]
        items[1] = x[2] * 7
        return m[1]

    assert_same(objective)


def test_writing_to_an_array_during_ndenumerate():
    def objective(x):
        a = np.ones(4)
        for (i,), v in np.ndenumerate(a):
            a[(i + 1) % 4] = v * x[0]
        return a[3]

    with pytest.raises(Unsupported, match="read-only"):
        staged(objective, dim=4)


def test_writing_to_an_array_that_repeat_holds():
    def objective(x):
        a = np.zeros(2)
        r = list(itertools.repeat(a, 2))
        a[0] = x[0]
        return r[0][0]

    with pytest.raises(Unsupported, match="read-only"):
        staged(objective, dim=4)


def test_writing_to_a_row_that_islice_gave():
    def objective(x):
        rows = [[0.0], [0.0]]
        first = list(itertools.islice(rows, 1))
        rows[0][0] = x[0]
        return first[0][0]

    with pytest.raises(Unsupported, match="has kept"):
        staged(objective, dim=4)


def test_union_of_dicts_shares_their_values():
    def objective(x):
        items = [0.0]
        d = {"a": items} | {"b": 1}
        items[0] = x[0]
        return d["a"][0]

    assert_same(objective)


def test_index_from_where_makes_a_copy():
    def objective(x):
        a = np.outer(x, x)
        r = a[np.where(x[0] > 0, 0, 1)]
        r *= 2
        return a[0, 0]

    assert_same(objective)


def test_index_with_no_axes_makes_a_copy():
    def objective(x):
        a = np.outer(x, x)
        r = a[np.array(0)]
        r[0] = 9
        return a[0, 0]

    assert_same(objective)


def test_conj_of_reals_is_the_array_itself():
    def objective(x):
        y = x.conj()
        y[0] = 9
        return x[0]

    assert_same(objective)


def test_float64_of_an_array_is_the_array_itself():
    def objective(x):
        a = np.float64(x)
        a[0] = 3
        return x[0]

    assert_same(objective)


def test_asarray_of_what_may_be_integers():
    def objective(x):
        a = np.array([max(0, x[0]), max(0, x[1])])
        b = np.asarray(a, float)
        b[0] = 3
        return a[0]

    with pytest.raises(Unsupported, match="share its memory"):
        staged(objective, dim=4)


def test_slice_of_flat_is_a_copy():
    def objective(x):
        a = np.outer(x, x)
        b = a.flat[0:2]
        a[0, 0] = 5.0
        return b[0]

    assert_same(objective)


def test_overlapping_slices_with_different_steps():
    def objective(x):
        a = np.tile(x, 2)[:6]
        a[::2] = a[:3]
        return a[4]

    with pytest.raises(
        Unsupported, match="assigns between overlapping slices with different steps"
    ):
        staged(objective, dim=4)


def test_overlapping_slices_of_constants():
    def objective(x):
        a = np.arange(6.0)
        a[::2] = a[:3]
        return a[4] + x[0]

    assert_same(objective)


def test_overlapping_slices_with_one_step():
    def objective(x):
        x[1:] = x[:-1]
        x[:] = x[::-1]
        x[:2] = x[::2]
        return x @ VECTOR

    assert_same(objective)


def test_filling_a_column_from_a_row():
    def objective(x):
        a = np.outer(np.tile(x, 3), np.arange(12.0))
        for i in range(12):
            a[i + 1 :, i] = a[i, i + 1 :]
        return a.sum()

    assert_same(objective)


def test_overlapping_slices_that_vary():
    def objective(x):
        a = np.tile(x, 3)
        a[::2] = a[int(x[0] > 0) : int(x[0] > 0) + 6]
        return a @ np.arange(12)

    assert_same(objective, may_defer=1)


def test_writing_through_flat():
    def objective(x):
        a = np.outer(x, x)
        a.flat[::5] = 1.0
        return a.sum()

    assert_same(objective)


class Box:
    def __init__(self, value):
        self.value = value


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (lambda v: [v], lambda held: held[0]),
        (lambda v: {"v": v}, lambda held: held["v"]),
        (Box, lambda held: held.value),
        (lambda v: (Box(np.full(2, v)),), lambda held: held[0].value[1]),
    ],
)
def test_a_loop_keeps_whichever_of_three_or_more_new_objects_was_chosen(make, read):
    def cost(x):
        held = make(0.0)
        for i in range(30):
            before = read(held)
            if x[i % 4] > 1:
                held = make(before + 1)
            elif x[i % 4] > 0:
                held = make(before / 2)
            elif x[i % 4] > -1:
                held = make(before - x[0])
            else:
                held = make(-before)
        return read(held)

    assert_same(cost)
