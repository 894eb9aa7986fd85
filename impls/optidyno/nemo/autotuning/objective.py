"""One call of a Triton kernel, as the objective of `tune`."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Self

import torch
import triton

from optidyno.core.errors import InvalidInput
from optidyno.nemo.autotuning import timers
from optidyno.nemo.autotuning.candidates import Candidates
from optidyno.nemo.autotuning.compiling import Compilation
from optidyno.nemo.autotuning.reference import Output
from optidyno.nemo.history import OK, WRONG, Broken, Measurement
from optidyno.nemo.objectives import Measure, Objective, Staged
from optidyno.nemo.objectives.function import failure_of, measurement_of
from optidyno.nemo.objectives.kernel import metrics
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config
from optidyno.nemo.workers.builds import no_build

_PASSING = torch.OutOfMemoryError, MemoryError, OSError
"""Errors of the moment, which must not be kept against a configuration."""


class _Failed(Exception):
    """From the compiler or the launch. An error in a user's hook is no failed configuration."""


class Call(Objective, Staged):
    """A launch's arguments, with the kernel and the hooks of Triton's autotuner.

    Args:
        do_bench: The user's, if any.
        gpu: Its number, or None in the interpreter.
    """

    units = metrics.UNITS

    def __init__(
        self,
        tuner: Any,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        candidates: Candidates,
        outputs: Sequence[Output],
        do_bench: Callable[..., Any] | None,
        gpu: int | None,
    ) -> None:
        self._tuner, self._args, self._kwargs = tuner, args, kwargs
        self._candidates, self._outputs = candidates, outputs
        self._do_bench, self._gpu = do_bench, gpu
        self._compilations: dict[str, Compilation] = {}
        self._measured: set[str] = set()
        self.first_error: BaseException | None = None
        self.is_broken = False

    def __enter__(self) -> Self:
        self._synchronise()  # an earlier fault is not a configuration's
        return self

    def __exit__(self, *details: object) -> None:
        for each in () if self.is_broken else self._outputs:
            each.restore()

    def space_from(self, given: Any, restrictions: Any) -> Space:
        """The candidates', or else the one that is given, which is a part of it."""
        return self._candidates.space if given is None else given

    @contextmanager
    def open(self, space: Space, wanted: Sequence[str], timeout: float | None) -> Iterator[Measure]:
        self._wanted, self._is_metered = wanted, metrics.are_metered(wanted)
        self.builds_while_measuring = not (self._is_metered or self._do_bench)
        if self._do_bench:
            self._timer: timers.Timer = timers.Benchmarker(self._do_bench)
        else:
            self._timer = (
                timers.Interpreted() if self._gpu is None else timers.Events(self._is_compiling)
            )
        try:
            yield self
        finally:
            del self._timer  # and its memory on the GPU

    def _is_compiling(self) -> bool:
        return not all(each.future.done() for each in self._compilations.values())

    def _bound(self, config: triton.Config) -> tuple[dict[str, Any], dict[str, Any]]:
        """The launch's keyword arguments, and all its arguments by name, as hooks get them."""
        if both := sorted(self._kwargs.keys() & config.kwargs.keys()):
            raise InvalidInput(
                f"Conflicting meta-parameters: {', '.join(both)}. They are tuned, so leave them "
                "out of the call."
            )
        keywords = self._kwargs | config.all_kwargs()
        return keywords, dict(zip(self._tuner.arg_names, self._args, strict=False)) | keywords

    def build(self, config: Config, threads: Executor) -> Future[Any]:
        keywords, named = self._bound(chosen := self._candidates.config(config))
        if chosen.pre_hook:
            chosen.pre_hook(named)
        warm_up = partial(self._tuner.fn.run, *self._args, **keywords | {"warmup": True})
        with suppress(Exception):  # the launch will meet it again
            compilation = self._compilations[repr(config)] = Compilation(warm_up, threads)
            return compilation.future
        return no_build()

    def __call__(self, config: Config) -> Measurement:
        try:
            return self._measure(config)
        except Exception as error:
            try:
                self._synchronise()
            except Exception as fault:
                self.is_broken = True
                raise Broken(
                    f"it left the GPU unusable: {str(fault).strip().splitlines()[0]}"
                ) from error
            if not isinstance(error, _Failed):
                raise
            cause = error.__cause__ or error
            if isinstance(cause, _PASSING):
                raise cause from cause.__cause__
            self.first_error = self.first_error or cause
            return failure_of(cause)

    def _synchronise(self) -> None:
        if self._gpu is not None:
            triton.runtime.driver.active.get_device_interface().synchronize()

    def _mismatch(self, launch: Callable[..., None]) -> str | None:
        """Launches it once, and says how an output is wrong, if any is."""
        wrong = list[str]()
        for each in self._outputs:
            each.prepare()
        launch(lambda: wrong.extend(filter(None, (each.mismatch() for each in self._outputs))))
        self._synchronise()
        return next(iter(wrong), None)

    def is_right(self, values: Config) -> bool:
        """Whether it launches, and gives the reference's outputs."""
        config = self._candidates.config(values)
        with suppress(_Failed):
            return not self._mismatch(partial(self._launch, config, *self._bound(config)))
        return False

    def _measure(self, values: Config) -> Measurement:
        config, is_repeat = self._candidates.config(values), repr(values) in self._measured
        self._measured.add(repr(values))
        if compilation := self._compilations.pop(repr(values), None):
            try:
                compilation.finish()
            except Exception as error:
                raise _Failed from error
        launch = partial(self._launch, config, *self._bound(config))
        if wrong := self._mismatch(launch):
            return Measurement.of_failure(WRONG, wrong)
        seconds = self._timer.seconds(launch, is_repeat)
        self._synchronise()
        found = Measurement({"time": seconds})
        if self._is_metered and self._gpu is not None:
            found = metrics.with_energy(seconds, timers.metered(launch, seconds, self._gpu))
        return measurement_of(found.metrics, self._wanted) if found.status == OK else found

    def _launch(
        self,
        config: triton.Config,
        keywords: dict[str, Any],
        named: dict[str, Any],
        check: Callable[[], None] | None = None,
    ) -> None:
        """With the hooks in Triton's order. `check` sees the outputs before they are restored."""
        if config.pre_hook:
            config.pre_hook(named)
        self._tuner.pre_hook(named)
        exception = None
        try:
            self._tuner.fn.run(*self._args, **keywords)
        except Exception as error:
            exception = error
            raise _Failed from error
        else:
            if check:
                check()
        finally:
            self._tuner.post_hook(named, exception=exception)
