"""How a sample of fitness cases is drawn: the reference for the compiled backends."""

import numpy as np

from optidyno.boolgp.backends.job import Job
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.circuits.words import ONES, PATTERNS, Words
from optidyno.boolgp.draws import below, draw

# Park and Miller's minimal standard generator.
MODULUS, MULTIPLIER = 2**31 - 1, 16807
BITS_PER_DRAW = 24
"""Of 31. A draw is never all zeros or all ones, so taking every bit would leave cases out."""


def park_miller(key: int, stream: int, count: int) -> list[int]:
    """That many draws. Each stream has its own seed, since a draw fixes the next in its stream."""
    states = [1 + below(draw(key, stream), MODULUS - 1)]
    while len(states) < count:
        states.append(states[-1] * MULTIPLIER % MODULUS)
    return states


def sample(job: Job, key: int, pinned: Words) -> Words:
    """One sample of a job's fitness cases, with the pinned counterexamples first."""
    source, columns = job.fitness.source, job.fitness.columns
    is_published = job.settings.sampler == "park-miller"
    if isinstance(source, Netlist):
        draw_inputs = _published_inputs if is_published else words.random_words
        inputs = draw_inputs(key, job.fitness.inputs, columns)
        cases = np.vstack([inputs, source.run(inputs)])
    elif not job.fitness.is_sampled:
        return source
    elif is_published:
        cases = source[:, np.array(park_miller(key, 0, columns)) % source.shape[1]]
    else:
        cases = source[:, [below(draw(key, column), source.shape[1]) for column in range(columns)]]
    cases[:, : pinned.shape[1]] = pinned
    return cases


def _published_inputs(key: int, inputs: int, columns: int) -> Words:
    """Five fixed patterns, and each other input all zeros or all ones in a word."""
    rows = np.empty((inputs, columns), np.uint32)
    for place, row in enumerate(rows):
        if place < len(PATTERNS):
            row[:] = PATTERNS[place]
            continue
        stream, bit = divmod(place - len(PATTERNS), BITS_PER_DRAW)
        if bit == 0:
            states = np.array(park_miller(key, stream, columns))
        row[:] = (states >> bit & 1) * ONES
    return rows
