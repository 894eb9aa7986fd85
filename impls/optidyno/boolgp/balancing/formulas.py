"""Shallow formulas for a function of a few signals that arrive at different levels."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from optidyno.boolgp.balancing.graph import FAN_IN, Graph, Kind
from optidyno.boolgp.balancing.tables import ONES, TABLES, VARIABLES, cofactors, gathered
from optidyno.boolgp.circuits.covers import Cube, isop
from optidyno.boolgp.circuits.gates import AND, IF, LUT, XOR

Formula = int | tuple[int, int, tuple["Formula", ...]]
"""A literal, or a code, the result's sign and operands, of which AND and XOR take any number."""
Products = list[tuple[int, ...]]

SPAN = 6
"""Arrivals run from 0 to this. Any earlier one counts as 0, so that plans recur."""


class Plan(NamedTuple):
    level: int
    gates: int
    formula: Formula


def add_formula(graph: Graph, formula: Formula, leaves: Sequence[int]) -> int:
    if isinstance(formula, int):
        return leaves[formula >> 1] ^ formula & 1
    code, sign, parts = formula
    literals = [add_formula(graph, part, leaves) for part in parts]
    made = graph.add_tree(code, literals) if code in (AND, XOR) else graph.add(code, *literals)
    return made ^ sign


def product(cube: Cube) -> tuple[int, ...]:
    """Its literals."""
    ones, zeros = cube
    places = range((ones | zeros).bit_length())
    return tuple(2 * each + (zeros >> each & 1) for each in places if (ones | zeros) >> each & 1)


def sum_of(products: Products, sign: int, code: int = AND) -> Formula:
    """Their OR, as an AND with signs, or else their XOR."""
    flip = int(code == AND)
    return code, sign ^ flip, tuple((AND, flip, each) for each in products)


@lru_cache(2**16)
def plan(table: int, arrivals: tuple[int, ...], kind: Kind) -> Plan:
    """The earliest of one gate, a two-level form, and Shannon's expansion by the latest signal."""
    packed, places = gathered(table)
    if not places:
        return Plan(0, 0, (XOR, table & 1, ()))
    if len(places) == 1:
        return Plan(arrivals[places[0]], 0, 2 * places[0] + (table & 1))
    if len(places) <= FAN_IN[kind] and (kind != "ands" or (packed & 15).bit_count() % 2):
        # A lookup's first operand is its highest variable, and `packed` ignores any padding.
        operands = tuple(2 * each for each in (*places, places[0])[2::-1])
        return Plan(
            max(arrivals[each] for each in places) + 1, 1, (LUT + packed % 256, 0, operands)
        )
    best = _expansion(table, arrivals, max(places, key=arrivals.__getitem__), kind)
    base = FAN_IN[kind]
    weights = [base**each for each in arrivals for _ in (0, 1)]
    for gates, products, formula in _two_level_forms(table, kind):
        # By Kraft's inequality, a tree's level is the logarithm of its leaves' total weight.
        total = sum([base ** _log(sum([weights[x] for x in each]), base) for each in products])
        if (_log(total, base), gates) < best[:2]:
            best = Plan(_log(total, base), gates, formula)
    return best


@lru_cache(2**12)
def _log(weight: int, base: int) -> int:
    """Rounded up."""
    return 0 if weight <= 1 else 1 + _log(-(-weight // base), base)


def _expansion(table: int, arrivals: tuple[int, ...], place: int, kind: Kind) -> Plan:
    low, high = cofactors(table, place)
    literal, arrival = 2 * place, arrivals[place]
    others = (*arrivals[:place], 0, *arrivals[place + 1 :])
    if high in (0, ONES) or low in (0, ONES):
        fixed, rest, literal = (
            (low, high, literal) if low in (0, ONES) else (high, low, literal + 1)
        )
        level, gates, formula = plan(rest ^ fixed, others, kind)
        return Plan(max(level, arrival) + 1, gates + 1, (AND, fixed & 1, (literal, formula)))
    level, gates, formula = plan(low, others, kind)
    if low ^ high == ONES:
        levels, added = (2, 3) if kind == "ands" else (1, 1)
        return Plan(max(level, arrival) + levels, gates + added, (XOR, 0, (literal, formula)))
    then = plan(high, others, kind)
    levels, added = (1, 1) if kind == "lut3" else (2, 3)
    choice = IF, 0, (literal, then.formula, formula)
    return Plan(max(level, then.level, arrival) + levels, gates + then.gates + added, choice)


@lru_cache(2**14)
def _two_level_forms(table: int, kind: Kind) -> list[tuple[int, Products, Formula]]:
    """Covers of the table and of its inverse, and its Reed-Muller form if XOR is a gate."""
    variables = gathered(table)[1][-1] + 1
    cases = [each % (1 << (1 << variables)) for each in (table, table ^ ONES)]
    sums = [(isop(each, each, variables), sign, AND) for sign, each in enumerate(cases)]
    if kind != "ands":
        terms = table
        for place, ones in enumerate(TABLES):
            terms ^= terms << (1 << place) & ones
        if terms.bit_count() <= 2 * variables:
            cubes = [(each, 0) for each in range(1, terms.bit_length()) if terms >> each & 1]
            sums.append((cubes, terms & 1, XOR))
    forms = []
    for cubes, sign, code in sums:
        products = [_small_product(cube) for cube in cubes]
        gates = sum(map(len, products)) - 1
        forms.append((-(-gates // (FAN_IN[kind] - 1)), products, sum_of(products, sign, code)))
    return forms


_small_product = lru_cache(3**VARIABLES)(product)


@lru_cache(2**14)
def delays(table: int, arrivals: tuple[int, ...], kind: Kind) -> tuple[int, ...]:
    """The levels from each signal to the result of its plan."""
    formula = plan(table, arrivals, kind).formula
    found = [0] * len(arrivals)
    for literal, delay in _timed(formula, arrivals, kind)[1]:
        found[literal >> 1] = max(found[literal >> 1], delay)
    return tuple(found)


def _timed(
    formula: Formula, arrivals: tuple[int, ...], kind: Kind
) -> tuple[int, list[tuple[int, int]]]:
    """Its level as `add_formula` builds it, and each literal's distance from there."""
    if isinstance(formula, int):
        return arrivals[formula >> 1], [(formula, 0)]
    code, _, operands = formula
    step = 2 if (code == IF and kind != "lut3") or (code == XOR and kind == "ands") else 1
    parts = [_timed(each, arrivals, kind) for each in operands]
    while len(parts) > 1:
        parts.sort(key=lambda part: part[0])
        count = 3 if code not in (AND, XOR) or (kind == "lut3" and len(parts) % 2) else 2
        paths = [(literal, delay + step) for _, each in parts[:count] for literal, delay in each]
        parts[:count] = [(parts[count - 1][0] + step, paths)]
    return parts[0] if parts else (0, [])
