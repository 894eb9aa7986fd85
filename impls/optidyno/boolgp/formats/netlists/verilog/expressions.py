"""Verilog's bitwise expressions, with its rules for widths, as gates."""

import re
from typing import NamedTuple

from optidyno.boolgp.circuits.gates import AND, IF, OR, XOR
from optidyno.boolgp.formats.netlists.modules import MAX_SELECTS, Module, shown
from optidyno.boolgp.formats.netlists.verilog.tokens import Tokens

MAX_WIDTH = 2**16
_MAX_NESTING = 100

_BINARY = {"||": 1, "&&": 2, "|": 3, "^": 4, "~^": 4, "^~": 4, "&": 5, "==": 6, "!=": 6, ">>": 7}
_GATES = {"&": AND, "|": OR, "^": XOR}
_REDUCTIONS = ("&", "|", "^", "~&", "~|", "~^", "^~")
_NUMBER = re.compile(r"(?:([0-9]{1,9})?'(s?)([bodh]))?([0-9a-fx]+)")
_BITS_PER_DIGIT = {"b": 1, "o": 3, "h": 4}


class Variable(NamedTuple):
    """A net or a bus, with its least significant bit first."""

    bits: list[int]
    bounds: tuple[int, int] | None = None
    is_signed: bool = False


class Expression(NamedTuple):
    """Literals, or an operator whose width is not settled until its context is known."""

    width: int
    bits: list[int]
    """Without an operator, the value. With ? or >>, the condition or the distance."""
    operator: str = ""
    operands: tuple["Expression", ...] = ()
    is_signed: bool = False


def _plain(bits: list[int], is_signed: bool = False) -> Expression:
    return Expression(len(bits), bits, is_signed=is_signed)


def number(tokens: Tokens) -> tuple[str, bool]:
    """The next token's bits as 0, 1 and x, lowest first, and whether it is signed."""
    if tokens.kind != "number":
        raise tokens.unexpected("a number")
    match = _NUMBER.fullmatch(re.sub(r"[\s_]", "", tokens.text).lower())
    size, sign, base, digits = match.groups() if match else ("", "", "", "?")
    width = int(size or 32)
    try:
        if base in _BITS_PER_DIGIT:
            each = _BITS_PER_DIGIT[base]
            bits = "".join(
                "x" * each if n == "x" else f"{int(n, 2**each):0{each}b}" for n in digits
            )
        else:
            bits = "x" if digits == "x" else f"{int(digits):b}"
    except ValueError:
        raise tokens.error(f"{shown(tokens.text)} is not a number of 0, 1 and x bits") from None
    if not 0 < width <= MAX_WIDTH or (not size and len(bits.lstrip("0")) > 32 - (not base)):
        raise tokens.error(f"{shown(tokens.text)} needs a size, from 1 to {MAX_WIDTH:,} bits")
    tokens.take()
    return bits[::-1].ljust(width, "x" if bits[0] == "x" else "0")[:width], bool(sign or not base)


class _Nesting:
    """Entered at each level of recursion, to keep Python's stack shallow."""

    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self.depth = tokens, 0

    def __enter__(self) -> None:
        self.depth += 1
        if self.depth > _MAX_NESTING:
            raise self.tokens.error(f"this is nested more than {_MAX_NESTING} deep")

    def __exit__(self, *_: object) -> None:
        self.depth -= 1


