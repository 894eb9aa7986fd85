"""Fitness cases as words: a row for each signal, and a column for each 32 cases."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core import rng
from optidyno.core.errors import InvalidInput

Words = NDArray[np.uint32]
Bits = NDArray[np.bool_]
"""A row for each signal, and a column for each case."""

WORD = 32
ONES = 0xFFFFFFFF
PATTERNS = (0xAAAAAAAA, 0xCCCCCCCC, 0xF0F0F0F0, 0xFF00FF00, 0xFFFF0000)
"""The lowest five inputs, over 32 consecutive cases."""
_DRAWS_IN_CACHE = 2**14


def columns_for(cases: int, multiple: int = 1) -> int:
    """The words that hold that many cases, rounded up to a multiple."""
    return -(-cases // (WORD * multiple)) * multiple


def pack(bits: Bits) -> Words:
    """Zeros fill the last word."""
    padded = np.zeros((len(bits), WORD * columns_for(bits.shape[1])), bool)
    padded[:, : bits.shape[1]] = bits
    return np.packbits(padded, axis=1, bitorder="little").view(np.uint32)


def unpack(words: Words, cases: int | None = None) -> Bits:
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=cases, bitorder="little").view(bool)


def widen(words: Words, columns: int) -> Words:
    return np.pad(words, ((0, 0), (0, columns - words.shape[1])))


def in_pairs(words: Words) -> NDArray[np.uint64]:
    """Two columns to a 64-bit word."""
    return widen(words, words.shape[1] + words.shape[1] % 2).view(np.uint64)


def count_ones(words: NDArray[Any]) -> int:
    return int(np.bitwise_count(words).sum())


def first_one(row: Words) -> int | None:
    """The place of the lowest bit that is set, if any is."""
    column = int((row != 0).argmax())
    word = int(row[column])
    return WORD * column + (word & -word).bit_length() - 1 if word else None


def case_at(inputs: Words, place: int) -> int:
    """The number of the case at that bit of each row."""
    column, bit = divmod(place, WORD)
    return sum((word >> bit & 1) << row for row, word in enumerate(inputs[:, column].tolist()))


def consecutive(inputs: int, first: int, columns: int) -> Words:
    """Columns of the complete truth table, where bit i of a case's number is input i."""
    words = np.empty((inputs, columns), np.uint32)
    numbers = np.arange(first, first + columns, dtype=np.uint32)
    for place, row in enumerate(words):
        high = place - len(PATTERNS)
        row[:] = PATTERNS[place] if high < 0 else -((numbers >> high) & 1)
    return words


def every_case(inputs: int) -> Bits:
    return unpack(consecutive(inputs, 0, columns_for(2**inputs)), 2**inputs)


def random_words(key: int, rows: int, columns: int) -> Words:
    """Every bit is random. Draw 256 p + r is columns 2 p and 2 p + 1 of row r."""
    counters, words = 256 * np.arange((columns + 1) // 2), np.empty((rows, columns), np.uint32)
    step = max(_DRAWS_IN_CACHE // max(len(counters), 1), 1)
    for first in range(0, rows, step):
        block = np.arange(first, min(first + step, rows))[:, None] + counters
        words[first : first + step] = rng.draw(rng.signed(key), block).view(np.uint32)[:, :columns]
    return words


def shuffled(key: int, count: int) -> NDArray[np.intp]:
    """An order that no version of NumPy changes."""
    return np.argsort(rng.draw(rng.signed(key), np.arange(count)), kind="stable")


def as_bits(values: Any, name: str) -> Bits:
    try:
        array = np.asarray(values)
        is_binary = array.dtype.kind in "biufO" and ((array == 0) | (array == 1)).all()
    except (TypeError, ValueError):  # such as rows of different lengths
        is_binary = False
    if not is_binary:
        raise InvalidInput(f"{name} must be an array of 0s and 1s")
    return array.astype(bool)


def around(case: int, inputs: int, key: int, columns: int) -> Words:
    """A case, then by turns one with a single input changed, and one with about an eighth."""
    flips = unpack(
        np.bitwise_and.reduce(np.split(random_words(key, inputs, 3 * columns), 3, axis=1))
    )
    flips[:, 0] = flips[:, 1::2] = False
    singles = np.arange(1, WORD * columns, 2)
    flips[np.resize(shuffled(key, inputs), len(singles)), singles] = True
    return pack(flips ^ np.array([[case >> place & 1] for place in range(inputs)], bool))
