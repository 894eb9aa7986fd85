"""Users' names, kept as far as each format allows. None can be read as anything but a name."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from optidyno.boolgp.circuits.interface import Declarations, Latch
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.core.errors import InvalidInput


class Named(NamedTuple):
    """A netlist with its names: what a reader gives and a writer takes."""

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    netlist: Netlist
    remark: str
    latches: tuple[Latch, ...] = ()
    declarations: Declarations | None = None

    @property
    def heading(self) -> str:
        return f"Written by optidyno. {self.remark}".strip()

    def ports(self, forbidden: str) -> tuple[list[str], list[str]]:
        names = cleaned([*self.inputs, *self.outputs], forbidden)
        return names[: len(self.inputs)], names[len(self.inputs) :]

    def title(self, forbidden: str) -> str:
        """For its model or module. One that was read from a file keeps the name that it had."""
        if self.declarations is None or not self.name:
            return identifier(self.name)
        return cleaned([self.name], forbidden)[0]

    @property
    def following(self) -> tuple[int, ...]:
        """The signal that each latch takes next."""
        return self.netlist.outputs[len(self.outputs) :][: len(self.latches)]

    def latch_names(self, forbidden: str) -> list[str]:
        """All different, and different from each port's, but for an output that is that latch."""
        ports = [*self.inputs, *self.outputs]
        names = cleaned([*ports, *(latch.name for latch in self.latches)], forbidden)
        signals = [*range(len(self.inputs)), *self.netlist.outputs]
        owners = dict(zip(names[: len(ports)], signals, strict=False))
        result = []
        for signal, name in enumerate(names[len(ports) :], len(self.inputs)):
            if owners.setdefault(name, signal) != signal:
                name += f"_{signal}"
            while owners.setdefault(name, signal) != signal:
                name += "_"
            result.append(name)
        return result

    def check_unconstrained(self, form: str) -> None:
        if self.declarations and self.declarations.constraints:
            raise InvalidInput(f"{form} cannot hold invariant constraints; write AIGER")


def shared_name(name: str, form: str, others: str) -> InvalidInput:
    return InvalidInput(f"two ports are named {name!r}, which {form} cannot hold; write {others}")


def cleaned(names: Sequence[str], forbidden: str) -> list[str]:
    """With an underscore for each match of that pattern, and more if the name is then taken."""
    taken, result = set(names), {}
    for name in dict.fromkeys(names):
        printable = "".join(each if each.isprintable() else "_" for each in name)
        if (legal := re.sub(forbidden, "_", printable)) != name:
            while legal in taken:
                legal += "_"
            taken.add(legal)
        result[name] = legal
    return [result[name] for name in names]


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
