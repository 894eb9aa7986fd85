"""Adds signals up with full adders, a column at a time."""

from collections import deque
from collections.abc import Sequence

from optidyno.boolgp.circuits.gates import AND, OR, XOR
from optidyno.boolgp.circuits.netlist import Builder


def add(builder: Builder, terms: Sequence[tuple[int, int]], constant: int, bits: int) -> list[int]:
    """The low bits of a constant plus some signals times their weights."""
    columns = [deque[int]() for _ in range(bits + 1)]
    for signal, weight in terms:
        for place in range(bits):  # its non-adjacent form has the fewest digits
            digit = (2 - (weight & 3)) * (weight & 1)
            weight = weight - digit >> 1
            if digit:
                columns[place].append(signal if digit > 0 else builder.negate(signal))
                constant -= (digit < 0) << place
    for place, column in enumerate(columns[:bits]):
        column.append(builder.one if constant >> place & 1 else builder.zero)
        while len(column) > 1:
            if column[-1] == builder.zero:
                column.pop()
                continue
            a, b, c = (
                column.popleft(),
                column.popleft(),
                column.popleft() if column else builder.zero,
            )
            half = builder.add(XOR, a, b)
            column.append(builder.add(XOR, half, c))
            columns[place + 1].append(
                builder.add(OR, builder.add(AND, a, b), builder.add(AND, half, c))
            )
    return [column[0] for column in columns[:bits]]
