"""The decorated kernel. It is one of Triton's autotuners, with another way to choose."""

import copy
import inspect
import math
import threading
import time
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any

import triton

from optidyno.core.errors import InvalidInput
from optidyno.nemo.autotuning import choosing
from optidyno.nemo.autotuning.candidates import Candidates
from optidyno.nemo.autotuning.objective import Call
from optidyno.nemo.autotuning.reference import outputs_of
from optidyno.nemo.autotuning.settings import Settings
from optidyno.nemo.result import Result
from optidyno.nemo.store import Store, digest

Key = tuple[Any, ...]

_BENCHMARKING = "do_bench", "warmup", "rep", "use_cuda_graph"
_name_of = cache(str)  # of a dtype, which is slow to write


class Autotuner(triton.runtime.Autotuner):  # type: ignore[misc]
    """Beside Triton's attributes, such as `best_config` and `cache`, it has `results`."""

    def __init__(
        self, kernel: Any, configs: Any, key: Sequence[str], settings: Settings, **others: Any
    ) -> None:
        if not hasattr(kernel, "arg_names"):
            raise InvalidInput("put @nemo.autotune above @triton.jit")
        if (configs is None) == (settings.space is None):
            raise InvalidInput("give either configs or a space")
        configs = list(configs or ())
        if wrong := [each for each in configs if not isinstance(each, triton.Config)]:
            raise InvalidInput(f"configs must be of triton.Config, not {wrong[0]!r:.80}")
        key = [key] if isinstance(key, str) else list(key)
        super().__init__(kernel, kernel.arg_names, configs, key, **others)
        if settings.space is not None:
            del self.configs  # for the property
        self._settings, self._lock = settings, threading.RLock()
        self._is_plain = settings.space is None and not settings.reference
        self._has_benchmarker = any(others[name] not in (None, False) for name in _BENCHMARKING)
        self._stores: dict[str, Store] = {}
        self.results: dict[Key, Result] = {}
        """Of each key that was tuned in this process."""

    @cached_property
    def configs(self) -> list[triton.Config]:
        """A space's, which are listed only if something of Triton's wants them."""
        return Candidates.of_space(self._settings.space, self._settings.restrictions, {}).configs()

    def run(self, *args: Any, **kwargs: Any) -> Any:
        """What `kernel[grid](...)` calls."""
        if self._is_plain and len(self.configs) == 1:
            return super().run(*args, **kwargs)
        named = dict(zip(self.arg_names, args))  # noqa: B905
        named.update(kwargs)
        key = (
            *[named[name] for name in self.keys if name in named],
            *[_name_of(each.dtype) for each in named.values() if hasattr(each, "dtype")],
        )
        config = self.best_config = self.cache.get(key) or self._choose(key, args, kwargs, named)
        keywords = config.all_kwargs()
        if config.pre_hook is not None:
            config.pre_hook(named | keywords)
        return self.fn.run(*args, **kwargs, **keywords)

    def _choose(
        self, key: Key, args: Sequence[Any], kwargs: dict[str, Any], named: dict[str, Any]
    ) -> triton.Config:
        with self._lock:
            if key not in self.cache:
                self.nargs: Any = dict(zip(self.arg_names, args, strict=False))
                try:
                    if kwargs.get("warmup"):  # nothing may be launched
                        return self._candidates(kwargs, named).first()
                    config = self._best(key, args, kwargs, named)
                finally:
                    self.nargs = None
                self.pre_hook(named | config.all_kwargs(), reset_only=True)
                self.cache[key] = config
            return self.cache[key]

    def _candidates(self, kwargs: dict[str, Any], named: dict[str, Any]) -> Candidates:
        settings = self._settings
        if settings.space is None:
            return Candidates.of_configs(self.prune_configs(kwargs))
        arguments = {name: named[name] for name in self.keys if name in named}
        candidates = Candidates.of_space(settings.space, settings.restrictions, arguments)
        if not (self.early_config_prune or self.perf_model):
            return candidates
        pruner = copy.copy(self)
        pruner.configs = candidates.configs()
        return Candidates.of_configs(pruner.prune_configs(kwargs))

    def _best(
        self, key: Key, args: Sequence[Any], kwargs: dict[str, Any], named: dict[str, Any]
    ) -> triton.Config:
        settings, started = self._settings, time.perf_counter()
        candidates = self._candidates(kwargs, named)
        space, source = candidates.space, inspect.getsource(self.base_fn)  # with its decorators
        if space.size == 1 and not settings.reference:
            return candidates.first()
        gpu, store = self._place(source)
        subject = f"{key!r}\n{digest([source, candidates.identity(), settings.identity()], 16)}"
        path = None if " at 0x" in subject else store.path(subject)
        if choice := choosing.recalled(path, space):
            return candidates.config(choice)
        settings.require_meter(gpu)
        outputs = outputs_of(settings, named, [*self.restore_value, *self.reset_to_zero])
        do_bench = self.do_bench if self._has_benchmarker else None
        call = Call(self, args, kwargs, candidates, outputs, do_bench, gpu)
        call.synchronise()  # an earlier fault is not a configuration's
        try:
            result = self.results[key] = choosing.tuned(call, settings, store, subject, path)
        finally:
            for each in () if call.is_broken else outputs:
                each.restore()
        self.bench_time, config = time.perf_counter() - started, candidates.config(result.solution)
        self.configs_timings = {
            candidates.config(n.config): [1e3 * n.metrics.get("time", math.inf)]
            for n in result.trials
        }
        if triton.knobs.autotuning.print:
            print(
                f"NEMO tuned {self.base_fn.__name__} for {key} in {self.bench_time:.2f} s, with "
                f"{result.evaluations:,} of {space.size:,.0f} configurations, and chose {config}"
            )
        return config

    def _place(self, source: str) -> tuple[int | None, Store]:
        """The GPU's number, or None in the interpreter; and the store for this kernel there."""
        kernel, gpu, where = self.fn, None, [source]
        while hasattr(kernel, "fn") and not isinstance(kernel, triton.JITFunction):
            kernel = kernel.fn
        if isinstance(kernel, triton.JITFunction):
            driver = triton.runtime.driver.active
            gpu = driver.get_current_device()
            card = driver.get_device_interface().get_device_properties(gpu)
            where = [kernel.cache_key, card.name, card.multi_processor_count]
        family = digest([*where, triton.__version__], 64)
        return gpu, self._stores.setdefault(family, Store(self._settings.folder, family))
