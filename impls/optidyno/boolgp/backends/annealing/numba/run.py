"""Shares a batch's chains among threads. Each has its own memory, and takes one chain at a time."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

from optidyno.boolgp.backends import jit, warmups
from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.backends.annealing.numba import chain as c
from optidyno.boolgp.backends.annealing.numba import goals, machine, moves
from optidyno.boolgp.backends.annealing.numba.machine import pointer
from optidyno.devices.cpu.threads import usable_threads

_LINE = 8  # the words in a cache line
_TURNS = 4  # for each thread, so that none is left with a long last one
_LISTS = 16
"""The integers that a chain needs for each signal, apart from its lists of covers."""


@jit.once_inlined
def _chain(batch: b.Batch, number: int, own: Any, rows: Any, stride: int) -> c.Chain:
    signals, outputs, rules = batch.gates.shape[1], batch.outputs.shape[1], batch.rules
    covers, (_, given, words) = _LISTS * signals, batch.samples.shape
    rest = covers + c.SPARE_ROWS * (2 * signals + 2)
    return c.Chain(
        gates=pointer(own, 0),
        outputs=pointer(own, rest + 8 + 4 * b.LINKS),
        order=pointer(own, 4 * signals),
        spares=pointer(own, 5 * signals),
        uses=pointer(own, 6 * signals),
        marks=pointer(own, 7 * signals),
        arrivals=pointer(own, 8 * signals),
        distances=pointer(own, 9 * signals),
        candidates=pointer(own, 10 * signals),
        downstream=pointer(own, 11 * signals),
        stack=pointer(own, 12 * signals),
        covers=pointer(own, covers),
        links=pointer(own, rest + 8),
        counts=pointer(own, rest),
        rows=pointer(rows, 0),
        cases=pointer(batch.samples, number * given * words),
        fields=pointer(batch.fields, number * b.FIELDS),
        deadlines=pointer(batch.deadlines, number * outputs),
        link_kinds=pointer(rules.links, 0),
        signals=signals,
        first_gate=batch.inputs + 2,
        words=words,
        stride=stride,
        has_cares=batch.has_cares,
        is_timed=batch.arrivals.shape[1] > 0,
        delay=batch.delay,
        xor_weight=rules.xor_weight,
        free_inverters=rules.free_inverters,
        ands=rules.ands,
        xor_polarity=rules.xor_polarity,
    )


@jit.once
def _has_mistake(chain: c.Chain, table: Any) -> bool:
    start = c.random(chain, len(table))
    for block in range(start, start + len(table)):
        if c.learn_from_mistake(chain, pointer(table, block % len(table) * table[0].size)):
            return True
    return False


def _anneal(batch: b.Batch, first: int, end: int, own: Any, rows: Any, stride: int) -> None:
    batch = jit.reference(batch)
    for number in range(first, end):
        chain = jit.reference(_chain(batch, number, own, rows, stride))
        is_sampled = len(batch.table) > 0
        gates = pointer(batch.gates, number * 4 * chain.signals)
        outputs, fields = pointer(batch.outputs, number * batch.outputs.shape[1]), chain.fields
        for signal in range(chain.first_gate):
            has_time = chain.is_timed and signal < batch.inputs
            chain.candidates[signal] = signal
            chain.arrivals[signal] = batch.arrivals[number, signal] if has_time else 0
        chain.counts[c.DRAWS] = done = 0
        c.restore(chain, gates, outputs)
        total, cooling = fields[b.MOVES], fields[b.FIRST_HEAT] - fields[b.LAST_HEAT]
        while done < total:
            stretch = fields[b.STRETCH]
            until = jit.smaller(done + stretch, total) if is_sampled else total
            for move in range(done, until):
                if chain.counts[c.SIZE]:
                    moves.move(chain, fields[b.FIRST_HEAT] - cooling * move // total)
            done = until
            if is_sampled and _has_mistake(chain, batch.table):
                fields[b.STRETCH] = jit.larger(stretch * 13 // 16, 1)
                c.restore(chain, gates, outputs)
            else:
                fields[b.STRETCH] = jit.smaller(stretch + stretch // 16 + 1, b.LONGEST_STRETCH)
                c.save(chain, gates, outputs)


_kernel = jit.cached(_anneal, uses=(b, c, goals, machine, moves))
jit.announce("the annealer", _kernel)


class _Worker:
    """A thread's memory. It is kept, since threads would queue to have new pages mapped."""

    def __init__(self) -> None:
        self._lists, self._rows = np.zeros(0, np.int32), np.zeros(0, np.uint64)

    def work_through(self, batch: b.Batch, spans: Iterator[tuple[int, int]]) -> None:
        signals, words = batch.gates.shape[1], batch.samples.shape[2]
        # Rows a power of two apart would crowd into a few of the cache's sets.
        stride = words + _LINE * (words > _LINE)
        lists = _LISTS * signals + c.SPARE_ROWS * (2 * signals + 2) + 8 + 4 * b.LINKS
        lists, rows = lists + batch.outputs.shape[1], (2 * signals + c.SPARE_ROWS) * stride
        if lists > len(self._lists) or rows > len(self._rows):
            self._lists, self._rows = np.empty(2 * lists, np.int32), np.empty(2 * rows, np.uint64)
            self._rows = self._rows[-self._rows.ctypes.data // 8 % _LINE :]
        for first, end in spans:
            _kernel(batch, first, end, self._lists, self._rows, stride)


@contextmanager
def start(name: str, options: b.Options) -> Iterator[b.Annealer]:
    threads = options.threads or usable_threads()
    workers = [_Worker() for _ in range(threads)]
    with ThreadPoolExecutor(threads) as pool:

        def anneal(batch: b.Batch) -> None:
            chains = len(batch.fields)
            step = max(chains // (_TURNS * threads), 1)
            # A list's iterator gives each item to one thread only.
            spans = iter([(n, min(n + step, chains)) for n in range(0, chains, step)])
            helpers = [pool.submit(each.work_through, batch, spans) for each in workers[1:chains]]
            workers[0].work_through(batch, spans)
            for each in helpers:
                each.result()
            warmups.ANNEALING.note_open()

        yield b.Annealer(anneal, lambda signals, words: threads)
