"""`breeding.py` as compiled code. It draws from the user's own NumPy generator, as NumPy would."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.compiler import ir
from optidyno.compiler.codegen.cpu.evaluator import Evaluator
from optidyno.compiler.ir import FAULT_SLOT, LANES, padded
from optidyno.de.backends.numba import intrinsics as simd
from optidyno.de.scipy_compat import breeding
from optidyno.de.scipy_compat.breeding import DONORS, Breeder
from optidyno.de.scipy_compat.cube import Floats
from optidyno.devices.cpu import jit

# Numba takes arrays far more quickly than a tuple of them, so the state is packed into two.
_NEXT_BITS, _NEXT_SHARE, _STATE, _IS_LEGACY, _KIND, _IS_EXPONENTIAL = range(6)
_EVALUATE, _REALS, _INTS, _SCRATCH, _PICKED = range(6, 11)
_ADDRESSES = _PICKED + DONORS + 1
_CENTRE, _WIDTH, _LOWER, _UPPER, _IS_INTEGER, _TRIAL, _POINT, _COSTS, _SETTINGS = range(9)
_ONE, _DEAL, _SWEEP = range(3)

_mutant = jit.inlined(breeding.mutant)


@jit.inlined
def _bits(numbers: Any) -> Any:
    return np.int64(simd.call_for(numbers[_NEXT_BITS], numbers[_STATE], np.uint32(0)))


@jit.inlined
def _share(numbers: Any) -> Any:
    return simd.call_for(numbers[_NEXT_SHARE], numbers[_STATE], 0.0)


@jit.inlined
def _mask_for(most: int) -> int:
    mask = 0
    while mask < most:
        mask = 2 * mask + 1
    return mask


@jit.inlined
def _below(numbers: Any, limit: int) -> Any:
    """`randint` masks and rejects, and `integers` uses Lemire's product."""
    while limit > 1:
        bits = _bits(numbers)
        if numbers[_IS_LEGACY]:
            if bits & _mask_for(limit - 1) < limit:
                return bits & _mask_for(limit - 1)
        elif bits * limit % 2**32 >= 2**32 % limit:
            return bits * limit >> 32
    return 0


@jit.internal
def _deal(numbers: Any, deck: Any, member: int) -> None:
    """Fisher and Yates' shuffle. A rejected draw swaps a card with itself, to spare a branch."""
    last, mask = len(deck) - 1, _mask_for(len(deck) - 1)
    while last:
        drawn = _bits(numbers) & mask
        other, here = np.uint64(min(drawn, last)), np.uint64(last)
        deck[here], deck[other] = deck[other], deck[here]
        last -= drawn <= last
        mask >>= last <= mask >> 1
    picked = 0
    for card in range(min(DONORS + 1, len(deck))):
        numbers[_PICKED + picked] = deck[card]
        picked += deck[card] != member


@jit.inlined
def _make_trial(numbers: Any, rows: Any, units: Any, deck: Any, member: int) -> None:
    dim, scale, rate = units.shape[1], rows[_SETTINGS, 0], rows[_SETTINGS, 1]
    first, is_running = _below(numbers, dim), True
    _deal(numbers, deck, member)
    for turn in range(dim):
        gene, crosses = turn, _share(numbers) < rate
        if numbers[_IS_EXPONENTIAL]:
            gene, crosses = (first + turn) % dim, is_running and (crosses or turn == 0)
            is_running = crosses
        mutated = _mutant(numbers[_KIND], scale, member, units[:, gene], numbers[_PICKED:])
        rows[_TRIAL, gene] = simd.choose(crosses | (gene == first), mutated, units[member, gene])
    for gene in range(dim):
        if not 0 <= rows[_TRIAL, gene] <= 1:
            rows[_TRIAL, gene] = _share(numbers)
        value = rows[_CENTRE, gene] + (rows[_TRIAL, gene] - 0.5) * rows[_WIDTH, gene]
        value = np.rint(value) if rows[_IS_INTEGER, gene] else value
        rows[_POINT, gene] = min(max(value, rows[_LOWER, gene]), rows[_UPPER, gene])


