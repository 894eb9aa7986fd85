"""Records every configuration of a Triton kernel at each of its shapes, on a GPU.

    python -m tools.record_triton matmul impls/optidyno/nemo/tables/triton-matmul.csv.gz

Each is checked against PyTorch, and timed for 10 ms by Triton's `do_bench`, which empties the L2
cache before each launch. Those within 25% of the best are then timed for 60 ms, in another order.
"""

import csv
import gzip
import io
import math
import os
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import triton

from optidyno.core import files
from optidyno.harness.compare.triton_kernels import SUBJECTS, Call, Subject

_NEAR = 1.25


def _milliseconds(subject: Subject, call: Call, config: dict[str, int], duration: int) -> float:
    launch = partial(subject.kernel[call.grid], *call.arguments, **config)
    call.output.fill_(math.nan)
    try:
        taken = triton.testing.do_bench(launch, duration / 4, duration, return_mode="median")
    except triton.TritonError:
        return math.inf
    if not call.is_right():
        print(f"{config} is wrong", file=sys.stderr)
        return math.inf
    return float(taken)


def _rows(subject: Subject, shape: str) -> list[list[Any]]:
    call, configs, started = subject.call(shape), subject.configs(), time.perf_counter()
    with (
        ThreadPoolExecutor(os.cpu_count()) as threads,
        triton.AsyncCompileMode(threads, ignore_errors=True),
    ):
        for config in configs:
            subject.kernel.warmup(*call.arguments, grid=call.grid, **config)
    compiled, order = time.perf_counter(), list(range(len(configs)))
    times = [math.inf] * len(configs)
    for duration in (10, 60):
        random.shuffle(order)
        slowest = _NEAR * min(times)
        for each in (n for n in order if times[n] <= slowest):
            times[each] = _milliseconds(subject, call, configs[each], duration)
    print(
        f"{shape}: the best is {min(times):.4g} ms; compiled in {compiled - started:.0f} s, "
        f"and timed in {time.perf_counter() - compiled:.0f} s"
    )
    cells = (f"{each:.4g}" if each < math.inf else "" for each in times)
    return [[shape, *config.values(), cell] for config, cell in zip(configs, cells, strict=True)]


def main(name: str, path: str) -> None:
    """Writes a gzipped CSV, in which a configuration that failed has no time."""
    subject, text = SUBJECTS[name], io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["shape", *subject.space, "time_ms"])
    for shape in subject.shapes:
        writer.writerows(_rows(subject, shape))
        files.write_atomically(Path(path), gzip.compress(text.getvalue().encode(), mtime=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
