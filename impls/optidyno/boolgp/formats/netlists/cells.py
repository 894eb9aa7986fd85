"""Yosys's own gates, lookup tables and flip-flops, which a file uses without defining them."""

import re

from optidyno.boolgp.circuits import gates
from optidyno.boolgp.circuits.gates import AND, IF, NAND, NOR, OR
from optidyno.boolgp.circuits.interface import Reset
from optidyno.boolgp.formats.netlists.modules import MAX_SELECTS, WIRE, Instance, Module, shown

# The input pins, and a reverse Polish program over their places.
_GATES = {
    "$_BUF_": ("A", [0]),
    "$_NOT_": ("A", [0, gates.NOT]),
    **{
        f"$_{name}_": ("AB", [0, 1, getattr(gates, name)])
        for name in ("AND", "OR", "NAND", "NOR", "XOR", "XNOR", "ANDNOT", "ORNOT")
    },
    "$_MUX_": ("SBA", [0, 1, 2, IF]),
    "$_NMUX_": ("SBA", [0, 1, 2, IF, gates.NOT]),
    "$_AOI3_": ("ABC", [0, 1, AND, 2, NOR]),
    "$_OAI3_": ("ABC", [0, 1, OR, 2, NAND]),
    "$_AOI4_": ("ABCD", [0, 1, AND, 2, 3, AND, NOR]),
    "$_OAI4_": ("ABCD", [0, 1, OR, 2, 3, OR, NAND]),
}

# In a name such as $_DFFE_PN0P_, each letter gives a pin's active level, or the reset's Value.
_LETTERS = {
    "DFF": ("C", "CRV"),
    "DFFE": ("CE", "CRVE"),
    "SDFF": ("CRV",),
    "SDFFE": ("CRVE",),
    "SDFFCE": ("CRVE",),
    "DLATCH": ("E",),
}


def add(module: Module, cell: Instance) -> None:
    if cell.kind == "$lut":
        _add_lookup(module, cell)
    elif cell.kind in _GATES:
        names, program = _GATES[cell.kind]
        pins, stack = _pins(module, cell, f"{names}Y"), list[int]()
        for code in program:
            if arity := gates.ARITY[code]:
                stack[-arity:] = [module.gate(code, *stack[-arity:])]
            else:
                stack.append(pins[names[code]])
        module.drive(pins["Y"], WIRE, stack[0])
    elif cell.kind == "$_FF_":
        pins = _pins(module, cell, "DQ")
        module.add_latch(pins["Q"], pins["D"])
    else:
        _add_flip_flop(module, cell)


def _pins(module: Module, cell: Instance, names: str) -> dict[str, int]:
    if set(cell.connections) != set(names) or cell.parameters:
        raise module.error(f"{cell.kind} takes the pins {', '.join(names)}, by name, and no more")
    return {name: module.fitted(cell.connections[name], 1)[0] for name in names}


def _add_lookup(module: Module, cell: Instance) -> None:
    if set(cell.connections) != {"A", "Y"} or set(cell.parameters) != {"LUT", "WIDTH"}:
        raise module.error("$lut takes the pins A and Y, and the parameters LUT and WIDTH")
    if cell.parameters["WIDTH"] > MAX_SELECTS:
        raise module.error(f"a lookup table may have up to {MAX_SELECTS} inputs")
    selects = module.fitted(cell.connections["A"], cell.parameters["WIDTH"])
    (output,) = module.fitted(cell.connections["Y"], 1)
    module.drive(output, WIRE, module.lookup(cell.parameters["LUT"], selects))


def _add_flip_flop(module: Module, cell: Instance) -> None:
    """An enable and a synchronous reset become logic."""
    match = re.fullmatch(r"\$_([A-Z]+)_([NP](?:[NP][01])?[NP]?)_", cell.kind)
    family, letters = match.groups() if match else ("", "")
    roles = next((each for each in _LETTERS.get(family, ()) if len(each) == len(letters)), None)
    if roles is None:
        raise module.error(
            f"{shown(cell.kind)} is not defined in this file, and is not a Yosys cell that can "
            f"be read; add its definition, or map it to gates and plain flip-flops"
        )
    level = {role: int(letter in "P1") for role, letter in zip(roles, letters, strict=True)}
    pins = _pins(module, cell, f"{roles.replace('V', '')}DQ")
    if family == "DLATCH":
        module.add_latch(pins["Q"], pins["D"], "ah" if level["E"] else "al", pins["E"])
        return
    following, reset = pins["D"], None
    for role in "RE" if family == "SDFFCE" else "ER":  # the later one takes priority
        if role not in roles:
            continue
        is_active = pins[role] ^ 1 ^ level[role]
        if role == "E":
            following = module.gate(IF, is_active, following, pins["Q"])
        elif family.startswith("S"):
            following = module.gate(IF, is_active, level["V"], following)
        else:
            reset = Reset(pins["R"], level["R"], level["V"])
    module.add_latch(pins["Q"], following, "re" if level["C"] else "fe", pins["C"], reset)
