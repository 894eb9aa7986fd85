"""The cases on which a whole circuit is annealed.

They are a function's table, where it has one. A wider function gets variations of the cases that
have caught mistakes so far, and a circuit that is right on those still has to be proved.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.gates import AND
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.problems.spec import Cases, Spec
from optidyno.core import rng

Blocks = NDArray[np.uint64]
"""As a batch's `table`."""

_MOST_INPUTS, _MOST_TABLE_BITS = 20, 2**30
_CASES_PER_GATE, _FEWEST_WORDS, _MOST_WORDS = 2, 8, 64
_MOST_BLOCKS = 256
_VARIED_CASES = 2**16
_RAREST_FLIP = 5  # one bit in 2 to this power


def random_words(key: int, *shape: int) -> NDArray[np.uint64]:
    draws = rng.draw(rng.signed(key), np.arange(int(np.prod(shape))))
    return np.asarray(draws.view(np.uint64).reshape(shape))


@dataclass
class Function:
    """What every circuit of a search must compute."""

    spec: Spec
    _blocks: dict[int, Blocks] = field(default_factory=dict)

    @cached_property
    def table(self) -> Cases | None:
        """Every case that matters, if there are few enough."""
        inputs, outputs = self.spec.inputs, self.spec.outputs
        if self.spec.table is not None:
            return self.spec.table.packed
        assert self.spec.formula
        size = max(inputs + 2 * outputs, len(self.spec.formula.netlist.gates) // 16) << inputs
        if inputs > _MOST_INPUTS or size > _MOST_TABLE_BITS:
            return None
        return self.spec.formula.cases(words.consecutive(inputs, 0, words.columns_for(2**inputs)))

    @cached_property
    def has_cares(self) -> bool:
        """Whether some answers do not matter."""
        if self.table is not None:
            return bool((self.table.cares != words.ONES).any())
        assert self.spec.formula
        netlist = self.spec.formula.netlist
        return set(netlist.outputs[self.spec.outputs :]) != {netlist.inputs + 1}

    def words_for(self, gates: int) -> int:
        """A row's width. It takes about as many cases as gates to pin a circuit down."""
        wanted = 1 << (_CASES_PER_GATE * gates // 64).bit_length()
        wanted = min(max(wanted, _FEWEST_WORDS), _MOST_WORDS)
        if self.table is None:
            return wanted
        whole = -(-self.table.inputs.shape[1] // (2 * b.VECTOR)) * b.VECTOR
        while wanted < min(whole // _MOST_BLOCKS, _MOST_WORDS):  # a check is slow on narrow rows
            wanted *= 2
        return whole if whole <= 2 * wanted else wanted

    def blocks(self, width: int) -> Blocks:
        """The table, shuffled, with some cases repeated to fill the last block."""
        if width not in self._blocks:
            assert self.table is not None
            columns = self.table.inputs.shape[1]
            order = np.resize(words.shuffled(0, columns), -(-columns // (2 * width)) * 2 * width)
            self._blocks = {
                width: self._in_blocks(Cases(*(n[:, order] for n in self.table)), width)
            }
        return self._blocks[width]

    def first_sample(self, width: int) -> Blocks:
        if self.table is not None:
            return self.blocks(width)[0, : -self.spec.outputs]
        inputs = random_words(0, self.spec.inputs, width)
        if self.spec.examples is not None:
            inputs[:, ::2] = words.in_pairs(self.spec.examples.packed.inputs)[:, : width // 2]
        return self._answered(inputs, width)[0, : -self.spec.outputs]

    def varied(self, sample: Blocks, mistakes: NDArray[np.uint64], key: int) -> Blocks:
        """Counterexamples as they are, then those and the sample's cases with inputs flipped."""
        inputs, width = self.spec.inputs, sample.shape[1]
        parents = np.hstack([mistakes, sample[:inputs]])
        columns = _VARIED_CASES // 64
        flips = random_words(key, _RAREST_FLIP, inputs, columns // _RAREST_FLIP)
        # Each further AND halves the flips.
        flips = np.hstack(list(np.bitwise_and.accumulate(flips)))
        chosen = np.resize(words.shuffled(key, parents.shape[1]), flips.shape[1])
        cases = np.hstack([mistakes, parents[:, chosen] ^ flips])
        return self._answered(
            cases[:, np.arange(-(-cases.shape[1] // width) * width) % cases.shape[1]], width
        )

    def masked(self, netlist: Netlist) -> Netlist:
        """With each output 0 where it does not matter, so that right circuits are equivalent."""
        if not self.has_cares:
            return netlist
        assert self.spec.formula
        builder = Builder(netlist.inputs)
        cares = builder.add_netlist(self.spec.formula.netlist)[self.spec.outputs :]
        pairs = zip(builder.add_netlist(netlist), cares, strict=True)
        return builder.finish([builder.add(AND, *pair) for pair in pairs])

    def _answered(self, inputs: NDArray[np.uint64], width: int) -> Blocks:
        assert self.spec.formula
        cases = self.spec.formula.cases(np.ascontiguousarray(inputs).view(np.uint32))
        return self._in_blocks(cases, width)

    def _in_blocks(self, cases: Cases, width: int) -> Blocks:
        rows = np.vstack([cases.inputs, *[cases.cares] * self.has_cares, cases.answers])
        blocks = np.ascontiguousarray(rows).view(np.uint64).reshape(len(rows), -1, width)
        return np.ascontiguousarray(blocks.swapaxes(0, 1))
