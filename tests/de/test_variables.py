"""Log scales and fixed variables: the user sees only their own units."""

import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import LinearConstraint

from optidyno import InvalidInput, de
from optidyno.de.arguments import make_job
from optidyno.devices.cuda import nvrtc
from tests.devices.test_kernels_compile import compile_fused

BOX = [(1e-9, 1e3, "log"), (7, 7), (-1, 1)]
METHODS = ["auto", "lshade", "best1bin"]


def decades(x):
    return (np.log10(x[..., 0]) + 6) ** 2 + (x[..., 1] - 7) ** 2 + (x[..., 2] - 0.25) ** 2


def recording(func, seen):
    def recorded(x):
        seen.append(x.copy())
        return func(x)

    return recorded


@pytest.mark.parametrize("method", METHODS)
def test_everything_is_in_the_users_units(method):
    seen, shown, x0 = [], [], [3.3e-4, 7, 0.1]
    options = {"method": method, "max_evals": 1500, "seed": 1, "x0": x0}
    result = de.minimize(recording(decades, seen), BOX, callback=shown.append, **options)
    seen = np.array(seen)
    assert result.solution == pytest.approx([1e-6, 7, 0.25], rel=1e-2)
    assert ((seen >= [1e-9, 7, -1]) & (seen <= [1e3, 7, 1])).all()
    assert (seen == x0).all(axis=1).any()
    assert all(each.value == decades(each.solution) for each in [*shown, result])


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    "options", [{"backend": "numba"}, {"backend": "numpy", "vectorized": True}], ids=str
)
def test_the_value_is_the_solutions(options, dtype):
    result = de.minimize(decades, BOX, max_evals=2000, seed=1, dtype=dtype, **options)
    assert result.solution.dtype == dtype and not result.notes
    assert result.value == decades(result.solution) < 1e-6


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_random_boxes_are_spanned_exactly(dtype):
    draw, limits = np.random.default_rng(0), np.finfo(dtype)
    ends = 10 ** np.sort(draw.uniform(-1, 1, (300, 2)) * np.log10(limits.max) * 0.99)
    ends[:50, 1] = ends[:50, 0] * (1 + 10 ** draw.uniform(-6, 0, 50))
    ends[-1] = limits.smallest_subnormal, limits.max
    ends = ends.astype(dtype)
    job, _ = make_job(np.sum, [(*each, "log") for each in ends], dtype=dtype)
    box = np.array([job.objective.lower, job.objective.upper])
    with np.errstate(all="raise"):
        assert np.array_equal(job.problem.variables.to_user(box), ends.T)
    middle = job.problem.variables.to_user(box.mean(axis=0))
    assert np.log(middle) == pytest.approx(np.log(ends).mean(axis=1), abs=0.4)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
def test_the_ends_are_reached(backend):
    bounds = [(3e-7, 0.7, "log")] * 2
    result = de.minimize(
        lambda x: np.log(x[0] / x[1]), bounds, max_evals=1000, seed=1, backend=backend
    )
    assert result.solution.tolist() == [3e-7, 0.7]


def test_every_integer_of_a_log_scale_is_reached_and_small_ones_more_often():
    search = de.Optimizer([(0.5, 40, "log")], integrality=[1], method="rand1bin", population=4000)
    values, counts = np.unique(search.ask(), return_counts=True)
    assert values.tolist() == list(range(1, 41)) and counts[0] > 10 * counts[-1]
    result = de.minimize(
        lambda x: abs(np.log(x[0] / 31_337)), [(1, 1e6, "log")], integrality=True, max_evals=3000
    )
    assert result.solution.tolist() == [31_337]


def test_constraints_see_the_users_units():
    at_least = LinearConstraint([1, 1e-5, 0], lb=1.7e-4)
    result = de.minimize(decades, BOX, constraints=at_least, max_evals=2000, seed=1)
    assert result.solution == pytest.approx([1e-4, 7, 0.25], rel=1e-5)


