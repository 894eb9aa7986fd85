"""What optidyno needs from a GPU library: load, allocate, copy, launch."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from types import TracebackType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import BackendUnavailable, InvalidInput
from optidyno.devices.cuda import driver
from optidyno.devices.cuda.pinned import pinned

Launch = Callable[..., None]
"""Queues a kernel. Its arguments are Python numbers, and bytes for a struct."""

Shape = int | tuple[int, ...]


def in_3d(shape: Shape) -> tuple[int, ...]:
    return (*(shape if isinstance(shape, tuple) else [shape]), 1, 1)[:3]


class Runtime(ABC):
    """Use it in a `with` block, which makes the device current and frees all memory at the end."""

    def __init__(self, ordinal: int) -> None:
        self.device = driver.device(ordinal)
        self._allocations: list[Any] = []
        self._pinned = ExitStack()

    def __enter__(self) -> Self:
        self._activate()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._allocations.clear()
        with suppress(BackendUnavailable):  # after a kernel's fault, which is the error to show
            self._pinned.close()
        self._deactivate()

    def pinned(self, size: int) -> NDArray[np.uint8]:
        """Host memory that kernels can use. It must not be touched after the `with` block."""
        return self._pinned.enter_context(pinned(size))

    def allocate(self, size: int) -> int:
        """The address of that many uninitialised bytes."""
        allocation = self._allocate(size)
        if allocation is None:
            raise InvalidInput(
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
        self._copy_in(address, np.ascontiguousarray(array))

    def download(self, address: int, count: int, dtype: Any) -> NDArray[Any]:
        """Waits for the queued kernels first."""
        array = np.empty(count, dtype)
        self.read_into(array, address)
        return array

    def read_into(self, array: NDArray[Any], address: int) -> None:
        """As `download`, into a contiguous array."""
        self._copy_out(array, address)

    @abstractmethod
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
