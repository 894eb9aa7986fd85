"""Every kernel compiles, and fits its GPU, with no GPU."""

import pytest

from optidyno import BackendUnavailable, boolgp
from optidyno.boolgp import settings
from optidyno.boolgp.backends.cuda import layout as gpu_layout
from optidyno.boolgp.backends.job import Engine, Job
from optidyno.boolgp.evolution.fitness_cases import Oracle
from optidyno.boolgp.evolution.parts import Part
from optidyno.devices.cuda import nvrtc
from tests.boolgp.helpers import ALL_GATES
from tests.devices.test_kernels_compile import H100, T4

pytestmark = pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason=str(nvrtc.why_no_compiler()))


def job_for(inputs, interpreter="tuned", tallest_stack=None, **options):
    spec = boolgp.multiplexer(inputs)._spec
    chosen = settings.check(settings.defaults(spec, 0) | options)
    fitness, engine = Oracle.of(Part(0), spec, chosen, 1).fitness, Engine(interpreter=interpreter)
    return Job(settings=chosen, fitness=fitness, key=1, engine=engine, tallest_stack=tallest_stack)


@pytest.mark.parametrize("device", [H100, T4], ids=lambda device: device.name)
@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        (37, {}),
        (11, {"cases": 64, "gates": ALL_GATES}),
        (135, {"interpreter": "branching", "sampler": "park-miller"}),
        (20, {"interpreter": "branchless", "gates": "xor,if", "max_depth": 200}),
    ],
)
def test_evaluation_and_sampling(device, inputs, options):
    job = job_for(inputs, **options)
    layout = gpu_layout.choose_layout(job, device)
    assert (
        layout.shared_bytes < device.shared_bytes
        and 32 * layout.padded_columns >= job.fitness.cases
    )
    assert gpu_layout.compile_evaluation(job, layout, device).startswith(b"\x7fELF")
    assert gpu_layout.compile_sampling(job, device).startswith(b"\x7fELF")


@pytest.mark.parametrize("name", ["breeding", "selection", "sweep"])
def test_the_others(name):
    formula = job_for(37).fitness.source
    assert gpu_layout.compile_kernel(name, T4, formula, INPUTS=37).startswith(b"\x7fELF")


def test_a_stack_too_tall_for_the_gpu_is_refused():
    with pytest.raises(BackendUnavailable, match="use a smaller max_depth"):
        gpu_layout.choose_layout(job_for(37, tallest_stack=5000), H100)
