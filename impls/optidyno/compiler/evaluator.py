"""An objective as machine code for this CPU."""

import ctypes
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from llvmlite import binding
from numba.core.compiler_lock import global_compiler_lock
from numpy.typing import NDArray

from optidyno.compiler.program import Program, padded
from optidyno.compiler.refusal import Unsupported
from optidyno.compiler.to_cuda import to_cuda
from optidyno.compiler.to_llvm import ENTRY_POINT, LANES, to_llvm
from optidyno.jit import aligned_zeros

_MAX_SCRATCH_BYTES = 2**31
_SIGNATURE = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 6)


@dataclass(frozen=True, eq=False)
class Evaluator:
    """The function at `address` is `void (rows, count, costs, reals, ints, scratch)`.

    `rows` holds `LANES` addresses of padded rows, all valid; the first `count` are wanted.
    """

    address: int
    owner: object
    """Keeps the machine code alive."""
    scratch_bytes: int
    reals: NDArray[Any]
    ints: NDArray[np.int64]
    faults: list[str]

    def scratch(self) -> NDArray[np.uint8]:
        """One for each thread."""
        return aligned_zeros(self.scratch_bytes, np.uint8)

    def costs(self, points: NDArray[Any]) -> NDArray[Any]:
        count, dim = points.shape
        rows = np.zeros((count, padded(dim)), self.reals.dtype)
        rows[:, :dim] = points
        costs, scratch = np.empty(count + LANES, rows.dtype), self.scratch()
        for first in range(0, count, LANES):
            members = np.minimum(np.arange(first, first + LANES), count - 1)
            group = rows.ctypes.data + rows.strides[0] * members
            _SIGNATURE(self.address)(
                group.ctypes.data,
                min(LANES, count - first),
                *(array.ctypes.data for array in (costs[first:], self.reals, self.ints, scratch)),
            )
        return costs[:count]


def compile_program(program: Program, dtype: np.dtype[Any]) -> Evaluator:
    engine, scratch_bytes = _machine_code(_ByContent(program), dtype.itemsize)
    with np.errstate(over="ignore"):
        reals = program.reals.astype(dtype, copy=False)
    address = engine.get_function_address(ENTRY_POINT)
    return Evaluator(address, engine, scratch_bytes, reals, program.ints.copy(), program.faults)


class _ByContent:
    """Equal for programs that differ only in their data, so new data needs no new code."""

    def __init__(self, program: Program) -> None:
        self.program: Program | None = program
        self._text = f"{program.dim}\n{to_cuda(program)}"

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByContent) and self._text == other._text


@lru_cache(maxsize=64)
def _machine_code(key: _ByContent, item_size: int) -> tuple[Any, int]:
    assert key.program is not None
    text, scratch_bytes = to_llvm(key.program, item_size)
    key.program = None  # the cache must not hold on to the user's data
    if scratch_bytes > _MAX_SCRATCH_BYTES:
        raise Unsupported(f"needs over {_MAX_SCRATCH_BYTES >> 30} GiB of working arrays")
    with global_compiler_lock:  # Numba shares this LLVM context
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_default_triple().create_target_machine(
            cpu=binding.get_host_cpu_name(),
            features=binding.get_host_cpu_features().flatten(),
            opt=2,
            jit=True,
        )
        module = binding.parse_assembly(text)
        module.triple, module.data_layout = machine.triple, str(machine.target_data)
        module.verify()
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.loop_unrolling = False
        passes = binding.create_pass_builder(machine, options)
        passes.getModulePassManager().run(module, passes)
        engine = binding.create_mcjit_compiler(module, machine)
        engine.finalize_object()
    return engine, scratch_bytes
