"""What was read survives each format, or the format is refused."""

import ctypes
import itertools
from pathlib import Path

import numpy as np
import pytest

from optidyno import InvalidInput, boolgp
from optidyno.devices.cuda import nvrtc
from tests.boolgp.conftest import tool
from tests.boolgp.helpers import number
from tests.boolgp.netlists.samples import AIG, BLIF, EVERY_LOOKUP, LOOKED_UP, VERILOG, read
from tests.boolgp.test_exports import CASES, abc, run

# ABC renames latches when it flattens a hierarchy, and Verilog has no output that is an input.
FLAT = BLIF[: BLIF.index(".subckt")].replace("a sum", "sum") + ".names c q sum\n10 1\n.end\n"
UNNAMED = AIG[: AIG.index(b"i0")]
LATCHES = ".inputs a b\n.outputs q\n.names a b g\n11 1\n.latch a q {}\n.latch q r {}\n.end\n"
OUTPUTS = len(EVERY_LOOKUP.outputs)
KERNEL = f"""extern "C" __global__ void check(unsigned* words) {{
    unsigned in[4] = {{0xAAAA, 0xCCCC, 0xF0F0, 0xFF00}}, out[{OUTPUTS}];
    circuit_evaluate_cuda(in, out);
    for (int place = 0; place < {OUTPUTS}; ++place) words[place] = out[place];
}}"""


def test_abc_matches_every_pair_of_formats_by_name(tmp_path):
    circuit, files = read(tmp_path, "in.blif", FLAT), ("a.aig", "a.blif", "a.v")
    commands = []
    for first, second in itertools.product((*files, "a.aag"), files):
        circuit.write(tmp_path / first)
        between = boolgp.read_circuit(tmp_path / first)
        assert (between.inputs, between.outputs) == (circuit.inputs, circuit.outputs)
        assert [each[:2] for each in between._latches] == [("q", 1), ("r", 0)]
        if between._latches[0].kind or second != "a.v":  # which would gain a clock
            between.write(tmp_path / f"{first}.{second}")
            commands += [f"{check} in.blif {first}.{second}" for check in ("cec", "dsec")]
    assert abc("; ".join(commands), tmp_path).count("are equivalent") == len(commands) == 20


@pytest.mark.parametrize("content", [UNNAMED, UNNAMED + b"i1 b\nl0 q\no0 y\n"], ids=["no", "some"])
def test_missing_names_are_abc_s(tmp_path, content):
    circuit = read(tmp_path, "in.aig", content)
    for file in ("out.aig", "out.blif"):
        circuit.write(tmp_path / file)
        assert "are equivalent" in abc(f"cec in.aig {file}", tmp_path)


def test_blif_has_a_table_for_each_gate_and_keeps_its_latches(tmp_path):
    for form in ("", "3", "0", "fe g 1", "ah b", "al NIL 2", "as b 0"):
        circuit = read(tmp_path, "x.blif", LATCHES.format(form, "re g 0"))
        assert read(tmp_path, "x.blif", circuit.export("blif")) == circuit
    exported = boolgp.Circuit.from_programs(["a b or", "a b or c and"], "abc").export("blif")
    assert exported.count(b".names") == 2 and b"y0\n-1 1\n1- 1\n" in exported


def test_a_reset_goes_to_blif_and_a_clock_is_added_to_verilog(tmp_path):
    circuit = read(tmp_path, "x.v", VERILOG)
    assert read(tmp_path, "x.blif", circuit.export("blif"))._latches == circuit._latches
    written = read(tmp_path, "x.v", read(tmp_path, "x.aig", AIG).export("verilog"))
    assert written.inputs == ("clock", "a", "b[0]")


def test_aiger_keeps_its_properties(tmp_path):
    text = b"aag 3 2 0 1 1 1 1\n2\n4\n6\n7\n2\n6 4 2\ni0 a\ni1 b\no0 y\nb0 bad\nc0 given\nc\n"
    circuit = read(tmp_path, "x.aag", text)
    assert circuit.outputs == ("y", "bad", "given")
    assert read(tmp_path, "x.aig", circuit.export("aiger")).export("aag").startswith(text)


