"""Verilog's text as a stream of tokens, without its comments and attributes."""

import re
from collections.abc import Iterator

from optidyno.boolgp.formats.keywords import KEYWORDS
from optidyno.boolgp.formats.netlists.modules import error_at, shown
from optidyno.core.errors import InvalidInput

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_TOKEN = re.compile(
    rf"""\s*+(?:
        (?P<name>[A-Za-z_][A-Za-z0-9_$]*|\\\S+)
      | (?P<number>(?:[0-9][0-9_]*+[ \t]*+)?'[sS]?[bodhBODH][ \t]*[0-9a-zA-Z_?]+|[0-9][0-9_]*)
      | (?P<comment>//[^\n]*|/\*.*?(?:\*/|\Z)|`timescale[\s0-9munpfs]*+/\s*[0-9]+\s*[munpf]?s
          |`default_nettype\s+(?:wire|none)\b|`(?:resetall|celldefine|endcelldefine)\b)
      | (?P<attribute>\(\*(?!\s*\))(?:{_STRING}|[^"*]|\*(?!\)))*+(?:\*\))?)
      | (?P<symbol>`\w+|&&|\|\||~[&|^]|\^~|[=!]==?|<=|>>>?|<<|\S)
      | \Z
    )""",
    re.VERBOSE | re.DOTALL,
)
_SETTING = re.compile(rf'(\\\S+|\w+)\s*(?:=\s*({_STRING}|[^,"]*))?')
_PRAGMA = re.compile(r"/[/*]\s*(?:synopsys|synthesis|pragma)\s+(?:translate|synthesis)_off")


class Tokens:
    """`text` is the next token, or empty at the end. `attributes` are those just before it."""

    def __init__(self, source: str) -> None:
        self.text, self.kind, self.line = "", "", 1
        self.attributes: dict[str, str] = {}
        self._source, self._counted = source, 0
        self._matches: Iterator[re.Match[str]] = _TOKEN.finditer(source)
        self.take()

    def take(self) -> str:
        """The next token, which is then left behind."""
        taken = self.text
        if self.attributes:
            self.attributes = {}
        for match in self._matches:
            if (kind := match.lastgroup) is None:
                break
            start = match.start(kind)
            self.line += self._source.count("\n", self._counted, start)
            self.text, self.kind, self._counted = match[kind], kind, start
            if kind == "attribute":
                if not self.text.endswith("*)"):
                    raise self.error("this attribute never ends; is the file cut short?")
                self.attributes |= _SETTING.findall(self.text[2:-2])
            elif kind != "comment":
                return taken
            elif _PRAGMA.match(self.text):
                raise self.error("simulation and synthesis read what follows differently")
        self.text = self.kind = ""
        return taken

    def error(self, message: str) -> InvalidInput:
        return error_at(self.line, message)

    def unexpected(self, wanted: str) -> InvalidInput:
        if not self.text:
            return self.error(f"expected {wanted}, but the file ends; is it cut short?")
        return self.error(
            f"expected {wanted}, not {shown(self.text)}; only netlists can be read, such as "
            f"Yosys writes after synth"
        )

    def accept(self, text: str) -> bool:
        if is_next := self.text == text:
            self.take()
        return is_next

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.unexpected(repr(text))

    def is_name(self) -> bool:
        return self.kind == "name" and self.text not in KEYWORDS

    def name(self) -> str:
        """An escaped name is the same as the plain one."""
        if not self.is_name():
            raise self.unexpected("a name")
        return self.take().removeprefix("\\")

    def integer(self) -> int:
        sign = -1 if self.accept("-") else 1
        if not re.fullmatch("[0-9]{1,10}", self.text):
            raise self.unexpected("a whole number")
        return sign * int(self.take())

    def listed(self, end: str) -> Iterator[int]:
        """Yields before each item of a list with commas, and then takes its end."""
        place = 0
        yield place
        while self.accept(","):
            yield (place := place + 1)
        self.expect(end)
