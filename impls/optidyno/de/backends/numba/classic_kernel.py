"""The fused CPU kernel. Compiled once for each number type, it calls the objective by address.

A member has two rows. Its trial is built in the spare one, and accepting it swaps their roles, so
nothing is copied. Threads draw tickets for chunks of members; a ticket for the next generation
waits until this one's are done. So any number of threads, joining at any time, give one result.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import ir
from optidyno.compiler.codegen.cpu import lanes
from optidyno.compiler.ir import LANES, QUAD
from optidyno.de.backends import choices
from optidyno.de.backends.choices import FIRST_CROSSOVER_DRAW, FIRST_DONOR_DRAW
from optidyno.de.backends.numba import intrinsics as simd
from optidyno.de.methods import strategies
from optidyno.de.methods.strategies import BEST, SELF
from optidyno.devices.cpu import jit

NEXT_TICKET, TICKETS_DONE, HALTED = 0, 8, 9  # in `counters`; the first has its own cache line
_SPINS_BEFORE_YIELDING = 2000
_LINE_BYTES, _CACHED_BYTES = 64, 2**19


class Search(NamedTuple):
    """What all threads share. Arrays marked * alternate between two halves by generation."""

    genes: NDArray[Any]
    costs: NDArray[Any]
    rows: NDArray[np.uint32]  # *: each member's current row
    chunk_costs: NDArray[np.float64]  # *: each chunk's best
    chunk_rows: NDArray[np.uint32]  # *
    lower: NDArray[Any]
    upper: NDArray[Any]
    x0: NDArray[Any]
    roles: NDArray[np.int64]
    counters: NDArray[np.int64]
    reals: NDArray[Any]
    ints: NDArray[np.int64]
    evaluate: int
    yield_cpu: int
    key: int
    dim: int
    chunk: int
    donors: int
    exponential: bool
    crossover: int
    mutation: Any
    target: float  # NaN if there is none


class Workspace(NamedTuple):
    """One thread's own."""

    keys: NDArray[np.uint64]
    picks: NDArray[np.int64]  # for each lane, the row that fills each role
    addresses: NDArray[np.int64]
    costs: NDArray[Any]
    scratch: NDArray[np.uint8]


@jit.inlined
def _high(word: Any) -> Any:
    return np.int64(word >> np.uint64(32))


@jit.inlined
def _at(index: Any) -> Any:
    """Unsigned, which spares Numba's handling of negative indices."""
    return np.uint64(index)


@jit.inlined
def _place_at_random(search: Search, key: Any, member: int, start: int) -> None:
    for gene in range(search.dim):
        lower, upper = search.lower[gene], search.upper[gene]
        share = np.float64(jit.draw(key, gene) >> np.uint64(11)) * 2.0**-53
        search.genes[start + gene] = min(max(lower * (1 - share) + upper * share, lower), upper)
        if member < len(search.x0):
            search.genes[start + gene] = search.x0[member, gene]


@jit.inlined
def _pick_donors(search: Search, picks: Any, rows: Any, key: Any, member: int) -> None:
    """Fills `picks` with each role's row. choices.donors explains the stepping."""
    size = len(rows)
    first_word, second_word = jit.draw(key, FIRST_DONOR_DRAW), jit.draw(key, FIRST_DONOR_DRAW + 1)
    a, b = jit.below(first_word, size - 1), jit.below(_high(first_word), size - 2)
    picks[SELF] = rows[_at(member)]
    picks[1] = rows[_at(_step(a, member))]
    picks[2] = rows[_at(_step(_step(b, a), member))]
    if search.donors > 2:
        c = jit.below(second_word, size - 3)
        picks[3] = rows[_at(_step(_step(_step(c, b), a), member))]
    if search.donors > 3:
        d = jit.below(_high(second_word), size - 4)
        picks[4] = rows[_at(_step(_step(_step(_step(d, c), b), a), member))]
    if search.donors > 4:
        e = jit.below(jit.draw(key, FIRST_DONOR_DRAW + 2), size - 5)
        picks[5] = rows[_at(_step(_step(_step(_step(_step(e, d), c), b), a), member))]


@jit.inlined
def _step(rank: int, earlier: int) -> int:
    return rank + (rank >= earlier)


@jit.inlined
def _fetch_donors(search: Search, picks: Any) -> None:
    """Asks for the start of each row early. The processor follows longer rows by itself."""
    pitch, line = len(search.lower), _LINE_BYTES // search.genes.itemsize
    for role in range(1, search.donors + 1):
        for lines in range(4):
            simd.prefetch(search.genes, picks[role] * pitch + min(lines * line, pitch - 1))


@jit.inlined
def _run_length(search: Search, word: Any) -> int:
    length, chance = 1, search.crossover << 16
    while length < search.dim and _high(word) < chance:
        length, chance = length + 1, chance * search.crossover >> 16
    return length


