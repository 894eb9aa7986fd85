"""Users' names, kept as far as each format allows. None can be read as anything but a name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from optidyno.boolgp.circuits.netlist import Netlist


class Named(NamedTuple):
    """A netlist with its names: what a writer takes."""

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    netlist: Netlist
    remark: str

    @property
    def heading(self) -> str:
        return f"Written by optidyno. {self.remark}".strip()

    def ports(self, forbidden: str) -> tuple[list[str], list[str]]:
        names = cleaned([*self.inputs, *self.outputs], forbidden)
        return names[: len(self.inputs)], names[len(self.inputs) :]


def cleaned(names: Sequence[str], forbidden: str) -> list[str]:
    """With an underscore for each match of that pattern, and more if the name is then taken."""
    taken, result = set(names), []
    for name in names:
        printable = "".join(each if each.isprintable() else "_" for each in name)
        if (legal := re.sub(forbidden, "_", printable)) != name:
            while legal in taken:
                legal += "_"
            taken.add(legal)
        result.append(legal)
    return result


def unused_prefix(names: Sequence[str]) -> str:
    """For wires: followed by a number, it is none of these names."""
    prefix = "n"
    while any(re.fullmatch(rf"{prefix}[0-9]+", name) for name in names):
        prefix += "_"
    return prefix


def identifier(name: str) -> str:
    """A name that is legal in C and in Verilog."""
    plain = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return plain if re.match("[A-Za-z]", plain) else f"circuit_{plain}".rstrip("_")
