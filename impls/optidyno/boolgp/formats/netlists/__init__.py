"""Circuits from AIGER, BLIF and structural Verilog files."""

import re
from pathlib import Path

from optidyno.boolgp.formats.netlists import aiger, blif
from optidyno.boolgp.formats.netlists.verilog import parser
from optidyno.boolgp.formats.writers.names import Named
from optidyno.core import files
from optidyno.core.errors import InvalidInput

MAX_BYTES = 2**28

_FORMATS = {".aig": "aiger", ".aag": "aiger", ".blif": "blif", ".v": "verilog", ".sv": "verilog"}
_SIGNS = {
    "aiger": r"\A\s*a[ai]g\s+\d",
    "blif": r"^[ \t]*\.(?:model|inputs|outputs)[ \t]+[^\s(]",
    "verilog": r"\bendmodule\b|^[ \t]*module\s",
}


def read(file: Path) -> Named:
    """The extension gives the format, or else the content does."""
    try:
        return _read(file)
    except InvalidInput as error:
        raise InvalidInput(f"{file}: {error}") from None
    except OSError as error:
        raise InvalidInput(f"cannot read {file}: {error.strerror}") from None


def _read(file: Path) -> Named:
    if file.is_fifo():  # it is opened twice
        raise InvalidInput("it is a pipe; save it to a file first")
    with file.open("rb") as stream:
        if stream.peek(4).startswith(b"aig "):
            if len(data := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InvalidInput(f"the file is larger than the limit of {MAX_BYTES // 2**20} MiB")
            return aiger.parse(file.stem, data)
    text = files.read_text(file, MAX_BYTES).rstrip("\x1a")
    if not text.strip():
        raise InvalidInput("the file is empty")
    form = _FORMATS.get(file.suffix.lower()) or _format_of(text)
    if form == "aiger":
        return aiger.parse_text(file.stem, text)
    return blif.parse(file.stem, text) if form == "blif" else parser.parse(text)


def _format_of(text: str) -> str:
    for form, sign in _SIGNS.items():
        if re.search(sign, text, re.MULTILINE):
            return form
    raise InvalidInput("it is not AIGER, BLIF or Verilog; a truth table is for evolve")