@pytest.mark.parametrize(
    ("content", "form", "message"),
    [
        (LATCHES.format("re a", "re b"), "aiger", "'r' has a second clock"),
        (LATCHES.format("re a", "0"), "aag", "'r' has a second clock"),
        (LATCHES.format("re g", "re g"), "aiger", "a clock that is not an input"),
        (LATCHES.format("fe a", "fe a"), "aiger", "rising edge"),
        (LATCHES.format("as a", "0"), "verilog", "is asynchronous"),
        (VERILOG, "aiger", "an asynchronous reset"),
        (VERILOG.replace("reg r,", "reg r = 0,"), "blif", "both an initial value and"),
        (BLIF, "verilog", "two ports are named 'a'"),
        ("aag 1 1 0 1 0\n2\n3\ni0 a\no0 a\n", "blif", "two ports are named 'a'"),
        ("aag 1 1 0 0 0 0 1\n2\n3\n", "blif", "constraints"),
    ],
    ids=lambda value: value[-12:],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, content, form, message):
    with pytest.raises(InvalidInput, match=message):
        read(tmp_path, "x", content).export(form)


def avx512_outputs(folder, *flags):
    EVERY_LOOKUP.write(folder / "out.c")
    flags += "-std=c99", "-Wall", "-Werror", "-shared", "-fPIC"
    run(tool("cc"), *flags, "out.c", "-o", "out.so", folder=folder)
    room = np.zeros(8 * (OUTPUTS + 5), np.uint64)
    rows = room[-room.ctypes.data % 64 // 8 :][: 8 * (OUTPUTS + 4)].reshape(-1, 8)
    rows[:4] = number(CASES.T)[:, None]
    ctypes.CDLL(str(folder / "out.so")).circuit_evaluate_avx512(rows.ctypes, rows[4:].ctypes)
    return rows[4:, 7] >> np.arange(16, dtype=np.uint64)[:, None] & 1


def test_avx512_with_a_model_of_its_instruction(tmp_path):
    (tmp_path / "immintrin.h").write_text(
        """typedef struct { uint64_t lane[8]; } __m512i;
        static __m512i _mm512_ternarylogic_epi64(__m512i a, __m512i b, __m512i c, int table) {
            __m512i d = {{0}};
            for (int n = 0; n < 512; ++n) {
                #define BIT(x) (x.lane[n / 64] >> n % 64 & 1)
                uint64_t bit = table >> (4 * BIT(a) + 2 * BIT(b) + BIT(c)) & 1;
                d.lane[n / 64] |= bit << n % 64;
            }
            return d;
        }"""
    )
    assert (avx512_outputs(tmp_path, "-D__AVX512F__", "-I.") == LOOKED_UP).all()


def test_avx512(tmp_path):
    features = Path("/proc/cpuinfo")
    if not features.exists() or "avx512f" not in features.read_text():
        pytest.skip("this CPU has no AVX-512")
    assert (avx512_outputs(tmp_path, "-mavx512f") == LOOKED_UP).all()


@pytest.mark.skipif(bool(nvrtc.why_no_compiler()), reason=str(nvrtc.why_no_compiler()))
def test_cuda_compiles(tmp_path):
    (tmp_path / "check.cu").write_text(EVERY_LOOKUP.export("c").decode() + KERNEL)
    assert nvrtc.compile_cubin(tmp_path / "check.cu", "", 90).startswith(b"\x7fELF")


def test_cuda(gpu):
    cupy = pytest.importorskip("cupy")
    words = cupy.zeros(OUTPUTS, np.uint32)
    cupy.RawKernel(EVERY_LOOKUP.export("c").decode() + KERNEL, "check")((1,), (1,), (words,))
    assert (words.get() >> np.arange(16, dtype=np.uint32)[:, None] & 1 == LOOKED_UP).all()
