"""What `evolve` and `shrink` share: flags, and writing the circuit."""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from optidyno.core.errors import InvalidInput
from optidyno.core.files import check_writable

if TYPE_CHECKING:
    from optidyno.boolgp import Circuit, Result

Flag = tuple[type, str, str]
"""Its type, the name of its value, and its help."""

FLAGS: dict[str, Flag] = {
    "seed": (int, "N", "one seed gives one run on every backend"),
    "backend": (str, "NAME", "auto, scalar, numpy, numba, cupy or pycuda"),
    "gates": (str, "LIST", "from and,or,nand,nor,xor,xnor,not,if"),
    "max_seconds": (float, "S", "stop after this long"),
    "checkpoint": (Path, "FILE", "save here as it goes, and resume from it if it exists"),
    "threads": (int, "N", "for the numba backend"),
    "device": (str, "NAME", "cpu, cuda or cuda:N"),
}


def add_flags(parser: argparse.ArgumentParser, flags: Mapping[str, Flag]) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help=".c, .v, .blif, .aig or .aag"
    )
    for name, (kind, metavar, text) in flags.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, metavar=metavar, help=text)


def check_destination(destination: Path | None, *kept: str | Path | None) -> str | None:
    """Before the work that would be lost with it. Returns its format."""
    from optidyno.boolgp.formats.writers import form_of

    if destination is None:
        return None
    form = form_of(destination)
    check_writable(destination)
    if any(Path(other).resolve() == destination.resolve() for other in filter(None, kept)):
        raise InvalidInput(f"writing {destination} would replace the problem or checkpoint")
    return form


def size_of(circuit: Circuit) -> str:
    return f"{circuit.gate_count} (depth {circuit.depth}; {circuit.and_count} ANDs as an AIG)"


def write_and_print(result: Result, destination: Path | None, summary: Iterable[str]) -> None:
    try:
        if destination:
            result.solution.write(destination)
    finally:  # the seed repeats a run that could not be written
        print(*summary, sep="\n")
    if destination:
        print(f"wrote {destination}" + ("" if result.solved else ": the best so far"))
