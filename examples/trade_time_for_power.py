"""Finds a kernel's configuration that draws the least power within 20% of the best time.

It replays measurements from an H100, so needs no GPU. tune_matmul_kernel.py does the same live.
"""

from optidyno import nemo

result = nemo.tune(
    nemo.problems.matmul(), prefer=[("time_ms", 0.2), "power_w"], max_evals=45, seed=1
)
print(result.explain())
