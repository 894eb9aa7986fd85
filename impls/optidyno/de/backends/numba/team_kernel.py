"""How compiled code shares a loop among a team's threads. team.py starts them.

The leader posts a closure and a number of tickets, and takes tickets itself until none is left. So
it waits only for work that a helper has claimed. A helper that finds no work for a while sleeps on
its lock, and is woken by its parent in a binary tree.

A team is the address of its words, or 0 for none.
"""

from typing import Any

import numpy as np
from numba import int64, void
from numba.extending import intrinsic

from optidyno.de.backends.numba import intrinsics as simd
from optidyno.devices.cpu import closures, jit

LINE = 16
"""Words that different threads write are this far apart."""
THREADS, NANOSECONDS_PER_TICKET, IS_CLOSED, YIELD, ACQUIRE, RELEASE = range(6)
_TICKETS, _WANTED, _FUNCTION, _STATE, _COUNT, _GRAIN = range(LINE, LINE + 6)
_DONE, _ENGAGED, FIRST_THREAD = 2 * LINE, 3 * LINE, 4 * LINE
IS_ASLEEP, LOCK = range(2)
"""In each thread's line."""

_PAUSES_PER_YIELD, _PAUSES_BEFORE_SLEEP = 64, 2**15  # about 2 µs and 1 ms


@jit.inlined
def _wait(words: Any, pauses: int) -> None:
    simd.pause()
    if pauses % _PAUSES_PER_YIELD == 0:  # the thread with the work may need this core
        simd.call_address(words[YIELD], (pauses,))


@jit.internal
def _take_tickets(words: Any, thread: int) -> None:
    for child in range(2 * thread + 1, min(2 * thread + 3, simd.atomic_read(words, _WANTED))):
        own = FIRST_THREAD + LINE * child
        if simd.atomic_read(words, own + IS_ASLEEP) and simd.exchange(words, own + IS_ASLEEP, 0):
            simd.call_address(words[RELEASE], (words[own + LOCK],))
    # What was posted cannot change while a thread holds one of its tickets.
    while True:
        left = simd.fetch_and_add(words, _TICKETS, -1)
        if left <= 0:
            return
        count, grain = words[_COUNT], words[_GRAIN]
        first = ((count + grain - 1) // grain - left) * grain
        simd.call_address(
            words[_FUNCTION], (words[_STATE], first, min(first + grain, count), thread)
        )
        simd.fetch_and_add(words, _DONE, 1)


@jit.inlined
def engage(team: int, threads: int) -> None:
    """Lets so many threads take part, as the loop that takes most of the time is worth.

    Its data is then spread over their caches, so much shorter loops are worth sharing too.
    """
    words = simd.words_at(team)
    words[_ENGAGED] = min(threads, words[THREADS])


@jit.internal
def _share(team: int, function: int, state: int, count: int, nanoseconds_each: int) -> None:
    if not team or simd.words_at(team)[_ENGAGED] < 2:
        threads = 1
    else:
        worthwhile = count * nanoseconds_each // simd.words_at(team)[NANOSECONDS_PER_TICKET]
        threads = min(simd.words_at(team)[_ENGAGED], min(count, worthwhile))
    if threads < 2:
        simd.call_address(function, (state, np.int64(0), count, np.int64(0)))
        return
    words = simd.words_at(team)
    grain = max(min(4 * words[NANOSECONDS_PER_TICKET] // nanoseconds_each, count // threads), 1)
    tickets, pauses = (count + grain - 1) // grain, 0
    words[_FUNCTION], words[_STATE], words[_COUNT], words[_GRAIN] = function, state, count, grain
    words[_WANTED], words[_DONE] = threads, 0
    simd.exchange(words, _TICKETS, tickets)
    _take_tickets(words, np.int64(0))
    while simd.atomic_read(words, _DONE) < tickets:
        pauses += 1
        _wait(words, pauses)


def shared(function: Any) -> Any:
    """From `function(state, first, end, thread)`, makes `(team, state, count, nanoseconds_each)`.

    That covers 0 to `count` in parts, on as many engaged threads as each item's time is worth.
    """
    internal = jit.internal(function)

    @intrinsic  # a function would have LLVM compile all that it calls once more
    def share(typing: Any, team: Any, state: Any, count: Any, nanoseconds_each: Any) -> simd.Typed:
        part, whole = closures.compiled_for(internal, state), closures.compiled_for(_share, int64)

        def write(context: Any, code: Any, signature: Any, args: Any) -> None:
            closure = closures.write_closure(context, code, part, args[1])
            context.add_linking_libs([whole.library])
            context.call_internal(
                code, whole.fndesc, whole.signature, [args[0], *closure, *args[2:]]
            )

        return void(int64, state, int64, int64), write

    return share


def _help(team: int, thread: int) -> None:
    words, own, pauses = simd.words_at(team), FIRST_THREAD + LINE * thread, 0
    while not simd.atomic_read(words, IS_CLOSED):
        pauses += 1
        if simd.atomic_read(words, _TICKETS) > 0 and thread < simd.atomic_read(words, _WANTED):
            _take_tickets(words, thread)
            pauses = 0
        elif pauses < _PAUSES_BEFORE_SLEEP:
            _wait(words, pauses)
        else:  # if it misses a posting now, the others do that work
            simd.exchange(words, own + IS_ASLEEP, 1)
            simd.call_address(words[ACQUIRE], (words[own + LOCK], np.int64(1)))
            pauses = 0


help_until_closed = jit.cached(_help, uses=(simd,))
