"""Tunes matmul.cu on your GPU, for time and then power.

With `--record FILE` it measures every configuration and writes them as a CSV, which takes about
six minutes. The built-in table was made that way.
"""

import argparse
import math
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np

from optidyno import nemo

SIZE = 2048
SPACE = {
    "BLOCK_X": [8, 16, 32],
    "BLOCK_Y": [4, 8, 16],
    "TILE_X": [2, 4, 8],
    "TILE_Y": [1, 2, 4, 8],
    "DEPTH": [8, 16, 32],
}
PREFER = [("time", 0.2), "power"]


def matmul_kernel() -> nemo.Kernel:
    a, b = np.random.default_rng(0).standard_normal((2, SIZE, SIZE), np.float32)
    return nemo.Kernel(
        Path(__file__).with_name("matmul.cu"),
        "matmul",
        [nemo.Output(a @ b), a, b, np.int32(SIZE)],
        grid=lambda c: (SIZE // (c["BLOCK_X"] * c["TILE_X"]), SIZE // (c["BLOCK_Y"] * c["TILE_Y"])),
        block=lambda c: (c["BLOCK_X"], c["BLOCK_Y"]),
        atol=2e-3,  # the sums are near 45, and are added up in another order
    )


def record(kernel: nemo.Kernel, path: Path) -> nemo.Result:
    configs = [dict(zip(SPACE, each, strict=True)) for each in product(*SPACE.values())]
    with ThreadPoolExecutor() as pool:
        list(pool.map(kernel.compile, configs))
    # In a random order, so that the card's warming up is tied to no parameter.
    result = nemo.tune(
        kernel,
        SPACE,
        prefer=PREFER,
        backend="random",
        max_evals=len(configs),
        seed=1,
        log=path.with_suffix(".jsonl"),
    )
    lines = [",".join([*SPACE, "time_ms", "power_w", "energy_mj"])]
    for trial in sorted(result.trials, key=lambda each: list(each.config.values())):
        time, power, energy = (trial.metrics.get(n, math.nan) for n in ("time", "power", "energy"))
        measured = f"{1e3 * time:.4f},{power:.1f},{1e3 * energy:.1f}"
        lines.append(",".join([*map(str, trial.config.values()), measured]))
    path.write_text("\n".join(lines) + "\n")
    return result


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, metavar="FILE")
    parser.add_argument("--max-evals", type=int, default=45)
    arguments = parser.parse_args()
    if table := arguments.record:
        result = record(matmul_kernel(), table)
    else:
        result = nemo.tune(matmul_kernel(), SPACE, prefer=PREFER, max_evals=arguments.max_evals)
    print(result.explain(), *result.notes, sep="\n")
