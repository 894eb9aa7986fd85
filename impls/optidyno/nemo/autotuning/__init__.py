"""`autotune`, for Triton kernels. Triton is imported only when it is used."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

from optidyno.core.backend import why_missing
from optidyno.core.errors import BackendUnavailable
from optidyno.nemo.autotuning.settings import Settings


def autotune(
    configs: Sequence[Any] | None = None,
    key: Sequence[str] = (),
    prune_configs_by: Mapping[str, Any] | None = None,
    reset_to_zero: Sequence[str] | None = None,
    restore_value: Sequence[str] | None = None,
    pre_hook: Callable[..., Any] | None = None,
    post_hook: Callable[..., Any] | None = None,
    warmup: int | None = None,
    rep: int | None = None,
    use_cuda_graph: bool = False,
    do_bench: Callable[..., Any] | None = None,
    cache_results: bool = True,
    *,
    space: Mapping[str, Any] | None = None,
    restrictions: Any = None,
    prefer: Any = "time",
    reference: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    prior: Any = None,
    max_evals: int | None = None,
    max_seconds: float | None = None,
    workers: int | None = None,
    seed: int | None = None,
    cache: str | PathLike[str] | bool = True,
) -> Callable[[Any], Any]:
    """Decorates a Triton kernel as `triton.autotune` does, and tries only part of a large space.

    The arguments up to `cache_results` are Triton's own, but choices are kept on disk by default.

    Args:
        space: In place of `configs`, as for `tune`, so a list gives values and a pair a range. It
            may have `num_warps` and `num_stages`.
        restrictions: On the space. They may also name the arguments in `key`.
        prefer: A ranking of "time", "energy" and "power", such as `["time:5%", "energy"]`.
        reference: From the kernel's arguments by name, to what its outputs must be, by name.
            A configuration that gives anything else on a key's first launch is not chosen.
        rtol, atol: As in `torch.isclose`. By default they suit each output's type.
        prior: As for `tune`. The kernel's other keys are used without being asked for.
        max_evals: For each key. By default 16 for each parameter, from 64 to 160, and half of
            that with a prior. Up to 64 configurations are all tried.
        max_seconds: For each key.
        workers: How many configurations are compiled at once. By default the cores, up to 8.
        cache: A folder for the choices, True for the user's cache folder, or False for none.
    """
    if reason := why_missing("triton", "triton"):
        raise BackendUnavailable(reason)
    from optidyno.nemo.autotuning.autotuner import Autotuner

    cache = cache if cache_results else False
    search = {"max_evals": max_evals, "max_seconds": max_seconds, "seed": seed}
    settings = Settings(
        space, restrictions, prefer, reference, rtol, atol, prior, workers, cache, search
    )
    for_triton = {
        "reset_to_zero": reset_to_zero,
        "restore_value": restore_value,
        "pre_hook": pre_hook,
        "post_hook": post_hook,
        "prune_configs_by": prune_configs_by,
        "warmup": warmup,
        "rep": rep,
        "use_cuda_graph": use_cuda_graph,
        "do_bench": do_bench,
    }
    return lambda kernel: Autotuner(kernel, configs, key, settings, **for_triton)
