"""The gates, and the bytes that stand for them in a program. `cuda/search.cuh` has the same."""

import itertools
import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from optidyno.core import checks
from optidyno.core.errors import InvalidInput

AND, OR, NAND, NOR, XOR, XNOR, NOT, IF = range(248, 256)
MAX_INPUTS = AND
"""Every lower byte is an input."""

ANDNOT, ORNOT = 256, 257
"""`a & ~b` and `a | ~b`. These and lookups occur only in netlists, never in programs."""
LUT = 512
"""Code `LUT + table` is a lookup, whose table is the imm8 of vpternlog and lop3."""
LUT_OPERANDS = (0xF0, 0xCC, 0xAA)
"""A lookup's table is its function of these."""

CODES = dict(
    zip(("and", "or", "nand", "nor", "xor", "xnor", "not", "if"), range(AND, 256), strict=True)
)
NAMES = {code: name for name, code in CODES.items()}
ARITY = (0,) * MAX_INPUTS + (2, 2, 2, 2, 2, 2, 1, 3) + (2, 2) + (0,) * 254 + (3,) * 256


def _choose(condition: Any, then: Any, otherwise: Any) -> Any:
    return otherwise ^ (condition & (then ^ otherwise))


def _look_up(table: int, a: Any, b: Any, c: Any) -> Any:
    zero = c ^ c
    of_c = (zero, ~c, c, ~zero)
    neither, only_b, only_a, both = (of_c[table >> shift & 3] for shift in (0, 2, 4, 6))
    return _choose(a, _choose(b, both, only_a), _choose(b, only_b, neither))


FUNCTIONS: dict[int, Callable[..., Any]] = {
    AND: lambda a, b: a & b,
    OR: lambda a, b: a | b,
    NAND: lambda a, b: ~(a & b),
    NOR: lambda a, b: ~(a | b),
    XOR: lambda a, b: a ^ b,
    XNOR: lambda a, b: ~(a ^ b),
    NOT: lambda a: ~a,
    IF: _choose,
    ANDNOT: lambda a, b: a & ~b,
    ORNOT: lambda a, b: a | ~b,
    **{LUT + table: partial(_look_up, table) for table in range(256)},
}
"""Bit by bit, for integers and for arrays of words."""

THREE_INPUTS = (0xAA, 0xCC, 0xF0)
"""The truth table of each of three inputs."""


def parse(names: str | Iterable[str]) -> tuple[int, ...]:
    """Codes in rising order, so those with two operands come first."""
    if isinstance(names, str):
        names = re.findall(r"[^\s,]+", names)
    elif not isinstance(names, Iterable):
        raise InvalidInput(f'gates must be names, such as "and,or,not", not {names!r}')
    codes = {CODES[checks.one_of("gate", name, CODES)] for name in names}
    if not codes - {NOT}:
        raise InvalidInput("gates must include one that has two or three operands")
    return tuple(sorted(codes))


@cache
def recipe_for_if(codes: tuple[int, ...]) -> bytes | None:
    """A short program of these gates that is IF of inputs 0, 1 and 2, if there is one."""
    known = {table: bytes([place]) for place, table in enumerate(THREE_INPUTS)}
    wanted = FUNCTIONS[IF](*THREE_INPUTS)
    while wanted not in known:
        before = dict(known)
        for code in codes:
            for tables in itertools.product(before, repeat=ARITY[code]):
                table = FUNCTIONS[code](*tables) & 0xFF
                program = b"".join(before[each] for each in tables) + bytes([code])
                if table not in known or len(program) < len(known[table]):
                    known[table] = program
        if known == before:
            return None
    return known[wanted]
