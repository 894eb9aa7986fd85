import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from optidyno import BackendUnavailable, InvalidInput, ObjectiveError, meter, nemo
from optidyno.devices.cuda import driver, nvrtc
from optidyno.devices.cuda.selection import why_no_runtime
from tests.conftest import skip_or_fail

SIZE = 2**20
X = np.arange(SIZE, dtype=np.float32) % 1000
SOURCE = """
enum { GOOD, HALF, SCRIBBLES, FAULTS, SPINS, BROKEN, ALSO_GOOD };
static_assert(HOW != BROKEN, "on purpose");

template <typename real>
__global__ void scale(real* y, real* x, double factor, int size) {
  const int n = (blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (HOW == FAULTS) __trap();
  if (HOW == SPINS && n == 0)
    for (const long long start = clock64(); clock64() - start < 60'000'000'000;) {}
  if (n >= size || (HOW == HALF && n % 2)) return;
  y[n] = factor * x[n];
  if (HOW == SCRIBBLES) x[n] = y[n] = -1;
}
"""


def scaling(**options):
    arguments = [nemo.Output(3 * X), X, np.float64(3), np.int32(SIZE)]
    shape = {"grid": SIZE // 256, "block": (32, 8)}
    given = {"source": SOURCE, "name": "scale<float>", "arguments": arguments}
    return nemo.Kernel(**given | shape | options)


@pytest.fixture(params=["cupy", "pycuda"])
def runtime(request):
    skip_or_fail(why_no_runtime(request.param), needs_gpu=True)
    return request.param


def test_no_bad_configuration_ends_the_search_or_spoils_the_next(runtime):
    found = nemo.tune(
        scaling(runtime=runtime), {"HOW": range(7)}, prefer="time", timeout=8, repeats=2
    )
    statuses = [each.status for each in found.trials]
    assert statuses == ["ok", "wrong", "wrong", "failed", "timeout", "failed", "ok"]
    assert "524,288 of 1,048,576 elements are wrong; at [1]" in found.trials[1].detail
    assert "on purpose" in found.trials[5].detail and 1e-6 < found.value < 1e-3


def test_launch_shapes_options_and_energy(runtime):
    kernel = scaling(
        runtime=runtime,
        grid=lambda config: SIZE // config["threads"],
        block=lambda config: config["threads"],
        defines={"HOW": 0},
        options=lambda config: [config["flag"]],
    )
    space = {"threads": [2048, 256], "flag": ["--use_fast_math", "--no-such-flag"]}
    found = nemo.tune(kernel, space, prefer=["time:20%", "energy"], noisy=False)
    assert [each.status for each in found.trials] == ["ok", "failed", "failed", "failed"]
    assert 30 < found.metrics["power"] < 1200
    assert found.metrics["energy"] == pytest.approx(found.metrics["power"] * found.value)


def test_an_update_in_place_is_checked_from_its_initial_values(runtime):
    source = 'extern "C" __global__ void add(int* y, short n) { y[threadIdx.x] += n * STEP; }'
    before = np.arange(64, dtype=np.int32)
    arguments = [nemo.Output(before - 4, initial=before), np.int16(-2)]
    kernel = nemo.Kernel(source, "add", arguments, grid=1, block=64, runtime=runtime)
    assert nemo.tune(kernel, {"STEP": [1, 2, 3]}, prefer="time").solution == {"STEP": 2}


def test_the_run_s_device_is_the_gpu_that_is_used(runtime):
    kernel, options = scaling(runtime=runtime), {"prefer": "time", "noisy": False}
    found = nemo.tune(kernel, {"HOW": [0, 1]}, device="cuda:0", **options)
    assert [each.status for each in found.trials] == ["ok", "wrong"]
    with pytest.raises(BackendUnavailable, match="there is no GPU 99"):
        nemo.tune(kernel, {"HOW": [0]}, device="cuda:99", **options)


def test_arguments_of_the_wrong_size_are_caught(runtime):
    kernel = scaling(runtime=runtime, arguments=[nemo.Output(X), X, np.float32(1), np.int32(SIZE)])
    with pytest.raises(ObjectiveError, match=r"\[8, 8, 8, 4\] bytes, and was given \[8, 8, 4, 4\]"):
        nemo.tune(kernel, {"HOW": [0]}, prefer="time")


def test_a_command_s_gpu_energy():
    skip_or_fail(driver.why_no_gpu() or meter.why_no_energy("gpu"), needs_gpu=True)
    command = nemo.Command([sys.executable, "-c", "import time; time.sleep({s})"])
    found = nemo.tune(command, {"s": [0.6, 1.5]}, prefer="gpu_energy", noisy=False)
    assert found.solution == {"s": 0.6} and 10 < found.metrics["gpu_power"] < 1200


def test_it_compiles_without_a_gpu():
    skip_or_fail(nvrtc.why_no_compiler(), needs_gpu=True)
    assert scaling().compile({"HOW": 0}, 90) != scaling().compile({"HOW": 1}, 90)
    with pytest.raises(nvrtc.CompileError, match="on purpose"):
        scaling().compile({"HOW": 5}, 90)
    with pytest.raises(InvalidInput, match="cannot define"):
        scaling().compile({"HOW": "0\n#error more source"}, 90)
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "tune_matmul_kernel.py"))
    largest = {name: values[-1] for name, values in example["SPACE"].items()}
    assert example["matmul_kernel"]().compile(largest, 90).startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([X], "no argument is an Output"),
        ([nemo.Output(X), 3], "argument 1 must be .* np.int32"),
        ([nemo.Output(["a"])], "array of numbers"),
        ([nemo.Output(X, initial=X[:2])], "differ in shape"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(InvalidInput, match=message):
        scaling(arguments=arguments)
