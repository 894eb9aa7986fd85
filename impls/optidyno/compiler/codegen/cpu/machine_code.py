"""Has LLVM make and load the code for this CPU. It is kept on disk, and in the process."""

import re
from dataclasses import dataclass
from functools import cache as remembered
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

import llvmlite
from llvmlite import binding

from optidyno.compiler.codegen.cpu import c_library, llvm, phases
from optidyno.compiler.codegen.cpu.operations import ENTRY_POINT
from optidyno.compiler.codegen.cpu.phases import Phases
from optidyno.compiler.codegen.cpu.vector_math import load_from_libmvec
from optidyno.compiler.codegen.text import to_text
from optidyno.compiler.ir import Program
from optidyno.devices import cache

_MOST_LOADED = 64
_VECTOR_SYMBOL = re.compile(rb"_ZGVdN\w+")

_loaded: dict[str, "MachineCode"] = {}
_lock = Lock()


@dataclass(frozen=True)
class MachineCode:
    engine: Any
    """Keeps it alive."""

    def address(self, name: str = ENTRY_POINT) -> int:
        return int(self.engine.get_function_address(name))


def machine_code(form: Program | Phases, gene_size: int, item_size: int) -> MachineCode:
    """Programs that differ only in their data and their parameters share it."""
    if isinstance(form, Phases):
        text = to_text(form.split.program) + form.split.signature()
        write = partial(phases.to_llvm, form, gene_size, item_size)
    else:
        text, write = to_text(form), partial(llvm.to_llvm, form, gene_size, item_size)
    key = cache.key_of(_toolchain(), gene_size, item_size, text)
    with _lock:
        if (code := _loaded.pop(key, None)) is None:
            code = _load(cache.fetch(key, lambda: _compile(write())))
        _loaded[key] = code
        if len(_loaded) > _MOST_LOADED:
            del _loaded[next(iter(_loaded))]
    return code


@remembered
def _toolchain() -> str:
    """All else that the code depends on."""
    compiler = Path(__file__).parents[2]
    patterns = "codegen/cpu/*.py", "codegen/*.py", "passes/*.py", "ir.py"
    files = [path for each in patterns for path in compiler.glob(each)]
    sources = (each.read_bytes() for each in sorted(files))
    cpu = binding.get_process_triple(), binding.get_host_cpu_name(), _features()
    libraries = [load_from_libmvec(f"_ZGVdN4v_{name}") for name in ("log", "tanh")]
    return cache.key_of(llvmlite.__version__, cpu, libraries, *sources)


def _features() -> str:
    return str(binding.get_host_cpu_features().flatten())


def _target() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    return binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
        cpu=binding.get_host_cpu_name(), features=_features(), opt=2, jit=True
    )


def _compile(text: str) -> bytes:
    machine, module = _target(), binding.parse_assembly(text, binding.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = binding.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.loop_unrolling = False
    passes = binding.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    return bytes(machine.emit_object(module))


def _load(code: bytes) -> MachineCode:
    c_library.bind()
    for symbol in set(_VECTOR_SYMBOL.findall(code)):
        load_from_libmvec(symbol.decode())
    engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _target())
    engine.add_object_file(binding.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return MachineCode(engine)
