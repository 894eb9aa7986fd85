"""Fills the gaps that imports left in the heap.

Whether an allocation finds a gap to fit can change a benchmark's time by a tenth, alike at every
restart, so that an unrelated change would show as a regression.
"""

from __future__ import annotations

import random
import sys

_LARGEST_POOLED, _STEP, _POOL_BYTES = 512, 16, 1 << 14  # as in CPython's own allocator
_IN_A_ROW, _MOST_BLOCKS = 512, 50_000


def fill_gaps() -> list[bytes]:
    """The blocks, which must be kept while the benchmark is measured."""
    chance, header = random.Random(), sys.getsizeof(b"")
    # How full the last pool of each size is matters too, so that is left to chance.
    blocks = [
        bytes(size - header)
        for size in range(3 * _STEP, _LARGEST_POOLED + 1, _STEP)
        for _ in range(int(chance.uniform(1, 2) * _POOL_BYTES / size))
    ]
    # malloc uses the smallest gaps first, so none is left once blocks come one after another.
    in_a_row = 0
    while in_a_row < _IN_A_ROW and len(blocks) < _MOST_BLOCKS:
        blocks.append(bytes(_LARGEST_POOLED))
        is_next = 0 < id(blocks[-1]) - id(blocks[-2]) < 2 * _LARGEST_POOLED
        in_a_row = in_a_row + 1 if is_next else 0
    return blocks