class Expressions:
    """Reads the expressions of one module, and adds their gates to it."""

    def __init__(self, tokens: Tokens, module: Module) -> None:
        self.tokens, self.module = tokens, module
        self.variables: dict[str, Variable] = {}
        self.nested = _Nesting(tokens)

    def value(self, width: int | None = None) -> list[int]:
        """The next expression, at the width of what it is assigned to, or else at its own."""
        return self._bits(self._expression(), width)

    def condition(self) -> int:
        return self._truth(self._expression())

    def target(self) -> list[int]:
        """The nets on the left of an assignment."""
        if not self.tokens.accept("{"):
            return self._variable().bits
        with self.nested:
            return self._joined([self.target() for _ in self.tokens.listed("}")])

    def _expression(self) -> Expression:
        first = self._binary(1)
        if not self.tokens.accept("?"):
            return first
        with self.nested:
            then = self._expression()
            self.tokens.expect(":")
            otherwise = self._expression()
        width = max(then.width, otherwise.width)
        return Expression(width, [self._truth(first)], "?", (then, otherwise))

    def _binary(self, lowest: int) -> Expression:
        """Operators that bind at least that tightly. A run of one operator is one node."""
        tokens, left = self.tokens, self._unary()
        while (level := _BINARY.get(tokens.text, 0)) >= lowest:
            operands, operator = [left], tokens.text
            with self.nested:
                while _BINARY.get(tokens.text) == level and (len(operands) < 2 or level < 6):
                    is_inverted = "~" in tokens.take()  # a ~^ b is a ^ ~b, at any width
                    right = self._binary(level + 1)
                    operands.append(_inverse(right) if is_inverted else right)
            left = self._apply("^" if level == 4 else operator, operands)
        return left

    def _apply(self, operator: str, operands: list[Expression]) -> Expression:
        module, width = self.module, max(each.width for each in operands)
        if operator in _GATES:
            return Expression(width, [], operator, tuple(operands))
        if operator in ("&&", "||"):
            return _plain([module.tree(_GATES[operator[0]], list(map(self._truth, operands)))])
        left, right = operands
        if operator == ">>":
            if left.operator or max(left.bits) > 1 or right.width > MAX_SELECTS:
                raise self.tokens.error(
                    f">> is read only as a lookup table: a number, shifted by up to "
                    f"{MAX_SELECTS} bits"
                )
            return Expression(left.width, self._bits(right), ">>", (left,))
        pairs = zip(self._bits(left, width), self._bits(right, width), strict=True)
        differences = [a ^ b if min(a, b) < 2 else module.gate(XOR, a, b) for a, b in pairs]
        return _plain([module.tree(OR, differences) ^ (operator == "==")])

    def _unary(self) -> Expression:
        tokens = self.tokens
        if tokens.kind == "name":
            return self._variable()
        if tokens.kind == "number":
            bits, is_signed = number(tokens)
            return _plain([int(bit == "1") for bit in bits], is_signed)
        if tokens.text not in ("~", "!", "(", "{", *_REDUCTIONS):
            raise tokens.unexpected("a net, a number or a bitwise operator")
        with self.nested:
            operator = tokens.take()
            if operator == "{":
                return self._concatenation()
            if operator == "(":
                inner = self._expression()
                tokens.expect(")")
                return inner
            operand = self._unary()
        if operator == "~":
            return _inverse(operand)
        if operator == "!":
            return _plain([self._truth(operand) ^ 1])
        reduced = self.module.tree(_GATES[operator.strip("~")], self._bits(operand))
        return _plain([reduced ^ ("~" in operator)])

    def _concatenation(self) -> Expression:
        tokens, parts = self.tokens, [self.value()]
        if tokens.accept("{"):
            if max(parts[0]) > 1 or any(parts[0][17:]) or not any(parts[0]):
                raise tokens.error(f"a repeat count must be a number from 1 to {MAX_WIDTH:,}")
            with self.nested:
                parts = [self._concatenation().bits] * _as_number(parts[0])
        else:
            while tokens.accept(","):
                parts.append(self.value())
        tokens.expect("}")
        return _plain(self._joined(parts))

    def _joined(self, parts: list[list[int]]) -> list[int]:
        if sum(map(len, parts)) > MAX_WIDTH:
            raise self.tokens.error(f"this is wider than the limit of {MAX_WIDTH:,} bits")
        return [bit for part in reversed(parts) for bit in part]

    def _variable(self) -> Expression:
        tokens, name = self.tokens, self.tokens.name()
        if name not in self.variables:  # Verilog declares it as one bit
            self.variables[name] = Variable([self.module.new_net(name)])
        bits, bounds, is_signed = self.variables[name]
        if not tokens.accept("["):
            return _plain(bits, is_signed)
        if bounds is None:
            raise tokens.error(f"{shown(name)} has not been declared as a bus")
        first = tokens.integer()
        last = tokens.integer() if tokens.accept(":") else first
        left, right = bounds
        high, low = ((each - right) * (1 if left >= right else -1) for each in (first, last))
        if not 0 <= low <= high < len(bits):
            raise tokens.error(f"this is outside {shown(name)}[{left}:{right}], or the wrong way")
        tokens.expect("]")
        return _plain(bits[low : high + 1])

    def _truth(self, expression: Expression) -> int:
        return self.module.tree(OR, self._bits(expression))

    def _bits(self, expression: Expression, width: int | None = None) -> list[int]:
        """The lowest bits. Operands are widened before an operator acts on them."""
        module, (own, bits, operator, operands, is_signed) = self.module, expression
        width = width or own
        if not operator:
            if is_signed and width > own and bits[-1]:
                raise self.tokens.error("a signed value is widened; give it its full width")
            return bits[:width] + [0] * (width - own)
        if operator == ">>":
            table = _as_number(self._bits(operands[0], max(width, own)))
            return [module.lookup(table >> place, bits) for place in range(width)]
        values = [self._bits(each, width) for each in operands]
        if operator == "~":
            return [each ^ 1 for each in values[0]]
        if operator == "?":
            return [module.gate(IF, bits[0], *column) for column in zip(*values, strict=True)]
        return [module.tree(_GATES[operator], column) for column in zip(*values, strict=True)]


def _inverse(expression: Expression) -> Expression:
    return Expression(expression.width, [], "~", (expression,))


def _as_number(bits: list[int]) -> int:
    return int("".join(map(str, reversed(bits))), 2)
