"""Tells a netlist from a table, so that a user who gives one is sent to the right command."""

import re
from contextlib import suppress
from pathlib import Path

_BY_EXTENSION = {
    **dict.fromkeys((".aig", ".aag", ".aiger"), "an AIGER"),
    **dict.fromkeys((".v", ".sv"), "a Verilog"),
    ".blif": "a BLIF",
}
_HEAD_BYTES = 2**20


def refusal(file: Path) -> str | None:
    """What to say of a file that could not be read as a table, if it is a netlist."""
    kind = _by_content(_head(file)) or _BY_EXTENSION.get(file.suffix.lower())
    return kind and (
        f"it is {kind} netlist, and not a table; to make a circuit smaller, use `optidyno shrink`, "
        "or boolgp.read_circuit and boolgp.shrink in Python"
    )


def _head(file: Path) -> bytes:
    """The start of a file. Without its zeros and byte order mark, UTF-16 passes for ASCII."""
    with suppress(OSError):
        if file.is_file():  # a pipe cannot be read twice
            with file.open("rb") as stream:
                return stream.read(_HEAD_BYTES).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xfe\xff")
    return b""


def _by_content(head: bytes) -> str | None:
    def has_keyword(pattern: bytes) -> bool:
        return bool(re.search(rb"(?:^|[\r\n])[ \t]*\.(?:%b)\s" % pattern, head))

    if re.match(rb"\s*a[ai]g(?: +[0-9]+){5}", head):
        return "an AIGER"
    if has_keyword(rb"inputs|outputs|names|latch") and not has_keyword(rb"i|mv"):
        return "a BLIF"
    is_module = re.search(rb"\bmodule\s+[^\s(;#]+\s*[(;#]", head)
    return (
        "a Verilog" if is_module and re.search(rb"\b(?:input|output|endmodule)\b", head) else None
    )
