"""Circuits as C, Verilog, BLIF and AIGER."""

from pathlib import Path

from optidyno.boolgp.formats.writers import aiger, blif, c, verilog
from optidyno.boolgp.formats.writers.names import Named
from optidyno.core import checks
from optidyno.core.errors import InvalidInput

__all__ = ["Named", "form_of", "write"]

_WRITERS = {
    "c": c.write,
    "verilog": verilog.write,
    "blif": blif.write,
    "aiger": aiger.write,
    "aag": aiger.write_ascii,
}
_EXTENSIONS = {".c": "c", ".v": "verilog", ".blif": "blif", ".aig": "aiger", ".aag": "aag"}


def form_of(path: Path) -> str:
    """The format that a file's extension names."""
    if path.suffix.lower() not in _EXTENSIONS:
        raise InvalidInput(f"cannot tell the format of {path}; end it in {', '.join(_EXTENSIONS)}")
    return _EXTENSIONS[path.suffix.lower()]


def write(circuit: Named, form: str) -> bytes:
    return _WRITERS[checks.one_of("format", form, _WRITERS)](circuit)
