"""Compiles a kernel and all that it calls as one LLVM module.

Numba would optimise each function together with its callees, and make machine code of that, at
every level of the calls. Only the top one's is ever run.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core import codegen, compiler, compiler_machinery, lowering, typed_passes

from optidyno.devices.cpu import overheads


class _Callee(codegen.JITCodeLibrary):  # type: ignore[misc]
    """A function's IR, as it was written."""

    def add_llvm_module(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        self._final_module.link_in(module)

    def finalize(self) -> None:
        self._finalized = True


class _Kernel(_Callee):
    """A function that Python calls, with its wrapper."""

    unrolls: bool

    def finalize(self) -> None:
        self._codegen._check_llvm_bugs()
        module = self._final_module
        own = {each.name for each in module.functions if not each.is_declaration}
        self._link_callees()
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # long, and run once for each call
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
            elif function.name not in own and not function.is_declaration:
                function.linkage = "internal"
        options = llvm.create_pipeline_tuning_options(speed_level=3 if self.unrolls else 2)
        options.loop_vectorization, options.slp_vectorization = True, False
        options.loop_unrolling = options.loop_interleaving = self.unrolls
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        builder.getModulePassManager().run(module, builder)
        self._finalize_final_module()

    def _link_callees(self) -> None:
        libraries = list(dict.fromkeys(self._linking_libraries))
        for library in libraries:
            if isinstance(library, _Callee):
                callees = dict.fromkeys(library._linking_libraries)
                libraries += [each for each in callees if each not in libraries]
                self._final_module.link_in(library._final_module, preserve=True)
            else:  # one of Numba's own
                self._final_module.link_in(library._get_module_for_linking(), preserve=True)


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "lowering_for_one_module"

    @property
    def lowering_class(self) -> Any:
        return lambda *args, metadata: metadata.pop("lowering")(*args, metadata=metadata)

    def run_pass(self, state: Any) -> bool:
        is_callee = state.flags.no_compile = state.flags.no_cpython_wrapper
        kind = _Callee if is_callee else _Kernel
        state.library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.unrolls = state.metadata.pop("unrolls")
        state.library.enable_object_caching()
        super().run_pass(state)
        if is_callee:  # Numba looks a function up by its entry point, which must be a built-in
            state.cr = state.cr._replace(cfunc=object().__dir__)
            state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [state.library])
        return True


class Pipeline(compiler.CompilerBase):  # type: ignore[misc]
    """For a kernel and for each function that it calls. Subclasses may set the first three."""

    lower: Any = lowering.Lower
    unrolls = True

    def passes(self) -> list[Any]:
        usual = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        return [each for each, _ in usual.passes]

    def define_pipelines(self) -> list[Any]:
        self.state.metadata.update(lowering=self.lower, unrolls=self.unrolls)
        manager = compiler_machinery.PassManager("one module")
        for each in self.passes():
            manager.add_pass(_Lowering if each is typed_passes.NativeLowering else each)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Any) -> Any:
        if self.state.flags.no_cpython_wrapper:  # a callee, so within its kernel's call
            return super().compile_extra(function)
        return overheads.call_lean(super().compile_extra, function)
