"""Outputs that are the bits of a short polynomial of the inputs, as a multiplier's are.

The Moebius transform of a number's table gives its coefficients. Which output is which bit, and
whether it is inverted, is found from the lowest bit up, by keeping the polynomial short.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.circuits.gates import AND
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.construction import adders
from optidyno.boolgp.construction.diagrams import Dense

_MOST_OUTPUTS, _MOST_CELLS, _BEAM, _TERMS_PER_PAIR = 31, 2**23, 3, 2


class _Guess(NamedTuple):
    terms: int
    coefficients: NDArray[np.int32]
    signs: dict[int, int]
    """For each output so far, from the lowest bit up, whether it is inverted."""


def _shortest(
    spectra: NDArray[np.int32], most_terms: int, pause: Callable[[], None]
) -> _Guess | None:
    beam = [_Guess(0, np.zeros(spectra.shape[1], np.int32), {})]
    for bit in range(len(spectra)):
        guesses, mask = list[_Guess](), np.int32((2 << bit) - 1)
        for _, coefficients, signs in beam:
            for output in (each for each in range(len(spectra)) if each not in signs):
                pause()
                for sign in (0, 1):
                    longer = coefficients + ((1 - 2 * sign) * spectra[output] << bit)
                    longer[:1] += sign << bit
                    if (terms := int(np.count_nonzero(longer[1:] & mask))) <= most_terms:
                        guesses.append(_Guess(terms, longer, signs | {output: sign}))
                guesses = sorted(guesses, key=lambda each: each.terms)[:_BEAM]
        beam = guesses
    return beam[0] if beam else None


def build(dense: Dense, pause: Callable[[], None]) -> Netlist | None:
    """A product for each term, and adders. None if the terms far outnumber the pairs of inputs."""
    outputs, inputs = len(dense.ones), dense.variables
    if not 1 < outputs <= _MOST_OUTPUTS or dense.ones.size > _MOST_CELLS or not dense.cares.all():
        return None
    spectra = dense.ones.astype(np.int32)
    for variable in range(inputs):
        halves = spectra.reshape(-1, 2, 1 << variable)
        halves[:, 1] -= halves[:, 0]
    if (found := _shortest(spectra, _TERMS_PER_PAIR * inputs**2, pause)) is None:
        return None
    builder, coefficients = Builder(inputs), found.coefficients & (1 << outputs) - 1

    def product(mask: int) -> int:
        factors = (each for each in range(inputs) if mask >> each & 1)
        return reduce(lambda a, b: builder.add(AND, a, b), factors)

    terms = [(product(n), int(coefficients[n])) for n in np.flatnonzero(coefficients).tolist() if n]
    bits = dict(
        zip(found.signs, adders.add(builder, terms, int(coefficients[0]), outputs), strict=True)
    )
    return builder.finish(
        [builder.negate(bits[n]) if found.signs[n] else bits[n] for n in range(outputs)]
    )