@jit.inlined
def _build_trial(
    search: Search, picks: Any, key: Any, two_differences: bool, exponential: bool
) -> None:
    genes, roles, pitch = search.genes, search.roles, len(search.lower)
    own, spare = picks[SELF] * pitch, (picks[SELF] ^ 1) * pitch
    a, b, c = (
        picks[_at(roles[0])] * pitch,
        picks[_at(roles[1])] * pitch,
        picks[_at(roles[2])] * pitch,
    )
    d = picks[_at(roles[3])] * pitch if two_differences else 0
    e = picks[_at(roles[4])] * pitch if two_differences else 0
    word = jit.draw(key, 0)
    first = jit.below(word, search.dim)
    end = first + _run_length(search, word) if exponential else 0
    for quad in range(pitch // QUAD):
        at = QUAD * quad
        difference = simd.load(genes, b + at) - simd.load(genes, c + at)
        if two_differences:
            difference = difference + (simd.load(genes, d + at) - simd.load(genes, e + at))
        mutant = simd.load(genes, a + at) + search.mutation * difference
        mutant = simd.clip(mutant, simd.load(search.lower, at), simd.load(search.upper, at))
        parent = simd.load(genes, own + at)
        if exponential:
            trial = simd.cross_by_run(mutant, parent, first - at, end - at, end - search.dim - at)
        else:
            draws = jit.draw(key, FIRST_CROSSOVER_DRAW + quad)
            trial = simd.cross_by_draws(mutant, parent, draws, search.crossover, first - at)
        simd.store(genes, spare + at, trial)


@jit.internal
def _build_group(search: Search, own: Workspace, generation: int, first: int, count: int) -> None:
    rows, pitch = search.rows[generation % 2], len(search.lower)
    generation_key = jit.draw(search.key, generation)
    for lane in range(count):
        own.keys[lane] = jit.draw(generation_key, first + lane)
        _pick_donors(search, own.picks[lane], rows, own.keys[lane], first + lane)
        if search.genes.nbytes > _CACHED_BYTES:
            _fetch_donors(search, own.picks[lane])
    for lane in range(count):
        picks, key = own.picks[lane], own.keys[lane]
        if generation == 0:
            _place_at_random(search, key, first + lane, (picks[SELF] ^ 1) * pitch)
        # Constant arguments give each case a loop with no test inside.
        elif search.exponential:
            _build_trial(search, picks, key, len(search.roles) == 5, True)
        elif len(search.roles) == 5:
            _build_trial(search, picks, key, True, False)
        else:
            _build_trial(search, picks, key, False, False)


@jit.inlined
def _evolve_chunk(search: Search, own: Workspace, generation: int, chunk: int) -> None:
    rows, next_rows = search.rows[generation % 2], search.rows[(generation + 1) % 2]
    begin = chunk * search.chunk
    end = min(begin + search.chunk, len(rows))
    best_cost, best_member = np.inf, begin
    for first in range(begin, end, LANES):
        count = min(LANES, end - first)
        _build_group(search, own, generation, first, count)
        for lane in range(LANES):  # spare lanes repeat the last member
            spare = np.int64(rows[_at(first + min(lane, count - 1))]) ^ 1
            own.addresses[lane] = simd.address_of(search.genes, spare * len(search.lower))
        arguments = (
            simd.address_of(own.addresses, 0),
            count,
            simd.address_of(own.costs, 0),
            simd.address_of(search.reals, 0),
            simd.address_of(search.ints, 0),
            simd.address_of(own.scratch, 0),
        )
        simd.call_address(search.evaluate, arguments)
        for lane in range(count):
            member = _at(first + lane)
            cost, parent_cost = own.costs[lane], search.costs[member]
            # NaN ranks as infinity, so it only ever ties.
            wins = (cost <= parent_cost) | (parent_cost == np.inf)
            search.costs[member] = cost if cost < parent_cost else parent_cost
            next_rows[member] = rows[member] ^ np.uint32(wins)
            if search.costs[member] < best_cost:
                best_cost, best_member = search.costs[member], first + lane
    search.chunk_costs[generation % 2, chunk] = best_cost
    search.chunk_rows[generation % 2, chunk] = next_rows[best_member]


@jit.inlined
def _wait_for(search: Search, tickets: int) -> bool:
    """False if they will never be done, because another thread has seen the target reached."""
    spins = 0
    while simd.atomic_read(search.counters, TICKETS_DONE) < tickets:
        if simd.atomic_read(search.counters, HALTED):
            return False
        spins += 1
        if spins > _SPINS_BEFORE_YIELDING:  # the thread with the work may need this core
            simd.call_address(search.yield_cpu, (spins,))
    return True


def _evolve(search: Search, own: Workspace, end: int) -> None:
    """Works on tickets until generation `end`, or the target, is reached."""
    chunks = search.chunk_costs.shape[1]
    known_generation = 0
    while True:
        generation, chunk = divmod(simd.fetch_and_add(search.counters, NEXT_TICKET, 1), chunks)
        if generation >= end:
            return
        if generation > known_generation:
            if not _wait_for(search, generation * chunks):
                return
            costs, best = search.chunk_costs[(generation - 1) % 2], 0
            for rival in range(chunks):
                best = rival if costs[rival] < costs[best] else best
            if costs[best] <= search.target:
                simd.fetch_and_add(search.counters, HALTED, 1)
                return
            for lane in range(LANES):
                own.picks[lane, BEST] = search.chunk_rows[(generation - 1) % 2, best]
            known_generation = generation
        _evolve_chunk(search, own, generation, chunk)
        simd.fetch_and_add(search.counters, TICKETS_DONE, 1)


evolve = jit.cached(_evolve, uses=(simd, choices, strategies, lanes, ir))
jit.announce("the classic strategies", evolve)
