import random

import pytest

from optidyno.boolgp.circuits.covers import isop


def cases_of(cubes, variables):
    return sum(
        any(case & ones == ones and not case & zeros for ones, zeros in cubes) << case
        for case in range(2**variables)
    )


@pytest.mark.parametrize("variables", range(8))
def test_a_cover_lies_between_its_bounds_and_can_spare_no_cube_or_literal(variables):
    draw = random.Random(variables)
    for _ in range(8):
        a, b = draw.getrandbits(2**variables), draw.getrandbits(2**variables)
        lower, upper = draw.choice([(a, a), (a & b, a | b)])
        cubes = isop(lower, upper, variables)
        assert cases_of(cubes, variables) & upper | lower == cases_of(cubes, variables)
        for ones, zeros in cubes:
            assert lower & ~cases_of(set(cubes) - {(ones, zeros)}, variables)
            for bit in (1 << each for each in range(variables) if (ones | zeros) >> each & 1):
                assert cases_of([(ones & ~bit, zeros & ~bit)], variables) & ~upper


@pytest.mark.parametrize(("lower", "upper"), [(0b11, 0b01), (0, 0b100), (0, -1), (-1, 0b11)])
def test_impossible_bounds_are_refused(lower, upper):
    with pytest.raises(ValueError, match="within upper"):
        isop(lower, upper, 1)
