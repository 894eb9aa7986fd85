"""Every kernel compiles, with no GPU."""

from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import optidyno
from optidyno import de
from optidyno.compiler.codegen.gpu import evaluator as gpu_evaluator
from optidyno.compiler.codegen.gpu.team import for_teams
from optidyno.compiler.refusal import Unsupported
from optidyno.de.backends import selection
from optidyno.de.backends.cuda import layout as fused_layout
from optidyno.de.backends.cuda.adaptive import engine as gpu_adaptive
from optidyno.de.backends.cuda.classic import batch
from optidyno.de.backends.cuda.classic import single as fused
from optidyno.de.backends.cuda.stepwise import run as stepwise
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.driver import Device
from tests.contract.test_compiled import CUDA_C
from tests.corpus import DIM, STAGED

pytestmark = pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason=str(nvrtc.why_no_compiler()))

H100 = Device(0, "H100", "", 90, 132, 227 * 1024)
T4 = Device(0, "T4", "", 75, 40, 64 * 1024)


def job_for(func, dim, **options):
    with (
        mock.patch.object(selection, "start", side_effect=InterruptedError) as start,
        pytest.raises(InterruptedError),
    ):
        de.minimize(func, [(-2, 2)] * dim, **({"method": "rand1exp"} | options))
    return start.call_args.kwargs["job"]


def compile_fused(job, device=H100):
    objective = job.objective.for_gpu()
    layout = fused_layout.choose_layout(job, objective.work, device)
    assert fused.compile_kernel(job, objective, layout, device.architecture).startswith(b"\x7fELF")
    return layout


def test_these_tests_cover_every_kernel_file():
    found = {path.name for path in Path(optidyno.__file__).parent.rglob("*.cu")}
    of_boolgp = {"breeding.cu", "evaluation.cu", "sampling.cu", "selection.cu", "sweep.cu"}
    of_de = {"resident.cu", "streaming.cu", "stepwise.cu", "argmin.cu", "adaptive.cu", "batch.cu"}
    of_de.add("descents.cu")  # in contract/test_many_descents.py
    of_de.add("evaluate.cu")  # in contract/test_teams.py
    of_boolgp.add("anneal.cu")  # in boolgp/shrinking/test_parity.py
    assert found == of_de | of_boolgp | {"probe.cu", "many.cu", "one.cu", "climb.cu"}


@pytest.mark.parametrize("device", [H100, T4], ids=lambda each: each.name)
def test_the_samplers_climb(device):
    pytest.importorskip("torch")
    from optidyno.bayes.backends.cuda import climb

    assert climb.compile_kernel(device.architecture).startswith(b"\x7fELF")


@pytest.mark.parametrize(("method", "dtype"), [("rand1bin", "float32"), ("best2exp", "float64")])
@pytest.mark.parametrize(
    ("size", "dim", "resident", "shared"),
    [
        (256, 30, True, True),
        (2**20, 128, False, True),
        (500, 600, False, True),
        (64, 10**5, False, False),
    ],
)
def test_fused(size, dim, resident, shared, method, dtype):
    job = job_for(de.problems.rastrigin, dim, population=size, method=method, dtype=dtype)
    layout = compile_fused(job)
    assert (layout.resident, layout.trials_are_shared) == (resident, shared)


def test_small_populations_use_a_cluster_only_where_there_are_any():
    job = job_for(de.problems.rastrigin, 24, population=256, dtype="float32")
    assert [compile_fused(job, device).blocks for device in (H100, T4)] == [8, 1]


def test_a_smaller_gpu_streams_what_does_not_fit():
    assert not compile_fused(job_for(de.problems.ackley, 30, population=256), T4).resident


@pytest.mark.parametrize("name", STAGED)
def test_every_style_of_objective(name):
    func, args = STAGED[name]
    compile_fused(job_for(func, DIM, args=args, dtype="float32"))


@pytest.mark.parametrize(("method", "dtype"), [("auto", "float64"), ("jso", "float32")])
def test_adaptive(method, dtype):
    job = job_for(de.problems.rastrigin, 30, method=method, dtype=dtype)
    assert gpu_adaptive.compile_kernel(job, job.objective.for_gpu(), 75).startswith(b"\x7fELF")


@pytest.mark.parametrize(("dim", "dtype"), [(30, "float32"), (101, "float64")])
def test_batch(dim, dtype):
    job = job_for(de.problems.rastrigin, dim, method="best1bin", dtype=dtype)
    assert batch.fits(job, H100)
    assert batch.compile_kernel(job, job.objective.for_gpu(), 90).startswith(b"\x7fELF")


def test_cuda_c():
    compile_fused(job_for(CUDA_C, 3, args=(np.zeros(3), np.arange(3), 1.0, 2)))


def test_a_mistake_in_cuda_c_names_its_line():
    with pytest.raises(nvrtc.CompileError, match=r'objective\(2\).*"y" is undefined'):
        compile_fused(job_for("__device__ real objective(const real* x, int n) {\nreturn y; }", 1))


@pytest.mark.parametrize(("method", "dtype"), [("rand1bin", "float32"), ("best2exp", "float64")])
def test_stepwise(method, dtype):
    if nvrtc.header_folder("curand") is None:
        pytest.skip("cuRAND's headers are not installed")
    job = job_for(de.problems.schwefel, 30, method=method, dtype=dtype)
    cubins = stepwise.compile_kernels(job, job.objective.for_gpu(), 90)
    assert [cubin[:4] for cubin in cubins] == [b"\x7fELF"] * 2


def test_working_arrays_must_fit_the_card():
    objective = job_for(lambda x: np.cumsum(x[0] * np.arange(12e3)).max(), 1).objective.for_gpu()
    objective.check_room(replace(H100, memory=80 * 2**30))
    with pytest.raises(Unsupported, match="GiB of working arrays on the T4"):
        objective.check_room(replace(T4, memory=8 * 2**30))


def test_the_probe_of_data_on_a_gpu():
    whole = job_for(lambda x: np.sin(x[0] * np.arange(9e4)).sum(), 3).objective.for_gpu()
    for each in (whole, for_teams(whole).objective):
        assert nvrtc.compile_cubin(gpu_evaluator.KERNEL, each.source, 75).startswith(b"\x7fELF")
