"""The share of wrong answers of the whole circuit, kept up to date as its parts change."""

from collections.abc import Iterable
from functools import lru_cache

from optidyno.boolgp.circuits import programs, words
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.evolution.parts import Part
from optidyno.boolgp.problems.spec import Cases, Spec

_FORMULA_COLUMNS = 2**15
"""The random cases on which a formula's `value` is measured, in words of 32."""
_QUICK_COLUMNS = 2**11


class ErrorRate:
    """Measures on the cases of a result's `value`, or if `is_quick` on up to 2**16 of them."""

    def __init__(self, spec: Spec, key: int, parts: Iterable[Part] = (), is_quick: bool = False):
        columns = _FORMULA_COLUMNS if spec.table is None else words.columns_for(len(spec.table))
        # An even stride through a truth table would hold some inputs constant.
        stride = -(-columns // _QUICK_COLUMNS) | 1 if is_quick else 1
        if spec.table is None:
            self._cases = spec.sample(key, columns, stride)
        else:
            self._cases = Cases(*(rows[:, ::stride].copy() for rows in spec.table.packed))
        self.cases = words.WORD * self._cases.inputs.shape[1]
        is_exact = spec.table is not None and stride == 1
        self._least = 0.0 if is_exact else 1 / (self.cases * spec.outputs)  # a sample is no proof
        self._rows, self._answers = list(self._cases.inputs), words.count_ones(self._cases.cares)
        self._errors_of = lru_cache(2)(self._count)
        self._errors = sum(map(self._count, parts))

    @property
    def value(self) -> float:
        """Of the circuit that the parts make."""
        return max(self._errors / max(self._answers, 1), self._least)

    def update(self, old: Part, new: Part) -> None:
        """Notes a change of a part's program. A split changes no answer, so needs no call."""
        if old.program != new.program:
            self._errors -= self._errors_of(old) - self._errors_of(new)

    def of(self, netlist: Netlist) -> float:
        """The share for any circuit."""
        return max(self._cases.share_wrong(netlist), self._least)

    def _count(self, part: Part) -> int:
        _, answers, cares = self._cases
        wrong = (programs.run(part.program, self._rows) ^ answers[part.output]) & cares[part.output]
        for place, value in part.fixed:
            wrong &= self._rows[place] if value else ~self._rows[place]
        return words.count_ones(wrong)
