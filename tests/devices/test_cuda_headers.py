"""A tuned kernel can include CUDA's headers, with nothing but an extra installed."""

import tomllib
from pathlib import Path

import numpy as np
import pytest

from optidyno import nemo
from optidyno.devices.cuda import nvrtc, toolkits

pytestmark = pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason=str(nvrtc.why_no_compiler()))

USES = {
    "mma.h": """using namespace nvcuda::wmma;
        fragment<matrix_a, 16, 16, 16, half, row_major> a;
        fragment<matrix_b, 16, 16, 16, half, col_major> b;
        fragment<accumulator, 16, 16, 16, float> c;
        load_matrix_sync(a, (half*)y, 16), load_matrix_sync(b, (half*)y, 16), fill_fragment(c, 0);
        mma_sync(c, a, b, c), store_matrix_sync(y, c, 16, mem_row_major);""",
    "cuda_fp16.h": "*y = __half2float(__float2half(*y));",
    "cuda_bf16.h": "*y = __bfloat162float(__float2bfloat16(*y));",
    "cooperative_groups.h": "*y = cooperative_groups::this_thread_block().thread_rank();",
    "cuda/std/limits": "*y = cuda::std::numeric_limits<float>::max();",
    "cub/warp/warp_reduce.cuh": """__shared__ cub::WarpReduce<float>::TempStorage room;
        *y = cub::WarpReduce<float>(room).Sum(*y);""",
    "curand_kernel.h": "curandStatePhilox4_32_10_t s; curand_init(1, 2, 0, &s); *y = curand(&s);",
}


def compiled(header):
    source = f"#include <{header}>\n__global__ void use(float* y) {{ {USES.get(header, '')} }}"
    kernel = nemo.Kernel(source, "use", [nemo.Output(np.ones(256, "f4"))], grid=1, block=32)
    return kernel.compile({}, 80)


@pytest.mark.parametrize("header", USES)
def test_it_compiles(header):
    assert compiled(header).startswith(b"\x7fELF")


def test_a_missing_header_has_a_remedy_only_if_an_extra_would_bring_it(monkeypatch):
    with pytest.raises(nvrtc.CompileError, match=r"mine\.h") as caught:
        compiled("mine.h")
    assert "pip install" not in str(caught.value)
    monkeypatch.setattr(toolkits, "header_folder", lambda library, major: None)
    with pytest.raises(nvrtc.CompileError, match=r'pip install "\.\[cuda1[23]\]"'):
        compiled("mma.h")


def test_each_extra_has_every_header():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))
    extras = project["project"]["optional-dependencies"]
    old, new = (" ".join(extras[name]) for name in ("cuda12", "cuda13"))
    assert all(f"{name}-cu12" in old for name in ("nvrtc", "runtime", "nvcc", "cccl", "curand"))
    assert all(name in new for name in ("nvrtc", "cudart", "crt", "cccl", "curand"))
    # PyPI's torch needs CUDA 13's of these two.
    assert "cuda-toolkit" not in old and "cuda-bindings" not in old