def test_workers_many_and_explain():
    options = {"max_evals": 200, "seed": 1, "method": "rand1bin", "backend": "numpy"}
    alone = de.minimize(decades, BOX, **options)
    with ProcessPoolExecutor(1) as pool:
        assert np.array_equal(de.minimize(decades, BOX, workers=pool, **options).x, alone.x)
    many = de.minimize_many(
        lambda x, rate: np.log(x[0] / rate) ** 2 + x[2] ** 2, BOX, data=[1e-7, 20], seed=1
    )
    assert many.solution[:, :2] == pytest.approx(np.array([[1e-7, 7], [20, 7]]), rel=1e-6)
    assert de.explain(decades, BOX).on_gpu


@pytest.mark.parametrize("method", ["auto", "best1bin"])
def test_torch(method):
    torch = pytest.importorskip("torch")

    def cost(x):
        return (torch.log10(x[:, 0]) + 6) ** 2 + x[:, 1] + x[:, 2] ** 2

    result = de.minimize(cost, BOX, vectorized=True, method=method, max_evals=1500, seed=1)
    assert result.backend == "torch" and result.solution[0] == pytest.approx(1e-6, rel=1e-2)
    assert result.value == cost(torch.tensor(result.solution[None])).item()


def test_ask_and_tell_resumes_with_rounded_points(tmp_path):
    options = {"max_evals": 300, "seed": 1, "method": "lshade"}
    while not (search := de.Optimizer(BOX, checkpoint=tmp_path / "run", **options)).done:
        points = search.ask(11)[::-1]
        search.tell(points.astype(np.float32), [decades(each) for each in points])
    whole = de.minimize(decades, BOX, backend="numpy", **options)
    assert np.array_equal(search.result().solution, whole.solution)


@pytest.mark.parametrize("other", [[(1e-9, 1e3), *BOX[1:]], [BOX[0], (8, 8), BOX[2]], BOX[::2]])
def test_a_checkpoint_knows_its_scales_and_fixed_values(other, tmp_path):
    options = {"max_evals": 100, "backend": "numpy", "checkpoint": tmp_path / "run"}
    de.minimize(np.sum, BOX, **options)
    with pytest.raises(InvalidInput, match="bounds"):
        de.minimize(np.sum, other, **options)


@pytest.mark.parametrize(
    ("bound", "message"),
    [
        ((0, 1, "log"), r"bounds\[1\] has a log scale, so must be above 0"),
        ((-2, -1, "log"), "above 0"),
        ((2, 1, "log"), "lower bound above"),
        ((1, np.inf, "log"), "finite"),
        ((1, 2, "ln"), r'bounds\[1\] must be .* \(lower, upper, "log"\)'),
        ((1, 2, 3), "pair"),
        (("log", 1, 2), "pair"),
        ((1, "log"), "pair"),
    ],
)
def test_bad_bounds(bound, message):
    with pytest.raises(InvalidInput, match=message):
        de.minimize(np.sum, [(0, 1), bound])


def test_x0_below_a_log_scale_is_refused():
    with pytest.raises(InvalidInput, match=r"x0 has 0\.0 for bounds\[0\]"):
        de.minimize(np.sum, [(1e-12, 1e6, "log")], x0=[0])


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("method", METHODS)
def test_fixed_variables_are_as_if_absent(method, backend):
    def valley(x):
        return 100 * (x[1] - x[0] * x[0]) * (x[1] - x[0] * x[0]) + (x[0] - 1) * (x[0] - 1)

    bounds, x0 = [(2, 2)] * 2000, np.full(2000, 2.0)
    bounds[5], bounds[700], bounds[9] = (-3, 3), (-3, 3), (1.5, 2.5)
    options = {"method": method, "seed": 1, "backend": backend, "max_generations": 150}
    whole = np.arange(2000) == 9
    wide = de.minimize(lambda x: valley(x[[5, 700]]), bounds, x0=x0, integrality=whole, **options)
    narrow = de.minimize(valley, [(-3, 3)] * 2, x0=[2, 2], **options)
    x0[[5, 700]] = narrow.solution
    assert (wide.evaluations, wide.value) == (narrow.evaluations, narrow.value)
    assert np.array_equal(wide.solution, x0)


