"""Triton's own autotuner."""

from typing import Any

from optidyno.harness.compare.contender import contender


# It tries everything in order, so one run will do.
@contender("nemo.autotune", "triton", needs=("triton", "torch"), devices=("cuda",), seed_share=0.01)
def autotune(kernel: Any, configs: Any, key: Any) -> Any:
    import triton

    return triton.autotune(configs, key)(kernel)
