import numpy as np
import pytest

from optidyno.compiler.passes import splitting
from optidyno.core.run.controls import Controls
from optidyno.core.run.loop import Loop
from optidyno.de.fitting.arguments import make_job
from optidyno.de.fitting.backends.cuda import many, one, source
from optidyno.de.fitting.backends.program.staged import Staged
from optidyno.devices.cuda import nvrtc
from tests.de.fitting.models import DECAY_BOUNDS, decay

OPTIONS = {"p0": None, "sigma": None, "absolute_sigma": False, "loss": "huber", "f_scale": 1}
OPTIONS |= {"method": "auto", "effort": None, "nan_policy": "omit", "threads": None}


@pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason="NVRTC is needed")
@pytest.mark.parametrize(
    ("kernel", "target"),
    [(many, None), (many, splitting.WARP), (one, splitting.GPU)],
    ids=["threads", "warps", "team"],
)
def test_each_kernel_compiles(kernel, target):
    x = np.linspace(0, 1, 5000)
    job, _ = make_job(decay, x, x, DECAY_BOUNDS, Loop(Controls()), **OPTIONS)
    staged, layout = Staged(job), (len(x), (False, True, False))
    made = (
        source.for_teams(staged.split(), *layout, target)[0]
        if target
        else staged.compiled(source.for_threads, *layout)
    )
    assert ("across_lanes" in made.text) == bool(target) and made.is_linear == (True, False, True)
    assert len(splitting.plan_for(staged.split().program, target or splitting.CPU).splits) == 2
    assert nvrtc.compile_cubin(kernel.KERNEL, made.text, 75).startswith(b"\x7fELF")
