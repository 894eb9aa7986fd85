"""What a circuit must do: a table of cases, a formula, or both."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.gates import AND, OR, XOR
from optidyno.boolgp.circuits.netlist import Builder, Netlist
from optidyno.boolgp.circuits.words import Bits, Words

MOST_TABULATED_INPUTS = 16


class Cases(NamedTuple):
    """Cases packed into words, with a row for each input or output."""

    inputs: Words
    answers: Words
    cares: Words
    """Clear where an output may be anything, and in the padding."""

    def mistakes(self, netlist: Netlist) -> Words:
        """A row for each output."""
        return (netlist.run(self.inputs) ^ self.answers) & self.cares

    def share_wrong(self, netlist: Netlist) -> float:
        return words.count_ones(self.mistakes(netlist)) / max(words.count_ones(self.cares), 1)


@dataclass(frozen=True, eq=False)
class Table:
    """Listed cases, a column for each, with their answers and which of those matter.

    A case is listed more than once only in noisy samples.
    """

    inputs: Bits
    answers: Bits
    cares: Bits

    def __len__(self) -> int:
        return int(self.inputs.shape[1])

    def take(self, cases: np.ndarray) -> "Table":
        return Table(self.inputs[:, cases], self.answers[:, cases], self.cares[:, cases])

    @cached_property
    def packed(self) -> Cases:
        return Cases(*map(words.pack, (self.inputs, self.answers, self.cares)))

    @cached_property
    def case_numbers(self) -> NDArray[np.intp]:
        """For each column, a number that only its repeats share. They count up as cases appear."""
        packed = np.ascontiguousarray(np.packbits(self.inputs, axis=0).T)
        keys = packed.view(f"V{packed.shape[1]}").ravel()
        _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[numbers]

    @property
    def distinct(self) -> int:
        """The count of cases, without repeats."""
        return int(self.case_numbers.max(initial=-1)) + 1

    @cached_property
    def least_wrong(self) -> int:
        """How many answers the best circuit gets wrong: those that their repeats outvote."""
        if (distinct := self.distinct) == len(self):
            return 0
        votes = (
            [np.bincount(self.case_numbers[cares & side], minlength=distinct) for side in (y, ~y)]
            for y, cares in zip(self.answers, self.cares, strict=True)
        )
        return sum(int(np.minimum(ones, zeros).sum()) for ones, zeros in votes)

    @property
    def has_contradictions(self) -> bool:
        """Whether two columns give one case different answers, so that no circuit fits."""
        return self.least_wrong > 0

    def hold_out(self, count: int, key: int) -> tuple["Table", "Table"]:
        """The rest, and `count` random cases. Repeats stay together, so those are truly unseen."""
        ranks = np.argsort(words.shuffled(key, self.distinct))[self.case_numbers]
        order, held = np.argsort(ranks, kind="stable"), int((ranks < count).sum())
        return self.take(order[held:]), self.take(order[:held])


@dataclass(frozen=True)
class Formula:
    """A reference circuit, which gives the answers for any inputs."""

    netlist: Netlist
    """Its outputs are the answers, and then for each whether it matters."""

    @staticmethod
    def of(netlist: Netlist) -> "Formula":
        """That netlist's function, where every answer matters."""
        cares = (netlist.inputs + 1,) * len(netlist.outputs)
        return Formula(replace(netlist, outputs=netlist.outputs + cares))

    def cases(self, inputs: Words) -> Cases:
        answers, cares = np.split(self.netlist.run(inputs), 2)
        return Cases(inputs, answers, cares)

    def tabulate(self, inputs: Words, count: int) -> Table:
        return Table(*(words.unpack(rows, count) for rows in self.cases(inputs)))

    def only(self, output: int, fixed: Iterable[tuple[int, int]]) -> "Formula":
        """One output, which matters only where those inputs have those values."""
        builder = Builder(self.netlist.inputs)
        leaves, inside = list(range(builder.inputs)), builder.one
        for place, value in fixed:
            leaves[place] = builder.one if value else builder.zero
            inside = builder.add(AND, inside, place if value else builder.negate(place))
        signals = builder.add_netlist(self.netlist, leaves)
        answer, care = signals[output :: len(signals) // 2]
        return Formula(builder.finish([answer, builder.add(AND, care, inside)]))

    def miter(self, netlist: Netlist) -> Netlist:
        """One output, which is 1 wherever `netlist` is wrong."""
        builder = Builder(netlist.inputs)
        given, wanted = builder.add_netlist(netlist), builder.add_netlist(self.netlist)
        wrong = builder.zero
        for value, answer, care in zip(given, wanted, wanted[len(given) :], strict=False):
            wrong = builder.add(OR, wrong, builder.add(AND, builder.add(XOR, value, answer), care))
        return builder.finish([wrong])


@dataclass(frozen=True, eq=False)
class Spec:
    """A problem without its names."""

    inputs: int
    outputs: int
    table: Table | None = None
    """Every case that matters."""
    formula: Formula | None = None
    examples: Table | None = None
    """Cases to learn a formula from, where random ones would hardly ever set an output."""
    settings: dict[str, Any] = field(default_factory=dict)
    """Defaults that are part of the problem as it was published, such as its gates."""

    @staticmethod
    def of_formula(formula: Formula, **settings: Any) -> "Spec":
        inputs, table = formula.netlist.inputs, None
        if inputs <= MOST_TABULATED_INPUTS:
            table = formula.tabulate(words.pack(words.every_case(inputs)), 2**inputs)
        return Spec(inputs, len(formula.netlist.outputs) // 2, table, formula, settings=settings)

    @property
    def has_contradictions(self) -> bool:
        """Whether it is a table of noisy samples that no circuit can fit."""
        return self.table is not None and self.table.has_contradictions

    def as_answered_by(self, netlist: Netlist) -> "Spec | None":
        """A table's cases with that netlist's answers, right or wrong."""
        if (table := self.table) is None:
            return None
        answers = words.unpack(netlist.run(table.packed.inputs), len(table))
        return Spec(self.inputs, self.outputs, Table(table.inputs, answers, table.cares))

    def sample(self, key: int, columns: int, stride: int = 1) -> Cases:
        """The formula's answers on random columns, and on up to as many of its examples.

        With a `stride`, there is one column of each kind for that many.
        """
        assert self.formula
        inputs = words.random_words(key, self.inputs, columns // stride)
        if self.examples is not None:
            inputs = np.hstack([inputs, self.examples.packed.inputs[:, :columns:stride]])
        return self.formula.cases(inputs)

    def fingerprint(self) -> str:
        """Tells a checkpoint's problem from others. Checkpoints hold it, so it must not change."""
        cases = self.sample(0, 2**10) if self.table is None else self.table.packed
        rows = np.vstack([cases.inputs, cases.answers & cases.cares, cases.cares])
        return hashlib.sha256(rows.tobytes()).hexdigest()