@pytest.mark.parametrize("method", METHODS)
def test_one_point_is_evaluated_once(method):
    seen, bounds = [], [(2, 2), (3, 3, "log"), (0.5, 1.5)]
    options = {"method": method, "integrality": [0, 0, 1]}
    result = de.minimize(recording(np.sum, seen), bounds, max_evals=10**6, **options)
    assert (len(seen), result.evaluations, result.value, result.stop) == (1, 1, 6, "converged")
    many = de.minimize_many(lambda x, a: a * x.sum(), bounds, data=[1, 2], **options)
    assert many.value.tolist() == [6, 12] and many.success.all() and many.evaluations.max() <= 4


@pytest.mark.parametrize(
    ("method", "released"),
    [
        ("rand1bin", [0.5085043866927701, 3.0, 0.5009269220248442]),
        ("lshade", [0.5010122104227654, 3.0, 0.49802846994936395]),
        ("auto", None),
    ],
)
def test_a_released_checkpoint_with_a_fixed_variable_resumes(method, released, tmp_path):
    path = shutil.copy(Path(__file__).parent / f"fixtures/fixed-variable-{method}.zip", tmp_path)
    options = {"seed": 3, "max_evals": 600, "backend": "numpy", "population": 10, "method": method}
    for generations in (12, 20):
        result = de.minimize(
            lambda x: float(np.sum((x - 0.5) ** 2)),
            [(-1, 2), (3, 3), (-1, 2)],
            max_generations=generations,
            checkpoint=path,
            **options,
        )
    assert result.solution.tolist() == (released or pytest.approx([0.5, 3, 0.5], abs=0.1))


SOURCE = """#define x(i) point[i]
__device__ real objective(const real* point, int dim, const real* weights, real offset) {
  for (int i = 0; i < dim; ++i) offset += weights[i] * x(i);
  return offset;
}"""


@pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")
def test_cuda_c_gets_the_users_point(tmp_path):
    job, _ = make_job(SOURCE, BOX, x0=[3.3e-4, 7, 0.1])
    points = np.array([job.objective.lower, job.objective.upper, job.x0[0], [1.5, 0.5]])
    calls = "".join(
        f'{{ real z[] = {{{a!r}, {b!r}}}; printf("%.17g ", objective(z, 2, w, 0.0)); }}'
        for a, b in points.tolist()
    )
    (tmp_path / "a.cpp").write_text(
        "#include <math.h>\n#include <stdio.h>\n#define __device__\nusing real = double;\n"
        f"{job.objective.func}\nint main() {{ const real w[] = {{1e9, 2, 3}}; {calls} }}"
    )
    subprocess.run(["c++", "a.cpp"], cwd=tmp_path, check=True)
    printed = subprocess.check_output([tmp_path / "a.out"]).split()
    expected = job.problem.variables.to_user(points) @ [1e9, 2, 3]
    assert list(map(float, printed)) == pytest.approx(expected, rel=1e-14)


@pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason=str(nvrtc.why_no_compiler()))
@pytest.mark.parametrize(
    ("func", "args", "dtype"),
    [(SOURCE, (np.ones(3), 1.0), "float32"), (decades, (), "float64")],
    ids=["CUDA C", "Python"],
)
def test_it_compiles_for_a_gpu(func, args, dtype):
    options = {"method": "rand1bin", "x0": [3.3e-4, 7, 0.1], "dtype": dtype}
    compile_fused(make_job(func, BOX, args=args, **options)[0])
