"""`core.rng` on Python's integers, one draw at a time, and the tree of keys for a population.

population -> generation g -> child i, at 2 i
                           -> sample s, at 2 s + 1
"""

from optidyno.core import rng

_MASK = 2**64 - 1


def draw(key: int, counter: int) -> int:
    z = (key + (counter + 1) * rng.GAMMA) & _MASK
    z = ((z ^ (z >> 30)) * rng.FIRST_MULTIPLIER) & _MASK
    z = ((z ^ (z >> 27)) * rng.SECOND_MULTIPLIER) & _MASK
    return z ^ (z >> 31)


def below(word: int, limit: int) -> int:
    """A number from 0 to `limit` - 1, from the low 32 bits."""
    return (word & 0xFFFFFFFF) * limit >> 32


def child_key(key: int, generation: int, child: int) -> int:
    return draw(draw(key, generation), 2 * child)


def sample_key(key: int, generation: int, sample: int) -> int:
    return draw(draw(key, generation), 2 * sample + 1)
