"""A quicker compiler for code that is all integers and indexing, in short or vectorised loops."""

import copy
from functools import partial
from typing import Any

from numba import types
from numba.core import lowering, typed_passes, untyped_passes

from optidyno.devices.cpu import one_module
from optidyno.devices.cpu.references import Reference

_signatures: dict[Any, Any] = {}


def _signature(context: Any, function: Any, args: Any, named: Any) -> Any:
    """Numba would try every overload of an operator, NumPy's too, each time that it meets one."""
    if named or not isinstance(function, types.Function):
        return context.resolve_function_type(function, args, named)
    if _signatures.get(key := (function, *args)) is None:
        _signatures[key] = context.resolve_function_type(function, args, named)
    return _signatures[key]


class _Lower(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        if not self.flags.forceinline:
            self.function.attributes.add("noinline")  # or LLVM optimises it again in each caller
            for kind, argument in zip(self.fndesc.argtypes, self.fnargs, strict=True):
                if isinstance(kind, Reference):  # nothing writes to its tuple
                    argument.add_attribute("noalias")

    def lower_binop(self, result: Any, expression: Any, operator: Any) -> Any:
        """As Numba's, but with the signature that is remembered."""
        context, names = self.context, (expression.lhs.name, expression.rhs.name)
        function = context.typing_context.resolve_value_type(operator)
        kinds = self.fndesc.calltypes[expression].args
        signature = _signature(context.typing_context, function, kinds, {})
        operands = [
            context.cast(self.builder, self.loadvar(name), self.typeof(name), kind)
            for name, kind in zip(names, signature.args, strict=True)
        ]
        value = context.get_function(function, signature)(self.builder, operands)
        return context.cast(self.builder, value, signature.return_type, result)


class Pipeline(one_module.Pipeline):
    lower, unrolls = _Lower, False

    def passes(self) -> list[Any]:
        """Numba's others are for closures, exceptions, array expressions and reference counts."""
        return [
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.DeadBranchPrune,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.NativeLowering,
            typed_passes.NoPythonBackend,
        ]

    def compile_extra(self, function: Any) -> Any:
        usual = self.state.typingctx
        self.state.typingctx = copy.copy(usual)
        self.state.typingctx.resolve_function_type = partial(_signature, usual)
        return super().compile_extra(function)
