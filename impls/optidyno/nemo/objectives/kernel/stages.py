"""A kernel's two stages: compiling a configuration, and measuring what was compiled."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

from optidyno.nemo.history import FAILED, Measurement
from optidyno.nemo.objectives.kernel.timing import Variant
from optidyno.nemo.types import Config
from optidyno.nemo.workers.builds import Staged, no_build

Recipe = tuple[str, tuple[str, ...]]
"""The kernel's name and the compiler's options."""
Launch = tuple[tuple[int, ...], tuple[int, ...], int]
"""The grid, the block and the shared bytes."""


class Stages(Staged):
    """Only `compile` runs on other threads, where NVRTC lets go of the interpreter's lock."""

    def __init__(
        self,
        describe: Callable[[Config], tuple[Launch, Recipe]],
        compile: Callable[[Recipe], tuple[bytes, str]],
        measure: Callable[[Variant], Measurement],
    ) -> None:
        self._describe, self._compile, self._measure = describe, compile, measure
        self._builds: dict[Recipe, Future[tuple[bytes, str]]] = {}

    def build(self, config: Config, threads: Executor) -> Future[Any]:
        try:
            recipe = self._describe(config)[1]
        except Exception:  # from one of the user's functions, which will fail again when measured
            return no_build()
        if recipe not in self._builds:
            self._builds[recipe] = threads.submit(self._compile, recipe)
        return self._builds[recipe]

    def __call__(self, config: Config) -> Measurement:
        try:
            launch, recipe = self._describe(config)
            build = self._builds.pop(recipe, None)
            cubin, name = build.result() if build else self._compile(recipe)
        except Exception as error:  # from the compiler, or from one of the user's functions
            return Measurement.of_failure(FAILED, f"{type(error).__name__}: {error}")
        return self._measure(Variant(cubin, name, *launch))
