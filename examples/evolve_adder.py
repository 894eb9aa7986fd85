"""Evolves a two-bit adder from its truth table, and writes it as Verilog in this folder."""

from itertools import product

from optidyno import boolgp


def bits(number: int, count: int) -> list[int]:
    return [number >> place & 1 for place in range(count)]


pairs = list(product(range(4), repeat=2))
problem = boolgp.from_table(
    [bits(a, 2) + bits(b, 2) for a, b in pairs], [bits(a + b, 3) for a, b in pairs]
)
result = boolgp.evolve(problem, seed=1)
result.solution.write("adder.v")
print(f"{result.solution.gate_count} gates, {result.proof} proof, written to adder.v")
