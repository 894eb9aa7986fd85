"""A circuit with named inputs and outputs: what `evolve` and `read_circuit` return."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from optidyno.boolgp.circuits import aig, programs, words
from optidyno.boolgp.circuits.interface import Declarations, Latch, check_combinational
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.formats import writers
from optidyno.boolgp.problems.problem import check_names, default_outputs
from optidyno.core import checks, files
from optidyno.core.errors import InvalidInput


@dataclass(frozen=True, repr=False)
class Circuit:
    """Gates between named inputs and outputs. Two are equal if their names and wiring are."""

    name: str
    """The name of its module or function in an exported file."""
    inputs: tuple[str, ...]
    """Their names, in order."""
    outputs: tuple[str, ...]
    """Their names, in order."""
    _netlist: Netlist
    _remark: str = field(default="", compare=False)
    """For the head of each exported file."""
    _declarations: Declarations | None = field(default=None, compare=False, kw_only=True)
    """None unless it was read from a file."""
    _latches: tuple[Latch, ...] = ()
    """Their outputs follow the netlist's inputs. Their next states follow its outputs, and then
    come their clocks and resets."""

    @staticmethod
    def from_programs(
        given: str | bytes | Sequence[str | bytes],
        inputs: Sequence[str],
        outputs: Sequence[str] | None = None,
        name: str = "circuit",
    ) -> "Circuit":
        """From a reverse Polish program, such as "a b and c or", or from one for each output."""
        listed = [given] if isinstance(given, str | bytes) else list(given)
        outputs = default_outputs(len(listed)) if outputs is None else tuple(outputs)
        check_names(inputs, outputs)
        if len(outputs) != len(listed):
            raise InvalidInput(f"there are {len(listed)} programs for {len(outputs)} outputs")
        builder = Builder(len(inputs))
        signals = [builder.add_program(programs.parse(each, inputs)) for each in listed]
        return Circuit(name, tuple(inputs), outputs, builder.finish(signals))

    @property
    def latches(self) -> tuple[str, ...]:
        """The names of its latches. Its counts and its depth are of the logic between them."""
        return tuple(latch.name for latch in self._latches)

    @property
    def gate_count(self) -> int:
        """How many gates it has."""
        return len(self._netlist.gates)

    @property
    def and_count(self) -> int:
        """The AND gates in its AIGER form, where inverters are free."""
        return len(aig.from_netlist(self._netlist).ands)

    @property
    def depth(self) -> int:
        """The most gates between an input and an output."""
        return self._netlist.depth

    def __call__(self, cases: ArrayLike) -> NDArray[np.bool_]:
        """The outputs for one case of 0s and 1s, or a row of outputs for each row of cases."""
        check_combinational(self.latches, "be called")
        bits = words.as_bits(cases, "cases")
        if bits.ndim not in (1, 2) or bits.shape[-1] != len(self.inputs):
            raise InvalidInput(
                f"a case has {len(self.inputs)} inputs, but the shape is {bits.shape}"
            )
        rows = np.atleast_2d(bits)
        values = words.unpack(self._netlist.run(words.pack(rows.T)), len(rows)).T
        return values[0] if bits.ndim == 1 else values

    def export(self, form: str) -> bytes:
        """The content of its file, as "c", "verilog", "blif", "aiger" or "aag".

        A format that cannot hold its latches or its names is refused.
        """
        ends = (self.name, self.inputs, self.outputs)
        named = writers.Named(*ends, self._netlist, self._remark, self._latches, self._declarations)
        return writers.write(named, form)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Saves it. The extension picks the format: .c, .v, .blif, .aig or .aag."""
        form = writers.form_of(Path(path))
        files.check_writable(Path(path))
        files.write_atomically(Path(path), self.export(form))

    def __repr__(self) -> str:
        ends = f"{len(self.inputs)} in, {len(self.outputs)} out"
        latches = f", {len(self._latches)} latches" if self._latches else ""
        return f"<Circuit {self.name}: {ends}{latches}, {self.gate_count} gates>"


def read_circuit(path: str | os.PathLike[str]) -> Circuit:
    """Read a netlist in AIGER, BLIF or structural Verilog, as ABC and Yosys write them.

    Names, the order of ports and latches are kept. Inverters are folded into the gates.
    """
    from optidyno.boolgp.formats import netlists  # three parsers, which most runs never need

    read = netlists.read(checks.path("path", path))
    ends = (read.name, read.inputs, read.outputs)
    return Circuit(*ends, read.netlist, _latches=read.latches, _declarations=read.declarations)
