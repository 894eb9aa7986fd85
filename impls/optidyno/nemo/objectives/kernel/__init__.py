"""A CUDA kernel. It is compiled here, and run in a process that can be replaced if it faults."""

import copy
import hashlib
import json
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optidyno.core import checks, files
from optidyno.core.errors import BackendUnavailable, InvalidInput
from optidyno.devices.cuda import driver, nvrtc, selection
from optidyno.nemo import macros
from optidyno.nemo.objectives import Measure, Objective
from optidyno.nemo.objectives.kernel import metrics
from optidyno.nemo.objectives.kernel.gpus import Gpus
from optidyno.nemo.objectives.kernel.stages import Launch, Recipe, Stages
from optidyno.nemo.objectives.kernel.timing import Argument, Setup
from optidyno.nemo.objectives.kernel.worker import Worker
from optidyno.nemo.spaces.space import Space
from optidyno.nemo.types import Config
from optidyno.nemo.workers import Workers
from optidyno.nemo.workers.executors import Submitted

_RUNTIMES = ("cupy", "pycuda")
_TIMEOUT = 60.0
_MOST_SOURCE_BYTES, _CUBINS_KEPT = 2**24, 512

why_no_runtime = partial(selection.why_no_runtime, is_own=False)


@dataclass(frozen=True, eq=False)
class Output:
    """An argument that the kernel writes, and what it must hold afterwards."""

    expected: ArrayLike
    """What it must hold after one launch."""
    initial: ArrayLike | None = None
    """For a kernel that updates in place. Otherwise every element starts out wrong."""


def _array(place: int, given: Any) -> NDArray[Any]:
    array = np.array(given, order="C")
    if array.dtype.kind not in "biufc" or not array.size:
        raise InvalidInput(f"argument {place} must be a NumPy array of numbers, and not empty")
    return array


def _poison(expected: NDArray[Any]) -> NDArray[Any]:
    if expected.dtype.kind in "biu":
        return np.asarray(~expected)
    return np.where(np.isnan(expected), 0, np.nan).astype(expected.dtype)


def _argument(place: int, given: Any) -> Argument:
    if isinstance(given, Output):
        expected = _array(place, given.expected)
        if given.initial is None:
            return Argument(_poison(expected), expected)
        if (initial := _array(place, given.initial)).shape != expected.shape:
            raise InvalidInput(f"argument {place}'s initial and expected values differ in shape")
        return Argument(initial, expected)
    if isinstance(given, np.ndarray):
        return Argument(_array(place, given))
    if isinstance(given, np.generic) and given.dtype.kind in "biuf" and given.itemsize <= 8:
        return Argument(given)
    raise InvalidInput(
        f"argument {place} must be a NumPy array, an Output, or a NumPy scalar that gives its "
        f"C type, such as np.int32(n); it is {given!r:.60}"
    )


def _of(setting: Any, config: Config) -> Any:
    return setting(dict(config)) if callable(setting) else setting


def _shape(name: str, given: Any) -> tuple[int, ...]:
    sizes = given if isinstance(given, tuple | list) else [given]
    if not 1 <= len(sizes) <= 3:
        raise InvalidInput(f"{name} must have one to three sizes, not {given!r:.80}")
    return tuple(checks.count(name, each, 2**31 - 1) for each in sizes)


