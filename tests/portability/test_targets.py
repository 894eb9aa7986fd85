"""The code that the compiler writes, made for ARM, wherever the tests are running."""

import sys

import numpy as np
import pytest
from llvmlite import binding
from scipy import special

from optidyno.compiler.codegen.cpu import llvm, machine_code, phases, vector_math
from optidyno.compiler.frontend.staging import stage
from optidyno.compiler.passes import splitting

DATA = np.linspace(0, 1, 100_000)


def objective(x):
    rest = special.j0(x[0]) + np.hypot(x[0], x[1]) + int(x[1]) // 3 + np.log(x[1])
    return np.sum((np.sin(x[0] * DATA) - np.exp(x[1] * DATA)) ** 2) + rest


@pytest.mark.skipif(sys.platform == "win32", reason="llvmlite makes only ELF there")
@pytest.mark.parametrize("triple", ["aarch64-unknown-linux-gnu", "arm64-apple-darwin"])
@pytest.mark.parametrize("sizes", [(4, 4), (8, 8)])
def test_it_compiles_with_no_symbol_that_only_glibc_has(monkeypatch, triple, sizes):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        target = binding.Target.from_triple(triple)
    except RuntimeError as error:
        pytest.skip(str(error))
    monkeypatch.setattr(machine_code, "_target", lambda: target.create_target_machine(jit=True))
    monkeypatch.setattr(vector_math, "load_from_libmvec", lambda symbol: False)
    program = stage(objective, (), np.zeros(2), np.full(2, 2.0))
    shared = phases.Phases(splitting.split(program, splitting.CPU))
    for text in (llvm.to_llvm(program, *sizes), phases.to_llvm(shared, *sizes)):
        code = machine_code._compile(text)
        assert b"j0\0" in code and b"j0f\0" not in code and b"_ZGV" not in code
