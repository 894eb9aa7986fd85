"""Numba's decorators for kernels whose loops have only a few passes.

LLVM would unroll and vectorise each loop, which makes them slower to run, and to compile.
"""

from typing import Any

import numba
from numba.core import compiler, compiler_machinery, lowering, typed_passes

from optidyno.devices.cpu import jit


class _Lower(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name, lowering_class = "lowering_for_size", _Lower


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        usual = typed_passes.NativeLowering
        manager.passes = [(_Lowering if n is usual else n, text) for n, text in manager.passes]
        manager.finalize()
        return [manager]


internal = numba.njit(pipeline_class=Pipeline, **jit.INTERNAL)
inlined = numba.njit(pipeline_class=Pipeline, forceinline=True, **jit.INTERNAL)