class Kernel(Objective):
    """Its metrics are "time" in seconds, and "power" and "energy" if either is ranked.

    Args:
        source: CUDA C++, or a `Path` to it.
        name: The kernel's, with any template arguments.
        arguments: NumPy arrays and scalars, and at least one `Output`.
        grid, block, shared_bytes: The launch's shape.
        defines: The macros. By default, each parameter is one.
        options: For NVRTC, such as "--use_fast_math".
        rtol, atol: How far a floating-point output may be from the expected, as in `np.isclose`.
        runtime: "auto", "cupy" or "pycuda".
        device: The GPU's number in CUDA, or a list of like GPUs, which then measure at once.

    `name` and everything from `grid` to `options` may be a function of the configuration.
    """

    units = metrics.UNITS
    executor_remedy = "for several GPUs, give it device=[0, 1]"

    def __init__(
        self,
        source: str | PathLike[str],
        name: str | Callable[[Config], str],
        arguments: Sequence[Any],
        *,
        grid: Any,
        block: Any,
        shared_bytes: int | Callable[[Config], int] = 0,
        defines: Mapping[str, Any] | Callable[[Config], Mapping[str, Any]] = dict,
        options: Sequence[str] | Callable[[Config], Sequence[str]] = (),
        rtol: float = 1e-5,
        atol: float = 1e-8,
        runtime: str = "auto",
        device: int | Sequence[int] = 0,
    ) -> None:
        self._folders: list[Path] = []
        if not isinstance(source, str):
            path = checks.path("source", source)
            source, self._folders = files.read_text(path, _MOST_SOURCE_BYTES), [path.parent]
        if not isinstance(arguments, list | tuple):
            raise InvalidInput("arguments must be a list, with an entry for each of the kernel's")
        self._arguments = [_argument(*each) for each in enumerate(arguments)]
        if all(each.expected is None for each in self._arguments):
            raise InvalidInput("no argument is an Output, so a wrong kernel could not be told")
        self._source, self._name, self._defines, self._options = source, name, defines, options
        self._grid, self._block, self._shared_bytes = grid, block, shared_bytes
        self._tolerances = checks.real("rtol", rtol, 0), checks.real("atol", atol, 0)
        self._runtime = checks.one_of("runtime", runtime, ("auto", *_RUNTIMES))
        listed = device if isinstance(device, list | tuple | range) else [device]
        self._devices = [int(checks.real("device", each, 0, 2**16)) for each in listed]
        if not listed or len(set(self._devices)) < len(listed):
            raise InvalidInput(f"device must name each GPU once, not {device!r:.80}")
        self._compiled = lru_cache(_CUBINS_KEPT)(self._compile)
        shapes = [(each.value.dtype.str, each.value.shape) for each in self._arguments]
        scalars = [str(each.value) for each in self._arguments if each.is_scalar]
        described = json.dumps([source, name if isinstance(name, str) else None, shapes, scalars])
        self.identity = hashlib.sha256(described.encode()).hexdigest()

    @property
    def _device(self) -> int:
        return self._devices[0]

    def on(self, device: str | None) -> Self:
        if device in (None, "cuda"):
            return self
        if device == "cpu":
            raise InvalidInput('a Kernel runs on a GPU, so device must be "cuda" or "cuda:N"')
        moved = copy.copy(self)
        moved._devices = [int(str(device).partition(":")[2])]
        if self._devices not in ([0], moved._devices):
            own = ", ".join(map(str, self._devices))
            raise InvalidInput(f"device is {device!r}, but the Kernel's own is {own}")
        return moved

    def compile(self, config: Config, architecture: int | None = None) -> bytes:
        """The cubin, which is kept. With an architecture such as 90, it needs no GPU."""
        architecture = architecture or driver.device(self._device).architecture
        return self._compiled(*self._recipe(config), architecture)[0]

    def _recipe(self, config: Config) -> Recipe:
        options = _of(self._options, config)
        options = [options] if isinstance(options, str) else options
        defines = [macros.flag(*each) for each in _of(self._defines, config).items()]
        return str(_of(self._name, config)), (*defines, *filter(None, map(str, options)))

    def _compile(self, name: str, options: tuple[str, ...], architecture: int) -> tuple[bytes, str]:
        folders = [*self._folders, *nvrtc.header_folders(architecture)]
        options = (*options, *(f"-I{each}" for each in folders))
        return nvrtc.compile_source(self._source, "kernel.cu", options, architecture, kernel=name)

    @contextmanager
    def open(self, space: Space, wanted: Sequence[str], timeout: float | None) -> Iterator[Measure]:
        metrics.require_known(wanted)
        names = _RUNTIMES if self._runtime == "auto" else [self._runtime]
        if not (runtime := next((name for name in names if not why_no_runtime(name)), None)):
            raise BackendUnavailable(f"cannot run a kernel: {why_no_runtime(names[0])}")
        first, *others = map(driver.device, self._devices)
        for other in others:
            if (other.name, other.multiprocessors) != (first.name, first.multiprocessors):
                raise InvalidInput(
                    f"GPU {first.ordinal} ({first.name}) and GPU {other.ordinal} ({other.name}) "
                    "are unlike, so their timings cannot be compared; tune on each apart"
                )
        is_metered, workers = metrics.are_metered(wanted), []
        for device in self._devices:
            metrics.require_meter(wanted, device)
            setup = Setup(runtime, device, self._arguments, *self._tolerances, is_metered)
            workers.append(Worker(setup, timeout or _TIMEOUT))
        with closing(Gpus(workers)) as gpus:
            yield Stages(
                self._describe,
                lambda recipe: self._compiled(*recipe, first.architecture),
                gpus.measure,
            )

    @contextmanager
    def open_workers(
        self, space: Space, wanted: Sequence[str], timeout: float | None, workers: Any
    ) -> Iterator[Workers]:
        with ExitStack() as stack:
            if len(self._devices) == 1:
                yield stack.enter_context(super().open_workers(space, wanted, timeout, workers))
                return
            # Each thread compiles its configuration, and then waits for a GPU.
            threads = ThreadPoolExecutor(max(len(self._devices), workers or 1), "optidyno-kernel")
            stack.callback(threads.shutdown, wait=False, cancel_futures=True)
            measure = stack.enter_context(self.open(space, wanted, timeout))
            yield Submitted(measure, threads, None)

    def _describe(self, config: Config) -> tuple[Launch, Recipe]:
        grid = _shape("grid", _of(self._grid, config))
        block = _shape("block", _of(self._block, config))
        shared = checks.real("shared_bytes", _of(self._shared_bytes, config), 0, 2**31 - 1)
        return (grid, block, math.ceil(shared)), self._recipe(config)
