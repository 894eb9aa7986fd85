"""What optidyno needs from a GPU library: load, allocate, copy, launch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from types import TracebackType
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import BackendUnavailable, InvalidInput
from optidyno.devices.cuda import driver, extras, nvrtc
from optidyno.devices.cuda.pinned import pinned

Launch = Callable[..., None]
"""Queues a kernel. Its arguments are Python numbers, and bytes for a struct."""

Shape = int | tuple[int, ...]
Answer = TypeVar("Answer")


class OutOfMemory(InvalidInput, BackendUnavailable):
    """The problem is too large, or another program has filled the GPU."""


def one_line(error: BaseException) -> str:
    return " ".join(str(error).replace("=" * 8, "").split())[:200] or type(error).__name__


def in_3d(shape: Shape) -> tuple[int, ...]:
    return (*(shape if isinstance(shape, tuple) else [shape]), 1, 1)[:3]


class Runtime(ABC):
    """Use it in a `with` block, which makes the device current and frees all memory at the end.

    The library's own errors come out as `BackendUnavailable`.
    """

    errors: ClassVar[type[Exception]] = RuntimeError
    """The base of those errors."""
    _tried: ClassVar[set[tuple[type, driver.Device]]] = set()

    def __init__(self, ordinal: int) -> None:
        self.device = driver.device(ordinal)
        self._allocations: list[Any] = []
        self._pinned = ExitStack()

    def __enter__(self) -> Self:
        try:
            self._call(self._activate)
            if (type(self), self.device) not in self._tried:
                self._try_a_kernel()
        except BackendUnavailable as reason:
            raise BackendUnavailable(
                f"{reason}; if no other program is holding the GPU, update the driver, "
                f"or {extras.remedy(self.device.architecture)}"
            ) from reason
        return self

    def _try_a_kernel(self) -> None:
        """So that a driver which refuses the compiler's code does so before a search begins."""
        try:
            self.kernel(nvrtc.empty_kernel(self.device.architecture), "empty", ["i"], 1, 1)(0)
        except BaseException:
            self._call(self._deactivate)
            raise
        self._tried.add((type(self), self.device))

    def _call(self, function: Callable[..., Answer], *args: Any) -> Answer:
        try:
            return function(*args)
        except self.errors as error:
            raise BackendUnavailable(f"the {self.device.name} gave {one_line(error)}") from error

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._allocations.clear()
        with suppress(BackendUnavailable):  # after a kernel's fault, which is the error to show
            self._pinned.close()
        self._call(self._deactivate)

    def pinned(self, size: int) -> NDArray[np.uint8]:
        """Host memory that kernels can use. It must not be touched after the `with` block."""
        return self._pinned.enter_context(pinned(size))

    def allocate(self, size: int) -> int:
        """The address of that many uninitialised bytes."""
        allocation = self._call(self._allocate, size)
        if allocation is None:
            raise OutOfMemory(
                f"the {self.device.name} has no room for another {size / 2**30:,.1f} GiB; "
                "use a smaller population or problem"
            )
        self._allocations.append(allocation[0])
        return allocation[1]

    def upload(self, array: NDArray[Any]) -> int:
        address = self.allocate(array.nbytes)
        self.overwrite(address, array)
        return address

    def overwrite(self, address: int, array: NDArray[Any]) -> None:
        self._call(self._copy_in, address, np.ascontiguousarray(array))

    def download(self, address: int, count: int, dtype: Any) -> NDArray[Any]:
        """Waits for the queued kernels first."""
        array = np.empty(count, dtype)
        self.read_into(array, address)
        return array

    def read_into(self, array: NDArray[Any], address: int) -> None:
        """As `download`, into a contiguous array."""
        self._call(self._copy_out, array, address)

    def kernel(
        self,
        cubin: bytes,
        name: str,
        parameters: Sequence[str],
        blocks: Shape,
        threads: Shape,
        shared_bytes: int = 0,
    ) -> Launch:
        """`parameters` are the arguments' `struct` codes, with "Q" for an address."""
        launch = self._call(self._kernel, cubin, name, parameters, blocks, threads, shared_bytes)
        return partial(self._call, launch)

    @staticmethod
    @abstractmethod
    def check_driver() -> None:
        """Raises the library's error if it cannot use the driver. It opens no context."""

    @abstractmethod
    def _kernel(
        self,
        cubin: bytes,
        name: str,
        parameters: Sequence[str],
        blocks: Shape,
        threads: Shape,
        shared_bytes: int,
    ) -> Launch: ...

    @abstractmethod
    def _activate(self) -> None: ...

    @abstractmethod
    def _deactivate(self) -> None: ...

    @abstractmethod
    def _allocate(self, size: int) -> tuple[object, int] | None:
        """An object that frees the memory when dropped, and its address; None if it is full."""

    @abstractmethod
    def _copy_in(self, address: int, array: NDArray[Any]) -> None: ...

    @abstractmethod
    def _copy_out(self, array: NDArray[Any], address: int) -> None: ...
