"""Tunes a Triton kernel that transposes a matrix, and then tunes it for a second size.

python examples/tune_triton_kernel.py                       # on a GPU
TRITON_INTERPRET=1 python examples/tune_triton_kernel.py    # without one
"""

import torch
import triton
import triton.language as tl

from optidyno import nemo

IS_INTERPRETED = triton.knobs.runtime.interpret
TILES = [16, 32, 64] if IS_INTERPRETED else [8, 16, 32, 64, 128, 256]


@nemo.autotune(
    space={"ROWS": TILES, "COLUMNS": TILES, "num_warps": [2, 4, 8, 16]},
    restrictions=["ROWS * COLUMNS >= 128 * num_warps", "ROWS * COLUMNS <= 16384"],
    key=["n"],
    reference=lambda args: {"out": args["x"].T},
    max_evals=6 if IS_INTERPRETED else None,
    cache=False,
)
@triton.jit
def transpose(out, x, n, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    inside = (rows < n) & (columns < n)
    tl.store(out + columns * n + rows, tl.load(x + rows * n + columns, inside), inside)


def transposed(x: torch.Tensor) -> torch.Tensor:
    out, n = torch.empty_like(x), len(x)
    transpose[lambda meta: (triton.cdiv(n, meta["ROWS"]), triton.cdiv(n, meta["COLUMNS"]))](
        out, x, n
    )
    return out


for size in (30, 60) if IS_INTERPRETED else (8192, 3072):
    transposed(torch.rand(size, size, device="cpu" if IS_INTERPRETED else "cuda"))
for key, result in transpose.results.items():
    print(f"{key}: {result.evaluations} configurations in {result.seconds:.1f} s")
    print(result.explain())
