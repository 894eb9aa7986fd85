"""`reference/sampling.py`, compiled. It writes straight into a thread's tiles."""

from typing import Any

import numpy as np

from optidyno.boolgp.backends import jit
from optidyno.boolgp.backends.jit import below, draw
from optidyno.boolgp.backends.numba.interpreters import execute
from optidyno.boolgp.backends.numba.state import Published, Source
from optidyno.boolgp.backends.reference.sampling import BITS_PER_DRAW, MODULUS, MULTIPLIER
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.words import ONES

PATTERNS = np.array(words.PATTERNS, np.uint32)


@jit.once
def _copy_column(source: Any, pick: int, tiles: Any, column: int) -> None:
    tile, place = divmod(column, tiles.shape[2])
    for row in range(len(source)):
        tiles[tile, row, place] = source[row, pick]


@jit.once
def _random_inputs(key: Any, inputs: int, tile: Any, first_pair: int) -> None:
    for row in range(inputs):
        for pair in range(tile.shape[1] // 2):
            word = draw(key, 256 * (first_pair + pair) + row)
            tile[row, 2 * pair], tile[row, 2 * pair + 1] = word, word >> 32


@jit.once
def _published_inputs(key: Any, inputs: int, tiles: Any) -> None:
    for first in range(len(PATTERNS), jit.larger(inputs, len(PATTERNS) + 1), BITS_PER_DRAW):
        state = 1 + below(draw(key, (first - len(PATTERNS)) // BITS_PER_DRAW), MODULUS - 1)
        for tile in range(len(tiles)):
            for place in range(tiles.shape[2]):
                for row in range(jit.smaller(inputs, len(PATTERNS))):
                    tiles[tile, row, place] = PATTERNS[row]
                for row in range(first, jit.smaller(first + BITS_PER_DRAW, inputs)):
                    tiles[tile, row, place] = (state >> (row - first) & 1) * ONES
                state = state * MULTIPLIER % MODULUS


@jit.once
def sample(source: Source, key: Any, inputs: int, tiles: Any, published: Published | None) -> None:
    is_published = False
    if published is not None:
        is_published = published.is_park_miller
        if is_published and len(source.formula):
            _published_inputs(key, inputs, tiles)
    if len(source.formula):
        for tile in range(len(tiles)):
            if not is_published:
                _random_inputs(key, inputs, tiles[tile], tile * tiles.shape[2] // 2)
            execute(tiles[tile], source.formula, len(source.formula), True)
    else:
        choices = source.table.shape[1]
        state = 1 + below(draw(key, 0), MODULUS - 1)
        for column in range(source.columns):
            pick = state % choices if is_published else below(draw(key, column), choices)
            _copy_column(source.table, pick if source.is_sampled else column, tiles, column)
            state = state * MULTIPLIER % MODULUS
    for column in range(source.pinned.shape[1]):
        _copy_column(source.pinned, column, tiles, column)
