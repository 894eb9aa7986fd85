"""Rebuilds a netlist from a chosen set of gates."""

from collections.abc import Collection

from optidyno.boolgp.circuits import gates as g
from optidyno.boolgp.circuits import lookups
from optidyno.boolgp.circuits.netlist import Builder, Netlist

AND_FORMS = {g.AND: (0, 0), g.NAND: (0, 1), g.NOR: (1, 0), g.OR: (1, 1)}
"""Each is an AND, with both its operands inverted or not, and its value inverted or not."""
_INVERTERS = (g.NOT, g.NAND, g.NOR, g.XOR, g.XNOR, g.IF)


def can_invert(gates: Collection[int]) -> bool:
    return any(code in gates for code in _INVERTERS)


def is_complete(gates: Collection[int]) -> bool:
    """Whether they can make every function, with the help of constants."""
    return can_invert(gates) and any(code in gates for code in (*AND_FORMS, g.IF))


def inverter(builder: Builder, gates: Collection[int], signal: int) -> int:
    """One gate of the set."""
    code = next(code for code in _INVERTERS if code in gates)
    others = {g.NOT: [], g.XOR: [builder.one], g.XNOR: [builder.zero]}
    others[g.IF] = [builder.zero, builder.one]
    return builder.add(code, signal, *others.get(code, [signal]))


def expressed(netlist: Netlist, gates: Collection[int]) -> Netlist | None:
    """The same function from those gates alone, or None if it takes gates that they cannot make.

    Each AND stays one gate, and inverters are added only where no form of it does without.
    """
    if all(gate.code in gates for gate in netlist.gates):
        return netlist
    if not is_complete(gates):
        return None
    netlist, builder = lookups.with_program_gates(netlist), Builder(netlist.inputs)
    # Literal 2 n + 1 is the inverse of 2 n. These are the ones that a signal has been made for.
    made = {2 * each: each for each in range(builder.one)} | {2 * builder.zero + 1: builder.one}
    literals = [*range(0, 2 * builder.one, 2), 2 * builder.zero + 1]

    def signal_of(literal: int) -> int:
        if literal not in made:
            made[literal] = inverter(builder, gates, made[literal ^ 1])
        return made[literal]

    def new(code: int, *operands: int, sign: int = 0) -> int:
        signal, literal = builder.add(code, *map(signal_of, operands)), 2 * len(made)
        made[literal + sign] = signal
        return literal

    def both(a: int, b: int) -> int:
        forms = [(code, *form) for code, form in AND_FORMS.items() if code in gates]
        if not forms:
            return new(g.IF, a, b, 2 * builder.zero)
        code, flip, sign = min(forms, key=lambda n: (a ^ n[1] not in made) + (b ^ n[1] not in made))
        return new(code, a ^ flip, b ^ flip, sign=sign)

    def choose(condition: int, then: int, otherwise: int) -> int:
        if g.IF in gates:
            return new(g.IF, condition, then, otherwise)
        return both(both(condition, then) ^ 1, both(condition ^ 1, otherwise) ^ 1) ^ 1

    def differ(a: int, b: int) -> int:
        if g.XOR not in gates and g.XNOR not in gates:
            return choose(a, b ^ 1, b)
        left, right = (each ^ (each not in made) for each in (a, b))
        sign = (a ^ left ^ b ^ right) ^ (g.XOR not in gates)
        return new(g.XOR if g.XOR in gates else g.XNOR, left, right, sign=sign)

    for code, operands in netlist.gates:
        a, *rest = (literals[each] for each in operands)
        if code in AND_FORMS:
            flip, sign = AND_FORMS[code]
            literals.append(both(a ^ flip, rest[0] ^ flip) ^ sign)
        elif code == g.NOT:
            literals.append(a ^ 1)
        else:
            literals.append(
                choose(a, *rest) if code == g.IF else differ(a, *rest) ^ (code == g.XNOR)
            )
    return builder.finish([signal_of(literals[each]) for each in netlist.outputs])
