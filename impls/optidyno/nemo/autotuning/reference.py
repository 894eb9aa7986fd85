"""Checks a kernel's outputs against what a reference says that they must be."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import torch

from optidyno.core.errors import InvalidInput
from optidyno.nemo.autotuning.settings import Settings

_TOLERANCES = {8: 1e-9, 4: 1e-2, 2: 1e-2, 1: 0.25}
"""By the bytes in a number. Triton multiplies float32 matrices with ten bits, as for float16."""
_BFLOAT16 = 0.05
_HINT = ". If the kernel reads it, or rightly leaves part of it, name it in restore_value"


class Output:
    """An argument that the kernel writes."""

    def __init__(
        self, name: str, tensor: Any, expected: Any, is_read: bool, settings: Settings
    ) -> None:
        if not isinstance(tensor, torch.Tensor):
            raise InvalidInput(f"the reference gave {name!r}, which is no tensor of the kernel's")
        expected = torch.as_tensor(expected, device=tensor.device).detach()
        if expected.shape != tensor.shape:
            shapes = f"{tuple(expected.shape)}, and the argument's is {tuple(tensor.shape)}"
            raise InvalidInput(f"the reference gave {name!r} with the shape {shapes}")
        self._name, self._tensor, self._is_read = name, tensor.detach(), is_read
        self._expected, self._initial = self._wide(expected).clone(), self._tensor.clone()
        self._rtol = self._atol = 0.0
        if tensor.is_floating_point() and tensor.numel():
            is_coarse = tensor.dtype == torch.bfloat16
            usual = _BFLOAT16 if is_coarse else _TOLERANCES[tensor.element_size()]
            sizes = self._expected.nan_to_num(0, 0, 0).abs()
            self._rtol = usual if settings.rtol is None else settings.rtol
            self._atol = (
                self._rtol * float(sizes.mean()) if settings.atol is None else settings.atol
            )

    def _wide(self, values: Any) -> Any:
        """In a type that PyTorch can compare."""
        is_narrow = self._tensor.is_floating_point() and self._tensor.element_size() < 4
        return values.to(torch.float32 if is_narrow else self._tensor.dtype)

    def prepare(self) -> None:
        """Makes every element wrong, so that a kernel that writes only some is caught."""
        if self._is_read:
            self.restore()
        elif self._tensor.is_floating_point():
            self._tensor.copy_(torch.where(self._expected.isnan(), 0, torch.nan))
        else:
            self._tensor.copy_(self._expected == 0)

    def restore(self) -> None:
        self._tensor.copy_(self._initial)

    def mismatch(self) -> str | None:
        """How it differs from the expected, or None if it does not."""
        found, expected = self._wide(self._tensor), self._expected
        if found.is_floating_point():
            is_wrong = ~torch.isclose(found, expected, self._rtol, self._atol, equal_nan=True)
        else:
            is_wrong = found != expected
        if not (count := int(is_wrong.sum())):
            return None
        first = int(is_wrong.flatten().byte().argmax())
        has, wanted = (each.flatten()[first].item() for each in (found, expected))
        hint = _HINT if math.isnan(has) and not self._is_read else ""
        return (
            f"in {self._name}, {count:,} of {found.numel():,} elements are wrong; the first has "
            f"{has:.6g} for {wanted:.6g}{hint}"
        )


def _storage(argument: Any) -> int | None:
    """The same for two arguments that share their memory."""
    return argument.untyped_storage().data_ptr() if isinstance(argument, torch.Tensor) else None


def outputs_of(
    settings: Settings, arguments: Mapping[str, Any], read: Collection[str]
) -> list[Output]:
    """Calls the reference. `read` are the arguments whose first values the kernel needs."""
    if settings.reference is None:
        return []
    expected = settings.reference(dict(arguments))
    if not (isinstance(expected, Mapping) and expected):
        raise InvalidInput(
            'the reference must return a dict of the outputs by name, such as {"out": x + y}, '
            f"not {expected!r:.80}"
        )
    kept = {_storage(arguments.get(name)) for name in read}
    return [
        Output(name, arguments.get(name), value, _storage(arguments.get(name)) in kept, settings)
        for name, value in expected.items()
    ]
