"""Chooses each cooling. It goes by gains and by work, never by time, so that a seed repeats."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Cooling(NamedTuple):
    """One fall from a heat to none."""

    heat: int
    leaves: int = 0
    """Of each window. With 0, the circuit is annealed whole."""
    sweeps: int = 0
    """A window's moves for each gate."""
    with_xors: bool = False
    """Where only ANDs count: whether it builds with XORs for its first part."""


class Effort(NamedTuple):
    """What a step takes."""

    moves: int
    work: int
    """A move's is about the signals and the words that it passes over."""
    progress: int
    """Through its cooling."""


COOLINGS = (
    Cooling(56),
    Cooling(24),
    Cooling(88, with_xors=True),
    Cooling(200),
    Cooling(48, leaves=10, sweeps=4),
    Cooling(48, leaves=12, sweeps=12),
    Cooling(96, leaves=8, sweeps=32),
)
WHOLE, COLD, WINDOWS = (0, 1, 2, 3), (1,), (4, 5, 6)
"""Places in `COOLINGS`."""

_SMALL, _LARGEST_TABLED, _LARGEST_SAMPLED = 1200, 8000, 3500  # a GPU numbers literals in 16 bits
_FIRST_SWEEPS, _SWEEPS, _MOST_SWEEPS, _PROVED_SWEEPS = 32, 512, 2**14, 8

# At an effort of 1, for each chain.
_FRUITLESS_MOVES_PER_PAIR, _FRUITLESS_WORK, _MOST_WORK = 1500, 3e7, 1e9


def choices(gates: int, signals: int, has_table: bool, splits_xors: bool) -> list[int]:
    """A whole circuit shows every don't-care, but each move on it takes time with its size.

    `gates` are those of the smallest member, and `signals` those of the largest.
    """
    if has_table and gates <= _SMALL and signals <= _LARGEST_TABLED:
        return [each for each in WHOLE if splits_xors or not COOLINGS[each].with_xors]
    is_within_reach = signals <= (_LARGEST_TABLED if has_table else _LARGEST_SAMPLED)
    return [*WINDOWS, *COLD * is_within_reach]


def moves_to_converge(gates: int, effort: float) -> float:
    """About the fewest that a chain makes on a small circuit."""
    return effort * _FRUITLESS_MOVES_PER_PAIR * max(gates, 1) ** 2


@dataclass
class Schedule:
    """What each kind of cooling has gained, and how far the present one has come."""

    current: int = -1
    """Its place in `COOLINGS`."""
    length: int = 0
    done: int = 0
    """Moves of each chain, or passes over windows. It is over when this reaches `length`."""
    rates: list[float] = field(default_factory=lambda: [-1.0] * len(COOLINGS))
    """Each kind's gain for its work when it last ran, or -1 if it has not."""
    wasted: list[int] = field(default_factory=lambda: [0] * len(COOLINGS))
    """Each kind's work in coolings that gained nothing."""
    sweeps: int = _SWEEPS
    unproved: int = 1024
    """The moves between proofs, where no table checks them."""
    fruitless: int = 0
    """Coolings since the last gain."""
    moves: int = 0
    work: int = 0
    cost_before: int = 0
    work_before: int = 0
    moves_at_gain: int = 0
    work_at_gain: int = 0

    def choose(self, among: list[int]) -> int:
        """One that is untried, or else the one that last paid best, or else has wasted least."""
        return max(among, key=lambda n: (self.rates[n] < 0, self.rates[n], -self.wasted[n]))

    def begin(self, kind: int, cost: int, gates: int, chains: int, has_table: bool) -> None:
        """Early coolings are short, so that a short run ends with a cold circuit."""
        self.current, self.done, self.cost_before, self.work_before = kind, 0, cost, self.work
        wanted = min(max(self.moves // chains, _FIRST_SWEEPS * gates), self.sweeps * gates)
        self.length = (
            1 if COOLINGS[kind].leaves else wanted if has_table else _PROVED_SWEEPS * gates
        )

    def count(self, effort: Effort) -> bool:
        """Returns whether the cooling is over."""
        self.moves, self.work = self.moves + effort.moves, self.work + effort.work
        self.done = min(self.done + effort.progress, self.length)
        return self.done == self.length

    def end(self, cost: int, is_race: bool) -> None:
        gain, work = self.cost_before - cost, max(self.work - self.work_before, 1)
        self.rates[self.current] = -1.0 if is_race else gain / work
        self.wasted[self.current] += 0 if gain else work
        self.fruitless = 0 if gain else self.fruitless + 1
        if gain:
            self.moves_at_gain, self.work_at_gain = self.moves, self.work
        elif self.fruitless % (2 * len(WHOLE)) == 0:
            self.sweeps = min(self.sweeps * 3 // 2, _MOST_SWEEPS)

    def has_converged(self, effort: float, gates: int, chains: int) -> bool:
        """After long enough with no gain, where a small circuit has few pairs of gates to try."""
        moves, work = self.moves - self.moves_at_gain, self.work - self.work_at_gain
        idle = max(moves / gates**2 / _FRUITLESS_MOVES_PER_PAIR, work / _FRUITLESS_WORK)
        return max(idle, self.work / _MOST_WORK) >= effort * chains
