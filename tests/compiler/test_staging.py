"""Compiled objectives give what Python gives."""

import ctypes
import math
import shutil
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from optidyno.compiler.evaluator import compile_program
from optidyno.compiler.staging import stage
from optidyno.compiler.to_cuda import to_cuda
from tests.corpus import DIM, STAGED

POINTS = np.random.default_rng(1).uniform(-2, 2, (300, DIM))

HOST_PRELUDE = """
#include <cmath>
using namespace std;
using real = double;
#define __device__
#define __forceinline__
#define __ldg(address) (*(address))
#define infinity() HUGE_VAL
#define not_a_number() NAN
#define small_sin sin
#define small_cos cos
extern "C"
"""


def staged(function, args=(), dim=DIM, dtype=np.float64):
    return stage(function, args, np.full(dim, -2, dtype), np.full(dim, 2, dtype))


def in_python(function, args=(), points=POINTS):
    with np.errstate(all="ignore"):
        return np.array([function(point.copy(), *args) for point in points], float)


def on_lanes(function, args=(), points=POINTS):
    evaluator = compile_program(staged(function, args, points.shape[1]), points.dtype)
    costs = evaluator.costs(points)
    assert evaluator.ints[0] == 0
    return costs


@pytest.mark.parametrize("name", STAGED)
def test_simd_code_matches_python(name):
    np.testing.assert_allclose(on_lanes(*STAGED[name]), in_python(*STAGED[name]), 1e-11, 1e-11)


@pytest.mark.parametrize("name", STAGED)
def test_float32_stays_close(name):
    points = POINTS.astype(np.float32)
    wanted = in_python(*STAGED[name], points.astype(float))
    # A point on the edge of a branch may go the other way.
    assert np.isclose(on_lanes(*STAGED[name], points), wanted, 1e-3, 1e-3).mean() > 0.98


@pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")
@pytest.mark.parametrize("name", STAGED)
def test_cuda_source_matches_python_when_built_for_the_host(name, tmp_path):
    program = staged(*STAGED[name])
    library = tmp_path / "objective.so"
    command = ["g++", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
    subprocess.run(command, input=HOST_PRELUDE + to_cuda(program), text=True, check=True)
    cost_of = ctypes.CDLL(str(library)).cost_of
    cost_of.restype = ctypes.c_double
    costs = [cost_of(point.ctypes, program.reals.ctypes, program.ints.ctypes) for point in POINTS]
    np.testing.assert_allclose(costs, in_python(*STAGED[name]), 1e-11, 1e-11)
    assert program.ints[0] == 0


@pytest.mark.parametrize("name", ["loop_rastrigin", "array_rastrigin", "comprehension", "swap"])
def test_code_size_does_not_grow_with_the_dimension(name):
    small, large = (
        len(to_cuda(staged(*STAGED[name], dim=d)).splitlines()) for d in (10_000, 100_000)
    )
    assert abs(large - small) < 10


def test_plain_arithmetic_is_exact():
    def function(x):
        total = 0.0
        for v in x:
            total += v * v / 3 - math.sqrt(abs(v)) * 0.1
        return total

    np.testing.assert_array_equal(on_lanes(function), in_python(function))


_LEAVES = st.sampled_from(["x[0]", "x[1]", "x[i]", "x[i - 2]", "a", "b", "i", "1", "0.5", "-2"])
_NUMBERS = st.recursive(
    _LEAVES,
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["({} + {})", "({} - {})", "min({}, {})", "(0.5 * {} if {} > 0 else b)"]),
        inner,
        inner,
    ),
    max_leaves=3,
)
_TESTS = st.builds(
    str.format,
    st.sampled_from(["{} < {}", "{} > 0 and {} < 1", "{} >= 1 or {} < 0"]),
    _NUMBERS,
    _NUMBERS,
)


def _indented(lines):
    return [f"    {line}" for line in lines]


@st.composite
def _statements(draw, depth, in_loop):
    lines = []
    for _ in range(draw(st.integers(1, 3))):
        kind = draw(
            st.sampled_from(["set", "set", *(["if", "if", "for", "while"] if depth else [])])
        )
        if kind == "set":
            start = draw(st.sampled_from(["a =", "b =", "a +=", "y[i] =", "b += y[i - 1] +"]))
            lines.append(f"{start} {draw(_NUMBERS)}")
            continue
        body = draw(_statements(depth - 1, in_loop or kind != "if"))
        if kind == "if":
            body += draw(
                st.sampled_from([[], ["return a - b"], *([["break"], ["continue"]] * in_loop)])
            )
            lines += [f"if {draw(_TESTS)}:", *_indented(body)]
        elif kind == "for":
            body += draw(st.sampled_from([[], [], [], ["break"]]))
            span = draw(st.sampled_from(["5", "i", "1, 6, 2", "int(x[2] + 2)"]))
            lines += [f"for i in range({span}):", *_indented(body)]
        else:
            count = f"n{depth}"
            lines += [f"{count} = 0", f"while {count} < 4 and ({draw(_TESTS)}):"]
            lines += _indented([f"{count} += 1", *body])
        if draw(st.booleans()):
            lines += ["else:", *_indented(draw(_statements(depth - 1, in_loop)))]
    return lines


@given(_statements(depth=3, in_loop=False))
def test_random_control_flow_matches_python(lines):
    body = ["a, b, i, y = 0, x[3], 2, np.zeros(6)", *lines, "return a + 3 * b + i + y.sum()"]
    scope = {"np": np}
    exec("\n".join(["def function(x):", *_indented(body)]), scope)
    points = POINTS[:48]
    wanted = in_python(scope["function"], (), points)
    np.testing.assert_allclose(on_lanes(scope["function"], (), points), wanted, 1e-12, 1e-12)
