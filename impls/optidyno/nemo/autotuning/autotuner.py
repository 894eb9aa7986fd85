"""The decorated kernel. It is one of Triton's autotuners, with another way to choose."""

import copy
import inspect
import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

import triton

from optidyno.core.errors import InvalidInput
from optidyno.nemo.autotuning import choosing
from optidyno.nemo.autotuning.candidates import Candidates
from optidyno.nemo.autotuning.objective import Call
from optidyno.nemo.autotuning.reference import outputs_of
from optidyno.nemo.autotuning.settings import Settings
from optidyno.nemo.objectives.kernel.metrics import require_meter
from optidyno.nemo.result import Result
from optidyno.nemo.spaces.parameters import label_of
from optidyno.nemo.store import Store, digest

Key = tuple[Any, ...]

_name_of = cache(str)  # of a dtype, which is slow to write


def _interpreted_code(function: Any, seen: set[Any]) -> Iterator[str]:
    """The text of a kernel and of those that it calls, as the interpreter has no key for them."""
    if inspect.isfunction(function) and function not in seen:
        seen.add(function)
        with suppress(OSError):
            yield inspect.getsource(function)
        used = inspect.getclosurevars(function)
        for each in {**used.globals, **used.nonlocals}.values():
            yield from _interpreted_code(getattr(each, "fn", None), seen)


class Autotuner(triton.runtime.Autotuner):  # type: ignore[misc]
    """Beside Triton's attributes, such as `best_config` and `cache`, it has `results`."""

    def __init__(
        self, kernel: Any, configs: Any, key: Sequence[str], settings: Settings, **others: Any
    ) -> None:
        if not hasattr(kernel, "arg_names"):
            raise InvalidInput("put @nemo.autotune above @triton.jit")
        if configs is not None and settings.space is not None:
            raise InvalidInput("give either configs or a space")
        configs = configs if isinstance(configs, list) else list(configs or ())
        if wrong := [each for each in configs if not isinstance(each, triton.Config)]:
            raise InvalidInput(f"configs must be of triton.Config, not {wrong[0]!r:.80}")
        key = [key] if isinstance(key, str) else list(key)
        super().__init__(kernel, kernel.arg_names, configs, key, **others)
        if settings.space is not None:
            del self.configs  # for the property
        self._settings, self._lock = settings, threading.RLock()
        self._is_plain = settings.space is None and not settings.reference
        timing = [others[name] for name in ("do_bench", "warmup", "rep")]
        self._has_benchmarker = others["use_cuda_graph"] or timing != [None] * len(timing)
        # Its text has the decorators', which Triton's own key leaves out. The file may not last.
        self._terms = [inspect.getsource(self.base_fn), *map(label_of, timing), settings.identity()]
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

    def _of_space(self, named: dict[str, Any]) -> Candidates:
        usual = inspect.signature(self.base_fn).parameters
        arguments = {n: named.get(n, usual[n].default) for n in self.keys if n in usual}
        return Candidates.of_space(self._settings.space, self._settings.restrictions, arguments)

    def prune_configs(self, kwargs: dict[str, Any]) -> list[triton.Config]:
        """Of a space, it prunes those that meet the restrictions for this key."""
        pruner = self
        if self._settings.space is not None:
            pruner = copy.copy(self)
            pruner.configs = self._of_space(self.nargs | kwargs).configs()
        if not (pruned := super(Autotuner, pruner).prune_configs(kwargs)):
            raise InvalidInput("prune_configs_by left no configuration")
        return list(pruned)

    def _candidates(self, kwargs: dict[str, Any], named: dict[str, Any]) -> Candidates:
        if self._settings.space is None or self.early_config_prune or self.perf_model:
            return Candidates.of_configs(self.prune_configs(kwargs))
        return self._of_space(named)

    def _best(
        self, key: Key, args: Sequence[Any], kwargs: dict[str, Any], named: dict[str, Any]
    ) -> triton.Config:
        settings, started = self._settings, time.perf_counter()
        candidates = self._candidates(kwargs, named)
        if candidates.space.size == 1 and not settings.reference:
            return candidates.first()
        gpu, store = self._place()
        subject = f"{key!r}\n{digest([*self._terms, candidates.identity()], 16)}"
        path = None if " at 0x" in subject else store.path(subject)
        choice = choosing.recalled(path, candidates.space)
        if choice and not settings.reference:
            return candidates.config(choice)
        outputs = outputs_of(settings, named, [*self.restore_value, *self.reset_to_zero])
        do_bench = self.do_bench if self._has_benchmarker else None
        with Call(self, args, kwargs, candidates, outputs, do_bench, gpu) as call:
            if choice and call.is_right(choice):  # the reference may have changed
                return candidates.config(choice)
            if choice:
                choosing.forget(path)
            require_meter(settings.ranking.metrics, gpu)
            result = self.results[key] = choosing.tuned(call, settings, store, subject, path)
        self.bench_time, config = time.perf_counter() - started, candidates.config(result.solution)
        self.configs_timings = {
            candidates.config(n.config): [1e3 * n.metrics.get("time", math.inf)]
            for n in result.trials
        }
        if triton.knobs.autotuning.print:
            print(
                f"NEMO tuned {self.base_fn.__name__} for {key} in {self.bench_time:.2f} s, with "
                f"{result.evaluations:,} of {candidates.space.size:,.0f} configurations: {config}"
            )
        return config

    def _place(self) -> tuple[int | None, Store]:
        """The GPU's number, or None in the interpreter; and the store for this kernel there."""
        kernel = self.fn
        while hasattr(kernel, "fn") and not isinstance(kernel, triton.JITFunction):
            kernel = kernel.fn
        if isinstance(kernel, triton.JITFunction):
            driver = triton.runtime.driver.active
            gpu = driver.get_current_device()
            card = driver.get_device_interface().get_device_properties(gpu)
            where = [kernel.cache_key, card.name, card.multi_processor_count]
        else:
            gpu, where = None, [*_interpreted_code(self.base_fn, set())]
        family = digest([*where, triton.__version__], 64)
        return gpu, self._stores.setdefault(family, Store(self._settings.folder, family))
