"""AIGER 1.9, binary and ASCII, without liveness properties."""

import io
import re

from optidyno.boolgp.circuits.gates import AND
from optidyno.boolgp.circuits.interface import DONT_CARE, Declarations
from optidyno.boolgp.formats.netlists.assembly import assemble
from optidyno.boolgp.formats.netlists.modules import Module, check_size, shown
from optidyno.boolgp.formats.writers.names import Named
from optidyno.core.errors import InvalidInput

_HEADER = re.compile(rb"(aig|aag)((?:[ \t]+\d{1,30}){5,9})\s*")
_SYMBOL = re.compile(rb"([ilobc])(\d{1,10}) (.+)\n")

_Row = tuple[int, list[int]]
"""A line's number, and its literals."""


def parse(name: str, data: bytes) -> Named:
    return _Reader(name, data).read()


def parse_text(name: str, text: str) -> Named:
    """For text that has been decoded, which binary AIGER does not survive."""
    if text.lstrip().startswith("aig"):
        raise InvalidInput('line 1: binary AIGER must start with "aig " at its first byte')
    return parse(name, text.encode(errors="replace"))


class _Reader:
    def __init__(self, name: str, data: bytes) -> None:
        self.data, self.stream, self.module = data, io.BytesIO(data), Module(name, 0)
        self.largest = 0

    def read(self) -> Named:
        module = self.module
        is_binary, (inputs, latches, outputs, ands, bad, constraints) = self._header()
        given = [] if is_binary else [self._row("an input", 1) for _ in range(inputs)]
        most = 3 - is_binary
        states = [self._row("a latch", most - 1, most) for _ in range(latches)]
        results = [self._row("an output", 1) for _ in range(outputs + bad + constraints)]
        if is_binary:
            gates = self._binary_gates(inputs + latches + 1, ands)
            given = [(1, [2 * each]) for each in range(1, inputs + 1)]
            states = [(line, [2 * n, *row]) for n, (line, row) in enumerate(states, inputs + 1)]
        else:
            gates = [self._row("an AND gate", 3) for _ in range(ands)]
        counts = {"i": inputs, "l": latches, "o": outputs, "b": bad, "c": constraints}
        names = _names(counts, symbols := self._symbols(counts))

        for name, (module.line, (literal,)) in zip(names["i"], given, strict=True):
            module.add_input(name, self._defined(literal))
        for name, (module.line, (literal, following, *rest)) in zip(
            names["l"], states, strict=True
        ):
            if rest and rest[0] not in (0, 1, literal):
                raise module.error("a latch must start as 0, as 1 or as its own literal")
            initial = min(rest[0], DONT_CARE) if rest else 0
            module.add_latch(self._defined(literal), self._used(following), initial=initial)
            module.latches[-1] = module.latches[-1]._replace(name=name)
        for name, (line, (literal,)) in zip(names["o"], results, strict=True):
            module.outputs.append((name, self._used(literal), line))
        for module.line, (literal, a, b) in gates:
            module.drive(self._defined(literal), AND, self._used(a), self._used(b))
        module.declarations = Declarations(
            bad=bad, constraints=constraints, has_names=bool(symbols)
        )
        return assemble(module)

    def _line(self, content: str) -> bytes:
        """The next line that is not blank. It must be whole, or a number might be cut short."""
        while True:
            self.module.line += 1
            if not (line := self.stream.readline()).endswith(b"\n"):
                place = "without a line end, in" if line.strip() else "before"
                raise self.module.error(f"the file ends {place} {content}; is it cut short?")
            if line.strip():
                return line

    def _header(self) -> tuple[bool, list[int]]:
        if not (match := _HEADER.fullmatch(self._line("its header"))):
            raise self.module.error('AIGER starts with "aig" or "aag", and the numbers M I L O A')
        variables, *counts = [*map(int, match[2].split()), 0, 0, 0, 0][:9]
        inputs, latches, _, ands, *_ = counts
        check_size(sum(counts), self.module.line)
        if any(counts[6:]):
            raise self.module.error("justice and fairness properties cannot be read")
        is_binary, defined = match[1] == b"aig", inputs + latches + ands
        if is_binary and match[0].endswith(b"\r\n"):
            raise self.module.error("its line ends were converted, which damages binary AIGER")
        if variables < defined or (is_binary and variables > defined):
            raise self.module.error(f"M is {variables:,}, but I + L + A is {defined:,}")
        self.largest = 2 * variables + 1
        return is_binary, counts[:6]

    def _row(self, content: str, *lengths: int) -> _Row:
        fields = (line := self._line(content)).split()
        if len(fields) not in lengths or not all(n.isdigit() and len(n) < 40 for n in fields):
            found = shown(line.decode(errors="replace").strip())
            raise self.module.error(f"expected {content}, not {found}")
        literals = list(map(int, fields))
        if max(literals) > self.largest:
            raise self.module.error(f"literal {max(literals)} is past the header's largest")
        return self.module.line, literals

    def _binary_gates(self, first: int, count: int) -> list[_Row]:
        """Each operand is its distance from the literal before, at seven bits to a byte."""
        data, start, gates = self.data, self.stream.tell(), list[_Row]()
        place = start
        for literal in range(2 * first, 2 * (first + count), 2):
            row = [literal]
            for _ in range(2):
                distance = 0
                for shift in range(0, 36, 7):
                    if place == len(data):
                        raise InvalidInput(
                            f"byte {place}: the file ends after {len(gates):,} of its "
                            f"{count:,} AND gates; is it cut short?"
                        )
                    distance |= (data[place] & 0x7F) << shift
                    place += 1
                    if data[place - 1] < 0x80:
                        break
                row.append(row[-1] - distance)
                if row[-1] < 0 or row[1] == literal or data[place - 1] >= 0x80:
                    raise InvalidInput(
                        f"byte {place - 1}: AND gate {literal} has an operand that is not an "
                        f"earlier literal, which is damage or a combinational loop"
                    )
            gates.append((self.module.line + 1, row))
        self.stream.seek(place)
        self.module.line += data.count(b"\n", start, place)
        return gates

    def _symbols(self, counts: dict[str, int]) -> dict[tuple[str, int], str]:
        symbols: dict[tuple[str, int], str] = {}
        for line in self.stream:
            self.module.line += 1
            if re.match(rb"c(?!\d)", line):  # ABC follows it with binary data, and no line end
                break
            if match := _SYMBOL.fullmatch(line):
                kind, place = key = match[1].decode(), int(match[2])
                if place >= counts[kind] or key in symbols:
                    raise self.module.error(f"{kind}{place} does not exist, or is named twice")
                symbols[key] = match[3].decode(errors="replace").strip()
            elif line.strip():
                found = shown(line.decode(errors="replace").strip())
                raise self.module.error(
                    f"expected a whole line with a symbol, or c, not {found}; is the file cut "
                    f"short, or is a count in its header wrong?"
                )
        return symbols

    def _used(self, literal: int) -> int:
        return literal if literal < 2 else self.module.net(f"literal {literal & ~1}") + literal % 2

    def _defined(self, literal: int) -> int:
        if literal < 2 or literal % 2:
            raise self.module.error(f"literal {literal} is a constant or odd, so cannot be defined")
        return self._used(literal)


def _names(counts: dict[str, int], symbols: dict[tuple[str, int], str]) -> dict[str, list[str]]:
    """Of the inputs, outputs and latches. What has no symbol gets the name that ABC gives it."""
    names, first = {}, 1
    for prefix, kinds in (("pi", "i"), ("po", "obc"), ("lo", "l")):
        keys = [(kind, place) for kind in kinds for place in range(counts[kind])]
        digits = len(str(len(keys) - 1))
        step = 3 if kinds == "l" else 1  # ABC numbers three objects for a latch
        names[kinds[0]] = [
            symbols.get(key) or f"n{first + step * (place + 1) - 1}"
            if symbols
            else f"{prefix}{place:0{digits}}"
            for place, key in enumerate(keys)
        ]
        first += len(keys)
    return names
