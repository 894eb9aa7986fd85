"""Passes a NamedTuple by its address.

Numba would pass each of its words to each function, and copy them all to read one, which is slow
both to compile and to run.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model


class Reference(types.Type):  # type: ignore[misc]
    """It has only the tuple's attributes. `is_constant` promises that its memory never changes."""

    def __init__(self, target: Any, is_constant: bool = False) -> None:
        self.target, self.is_constant = target, is_constant
        super().__init__(f"{'Constant' * is_constant}Reference({target})")


@intrinsic
def reference(typing: Any, value: Any) -> Any:
    """To a copy on the stack, which lasts until the caller returns or comes to this call again."""
    return Reference(value)(value), lambda _, code, __, args: cgutils.alloca_once_value(code, *args)


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        return dict(zip(kind.target.fields, kind.target, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _load_field(context: Any, code: Any, kind: Reference, address: Any, name: str) -> Any:
    field = code.load(cgutils.gep_inbounds(code, address, 0, kind.target.fields.index(name)))
    if kind.is_constant:
        field.set_metadata("invariant.load", code.module.add_metadata([]))
    return field
