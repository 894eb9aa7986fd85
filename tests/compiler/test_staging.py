"""Compiled objectives give what Python gives."""

import ctypes
import math
import shutil
import subprocess

import numpy as np
import pytest

from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.codegen.gpu.cuda import to_cuda
from tests.compiler.helpers import staged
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
#define whole_pow pow
#define small_sin sin
#define small_cos cos
extern "C"
"""


def in_python(function, args=(), points=POINTS):
    with np.errstate(all="ignore"):
        return np.array([function(point.copy(), *args) for point in points], float)


def on_lanes(function, args=(), points=POINTS):
    evaluator = Evaluator(staged(function, args, points.shape[1]), points.dtype)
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