def _work(
    numbers: Any, rows: Any, units: Any, deck: Any, costs: Any, faults: Any, job: int, first: int
) -> int:
    """For `_DEAL`, `faults` takes the donors. A sweep gives the member that it stopped at."""
    for member in range(first, len(units)):
        if job == _DEAL:
            _deal(numbers, deck, member)
            for donor in range(DONORS):
                faults[DONORS * member + donor] = numbers[_PICKED + donor]
            continue
        _make_trial(numbers, rows, units, deck, member)
        if job == _ONE:
            return member
        addresses = simd.address_of(numbers, _ADDRESSES)
        place = simd.address_of(rows, _COSTS * rows.shape[1])
        tables = numbers[_REALS], numbers[_INTS], numbers[_SCRATCH]
        simd.call_address(numbers[_EVALUATE], (addresses, 1, place, *tables))
        cost = rows[_COSTS, 0]
        if faults[FAULT_SLOT] or not np.isfinite(cost):  # Python may have something to raise
            return member
        if cost <= costs[member]:
            home = 0 if cost < costs[0] else member
            for gene in range(units.shape[1]):
                units[member, gene] = units[home, gene]
                units[home, gene] = rows[_TRIAL, gene]
            costs[member] = costs[home]
            costs[home] = cost
    return len(units)


_compiled = jit.cached(_work, uses=(simd, breeding, ir))


class Kernel:
    def __init__(self, breeder: Breeder, costs: Floats) -> None:
        cube, random, self._breeder = breeder.cube, breeder.random, breeder
        is_legacy = isinstance(random, np.random.RandomState)
        source = random._bit_generator if is_legacy else random.bit_generator  # type: ignore[union-attr]
        self._lock, handles = source.lock, source.ctypes
        self._rows = rows = np.zeros((_SETTINGS + 1, max(padded(cube.dim), LANES)))
        rows[:_TRIAL, : cube.dim] = cube.centre, cube.width, cube.lower, cube.upper, cube.integers
        self._numbers = numbers = np.zeros(_ADDRESSES + LANES, np.int64)
        functions = handles.next_uint32, handles.next_double
        numbers[:_STATE] = [ctypes.cast(each, ctypes.c_void_p).value or 0 for each in functions]
        numbers[_STATE:_EVALUATE] = (
            handles.state_address,
            is_legacy,
            breeder.kind,
            breeder.is_exponential,
        )
        numbers[_ADDRESSES:] = rows[_POINT].ctypes.data
        self.trial, self.point = rows[_TRIAL, : cube.dim], rows[_POINT, : cube.dim]
        self._state = numbers, rows, breeder.units, breeder.deck, costs
        self._faults = np.zeros(1, np.int64)

    def begin_generation(self) -> None:
        self._rows[_SETTINGS, :2] = self._breeder.scale, self._breeder.rate

    def take(self, evaluator: Evaluator) -> None:
        self._scratch, self._faults = evaluator.scratch(), evaluator.ints
        tables = evaluator.reals, evaluator.ints, self._scratch
        self._numbers[_EVALUATE:_PICKED] = evaluator.address, *(each.ctypes.data for each in tables)

    def one(self, member: int) -> tuple[Floats, Floats]:
        """As `Breeder.one`, but the trial is good only until the next."""
        with self._lock:
            _compiled(*self._state, self._faults, _ONE, member)
        return self.trial, self.point.copy()

    def donors(self) -> NDArray[np.int64]:
        donors = np.empty(DONORS * len(self._breeder.units), np.int64)
        with self._lock:
            _compiled(*self._state, donors, _DEAL, 0)
        return donors.reshape(-1, DONORS)

    def sweep(self, first: int) -> int:
        """Challenges the members in turn, up to one whose trial Python must evaluate."""
        with self._lock:
            stopped: int = _compiled(*self._state, self._faults, _SWEEP, first)
        self._faults[FAULT_SLOT] = 0
        return stopped
