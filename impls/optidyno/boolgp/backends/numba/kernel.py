"""The CPU's kernels. A tournament is bred, evaluated and decided while it is in the cache."""

from typing import Any

import numpy as np

from optidyno.boolgp import settings
from optidyno.boolgp.backends import jit, job, reference
from optidyno.boolgp.backends.numba import breeding, interpreters, sampling, state, vectors
from optidyno.boolgp.backends.numba.interpreters import word_of
from optidyno.boolgp.backends.numba.sampling import PATTERNS
from optidyno.boolgp.backends.numba.state import (
    BRANCHING,
    Published,
    Rules,
    Source,
    Winners,
    Workspace,
)
from optidyno.boolgp.circuits import gates, words
from optidyno.boolgp.circuits.gates import NOR
from optidyno.boolgp.circuits.words import ONES, WORD
from optidyno.boolgp.settings import TOURNAMENT
from optidyno.compiler.codegen.cpu import lanes

_NODES, _STEPS, _VALUE = range(3)


@jit.once_inlined
def _count_errors_tuned(own: Workspace, rules: Rules, errors: Any) -> None:
    inputs, is_extended = rules.inputs, rules.gates[-1] > NOR
    for entrant in range(TOURNAMENT):
        program, counts = own.children[entrant], own.counts[entrant]
        counts[_STEPS], counts[_VALUE] = interpreters.decode(
            program, counts[_NODES], inputs + 1, own.steps[entrant], own.stack, is_extended
        )
    for place in range(len(own.tiles)):
        tile, real = own.tiles[place], own.real[place]
        for entrant in range(TOURNAMENT):
            interpreters.execute(tile, own.steps[entrant], own.counts[entrant, _STEPS], is_extended)
            value, answer, wrong = tile[own.counts[entrant, _VALUE]], tile[inputs], np.uint32(0)
            for column in range(len(real)):
                differing = np.uint32((value[column] ^ answer[column]) & real[column])
                wrong = np.uint32(wrong + jit.count_ones(differing))
            errors[entrant] += wrong


@jit.once
def _count_errors_published(
    own: Workspace, rules: Rules, columns: int, published: Published, errors: Any
) -> None:
    word_bits = published.word_bits
    mask, is_extended = ~np.uint64(0) >> np.uint64(64 - word_bits), rules.gates[-1] > NOR
    for entrant in range(TOURNAMENT):
        program, length = own.children[entrant], own.counts[entrant, _NODES]
        for case in range(0, WORD * columns, word_bits):
            tile, pair = divmod(case // 64, own.tiles.shape[2] // 2)
            shift = np.uint64(case % 64)
            for row in range(rules.inputs):
                own.results[row] = word_of(own.tiles[tile, row], pair) >> shift & mask
            if published.interpreter == BRANCHING:
                value = interpreters.branching(program, length, own.results, own.stack)
            else:
                value = interpreters.branchless(
                    program, length, own.results, own.stack, is_extended
                )
            answer = word_of(own.tiles[tile, rules.inputs], pair) >> shift
            real = word_of(own.real[tile], pair) >> shift & mask
            errors[entrant] += jit.count_ones((value ^ answer) & real)


def _run_tournaments(
    rules: Rules,
    source: Source,
    own: Workspace,
    parents: Winners,
    winners: Winners,
    errors: Any,
    key: Any,
    generation: int,
    tournaments: tuple[int, int],
    published: Published | None,
    is_breeding: bool,
) -> Any:
    """Runs a range of them, and returns their nodes. Unless breeding, it scores `parents`."""
    rules, source, own = jit.reference(rules), jit.reference(source), jit.reference(own)
    parents, generation_key, nodes = jit.reference(parents), jit.draw(key, generation), 0
    for tournament in range(*tournaments):
        sample, place = divmod(tournament, source.tournaments_per_sample)
        if tournament == tournaments[0] or (source.is_sampled and place == 0):
            sample_key = jit.draw(generation_key, 2 * sample + 1)
            sampling.sample(source, sample_key, rules.inputs, own.tiles, published)

        first = TOURNAMENT * tournament
        for entrant in range(TOURNAMENT):
            member, child = first + entrant, own.children[entrant]
            child_key = jit.draw(generation_key, 2 * member)
            if not is_breeding:
                length = jit.int64(parents.lengths[member])
                breeding.copy(parents.programs[member], 0, length, child, 0)
            elif generation == 0:
                length = breeding.first_child(rules, child_key, member, child, own.stack)
            else:
                length = breeding.later_child(rules, parents, child_key, child, own.stack)
            own.counts[entrant, _NODES], errors[member] = length, 0
            nodes += length

        if published is not None and published.word_bits:
            _count_errors_published(own, rules, source.columns, published, errors[first:])
        else:
            _count_errors_tuned(own, rules, errors[first:])

        if is_breeding:
            best, lowest = 0, 2**62
            for entrant in range(TOURNAMENT):
                rank = (
                    np.int64(errors[first + entrant]) << 16
                    | own.counts[entrant, _NODES] * rules.parsimony
                )
                if rank < lowest:
                    best, lowest = entrant, rank
            child, length = own.children[best], own.counts[best, _NODES]
            winners.lengths[tournament], winners.errors[tournament] = length, errors[first + best]
            breeding.copy(child, 0, length, winners.programs[tournament], 0)
            breeding.write_depths(child, length, winners.depths[tournament], own.stack)
    return nodes


def _sweep(tile: Any, steps: Any, inputs: int, first: int, end: int) -> tuple[Any, Any]:
    """How many cases in these columns give 1, and the first that does or else -1."""
    ones, first_one, width = np.uint64(0), np.int64(-1), tile.shape[1]
    for start in range(first, end, width):
        for row in range(inputs):
            bit = row - len(PATTERNS)
            # Most inputs keep their value from one tile to the next.
            if start == first or (bit >= 0 and (start ^ (start - width)) >> bit & 1):
                for place in range(width):
                    high = ((start + place) >> jit.larger(bit, 0) & 1) * ONES
                    tile[row, place] = PATTERNS[row] if bit < 0 else high
        interpreters.execute(tile, steps, len(steps), True)
        for pair in range(width // 2):
            word = word_of(tile[inputs], pair)
            if word and first_one < 0:
                below_it = jit.count_ones(~word & (word - np.uint64(1)))
                first_one = WORD * (start + 2 * pair) + np.int64(below_it)
            ones += jit.count_ones(word)
    return np.int64(ones), first_one


_SOURCES = (
    *(reference.breeding, reference.sampling, gates, job, settings, words, lanes),
    *(interpreters, breeding, sampling, state, vectors),
)
run_tournaments = jit.cached(_run_tournaments, _SOURCES)
sweep = jit.cached(_sweep, _SOURCES)
jit.announce("genetic programming", run_tournaments)
