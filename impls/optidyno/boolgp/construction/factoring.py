"""A sum of products for each output, with the commonest literals factored out."""

from collections import Counter
from collections.abc import Callable, Iterator

from optidyno.boolgp.circuits import covers
from optidyno.boolgp.circuits.gates import AND, OR
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.construction.diagrams import Dense, integers

_MOST_VARIABLES = 16


class TooLarge(Exception):
    """There are more products than could be of use."""


def _bits(mask: int) -> Iterator[int]:
    return (place for place in range(mask.bit_length()) if mask >> place & 1)


def build(dense: Dense, most_products: float, pause: Callable[[], None]) -> Netlist:
    """A function that never falls as an input rises gets no inverter."""
    builder, variables, outputs = Builder(dense.variables), dense.variables, []
    if variables > _MOST_VARIABLES:
        raise TooLarge

    def factored(products: list[int]) -> int:
        """Each is a mask of literals, with the inverted ones above the others."""
        total, counts = builder.zero, Counter(n for each in products for n in _bits(each))
        while products and 0 not in products:
            pause()
            place = counts.most_common(1)[0][0]
            inner = [each for each in products if each >> place & 1]
            counts.subtract(n for each in inner for n in _bits(each))
            products = [each for each in products if not each >> place & 1]
            literal = place if place < variables else builder.negate(place - variables)
            term = builder.add(AND, literal, factored([each ^ 1 << place for each in inner]))
            total = builder.add(OR, total, term)
        return builder.one if products else total

    for ones, cares in zip(*map(integers, dense), strict=True):
        free = cares ^ (1 << (1 << variables)) - 1
        cubes = covers.isop(ones, ones | free, variables, pause)
        if (most_products := most_products - len(cubes)) < 0:
            raise TooLarge
        outputs.append(factored([high | low << variables for high, low in cubes]))
    return builder.finish(outputs)
