"""Anneals one chain after another."""

from collections.abc import Iterator
from contextlib import contextmanager

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.backends.annealing.reference.chain import Chain
from optidyno.boolgp.backends.annealing.reference.moves import Move


def _anneal(chain: Chain) -> None:
    """On a sample, a stretch of moves that made a mistake is undone, and the next is shorter."""
    moves, first, last = chain.fields[[b.MOVES, b.FIRST_HEAT, b.LAST_HEAT]].tolist()
    done = 0
    while done < moves:
        stretch = int(chain.fields[b.STRETCH])
        end = min(done + stretch, moves) if chain.is_sampled else moves
        for move in range(done, end):
            if chain.gates:
                Move(chain).make(first - (first - last) * move // moves)
        done = end
        if chain.is_sampled and chain.learn_from_mistake():
            chain.fields[b.STRETCH] = max(stretch * 13 // 16, 1)
            chain.load()
        else:
            chain.fields[b.STRETCH] = min(stretch + stretch // 16 + 1, b.LONGEST_STRETCH)
            chain.store()


@contextmanager
def start(name: str, options: b.Options) -> Iterator[b.Annealer]:
    def anneal(batch: b.Batch) -> None:
        for number in range(len(batch.fields)):
            _anneal(Chain(batch, number))

    yield b.Annealer(anneal, lambda signals, words: 1)
