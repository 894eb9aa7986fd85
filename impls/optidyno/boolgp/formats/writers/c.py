"""C: a function that works on 64 cases at once, and for lookups, AVX-512 and CUDA versions."""

from collections.abc import Callable

from optidyno.boolgp.circuits.gates import ARITY, FUNCTIONS, LUT, LUT_OPERANDS
from optidyno.boolgp.circuits.interface import check_combinational
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.formats.writers.expressions import expression
from optidyno.boolgp.formats.writers.names import Named, identifier

_ENDS_A_COMMENT = r"[*?\\]"  # or, as a trigraph or a backslash, joins lines


def statements(
    netlist: Netlist,
    word: str,
    inputs: str,
    spell: Callable[[int], str] = expression,
    constants: tuple[str, str] | None = None,
) -> tuple[list[str], list[str]]:
    """A statement for each gate, and an expression for each output. They suit CUDA too.

    `spell` gives the template for a gate's code.
    """
    values = [f"{inputs}[{place}]" for place in range(netlist.inputs)]
    values += constants or (f"({word})0", f"~({word})0")
    lines = []
    for place, (code, operands) in enumerate(netlist.gates):
        value = spell(code).format(*(values[each] for each in operands))
        lines.append(f"    const {word} n{place} = {value};")
        values.append(f"n{place}")
    return lines, [values[each] for each in netlist.outputs]


def write(circuit: Named) -> bytes:
    check_combinational(circuit.latches, "be exported as C")
    circuit.check_unconstrained("C")
    netlist, (inputs, outputs) = circuit.netlist, circuit.ports(_ENDS_A_COMMENT)
    # The suffix keeps it clear of keywords and of the C library.
    name = f"{identifier(circuit.name)}_evaluate"
    comment = [
        f"/* {circuit.heading}",
        " * Each bit of a word is one case. For a single case, use bit 0 and ignore the rest.",
        *(f" * in[{place}]: {name}" for place, name in enumerate(inputs)),
        *(f" * out[{place}]: {name}" for place, name in enumerate(outputs)),
        " */",
    ]
    code = ["#include <stdint.h>", "", *_function(f"void {name}", netlist, "uint64_t")]
    if any(gate.code >= LUT for gate in netlist.gates):
        code = ["#ifndef __CUDACC_RTC__ /* NVRTC compiles no host code. */", *code, "#endif"]
        code += ["", *_avx512(name, netlist), "", *_cuda(name, netlist)]
    return "\n".join([*comment, *code, ""]).encode()


def _function(
    head: str,
    netlist: Netlist,
    word: str,
    spell: Callable[[int], str] = expression,
    constants: tuple[str, str] | None = None,
) -> list[str]:
    body, values = statements(netlist, word, "in", spell, constants)
    # C has no empty arrays.
    parameters = f"const {word} in[{netlist.inputs or 1}], {word} out[{len(values) or 1}]"
    return [
        f"{head}({parameters})",
        "{",
        *body,
        *(f"    out[{place}] = {value};" for place, value in enumerate(values)),
        *([] if any("in[" in line for line in body + values) else ["    (void)in;"]),
        *([] if values else ["    (void)out;"]),
        "}",
    ]


def _ternary(code: int) -> tuple[str, str]:
    """Any gate as a lookup: a template for three operands, and the table."""
    table = FUNCTIONS[code](*LUT_OPERANDS[: ARITY[code]]) & 0xFF
    return ", ".join(f"{{{min(place, ARITY[code] - 1)}}}" for place in range(3)), f"0x{table:02X}"


def _avx512(name: str, netlist: Netlist) -> list[str]:
    def spell(code: int) -> str:
        return "_mm512_ternarylogic_epi64({}, {})".format(*_ternary(code))

    constants = "_mm512_setzero_si512()", "_mm512_set1_epi64(-1)"
    return [
        "#if defined(__AVX512F__) && !defined(__CUDACC__)",
        "#include <immintrin.h>",
        "",
        *_function(f"void {name}_avx512", netlist, "__m512i", spell, constants),
        "#endif",
    ]


def _cuda(name: str, netlist: Netlist) -> list[str]:
    def spell(code: int) -> str:
        operands, table = _ternary(code)
        return f"{name}_lop3<{table}>({operands})"

    return [
        "#ifdef __CUDACC__",
        "template <int table>",
        f"__device__ __forceinline__ unsigned {name}_lop3(unsigned a, unsigned b, unsigned c)",
        "{",
        "    unsigned d;",
        '    asm("lop3.b32 %0, %1, %2, %3, %4;" : "=r"(d) : "r"(a), "r"(b), "r"(c), "n"(table));',
        "    return d;",
        "}",
        "",
        *_function(f"__device__ inline void {name}_cuda", netlist, "unsigned", spell),
        "#endif",
    ]
