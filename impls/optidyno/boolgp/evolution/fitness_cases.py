"""Chooses each subproblem's fitness cases, and finds counterexamples to add to them."""

from dataclasses import dataclass

import numpy as np

from optidyno.boolgp import draws
from optidyno.boolgp.backends.job import FitnessCases
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.words import ONES, WORD, Bits, Words
from optidyno.boolgp.evolution.parts import Part, mistakes, netlist_of, without_gates
from optidyno.boolgp.problems.spec import Formula, Spec
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.settings import Settings

_SHUFFLE, _SURVEY = 2**62, 2**62 + 1  # places in the part's tree of keys that no generation has
_SURVEY_COLUMNS, _RAREST = 2**11, 1 / 8


@dataclass(frozen=True, eq=False)
class Oracle:
    """Knows a part's right answers: it gives its fitness cases, and checks its programs."""

    part: Part
    key: int
    fitness: FitnessCases
    cases: Bits
    """All that matter, or some of a formula's."""
    formula: Formula | None

    @staticmethod
    def of(part: Part, spec: Spec, settings: Settings, key: int) -> "Oracle":
        if spec.table is not None:
            cases = part.cases(spec.table)
            fitness = _from_table(cases, settings, key, must_sample=False)
            return Oracle(part, key, fitness, cases, None)
        assert spec.formula
        formula = spec.formula.only(part.output, part.fixed)
        inputs = words.random_words(draws.draw(key, _SURVEY), spec.inputs, _SURVEY_COLUMNS)
        for place, value in part.fixed:
            inputs[place] = ONES * value
        cases = Part(0).cases(formula.tabulate(inputs, WORD * _SURVEY_COLUMNS))
        # Examples are few, and favour some cases, so random ones are better wherever they will do.
        is_mixed = (
            cases.shape[1] == WORD * _SURVEY_COLUMNS and _RAREST < cases[-1].mean() < 1 - _RAREST
        )
        examples = cases[:, :0] if spec.examples is None else part.cases(spec.examples)
        cases = np.hstack([cases, examples])
        if examples.size and not is_mixed:
            fitness = _from_table(examples, settings, key, must_sample=True)
        else:
            fitness = FitnessCases(
                spec.inputs, settings.cases, formula.netlist.only([0]), is_sampled=True
            )
        return Oracle(part, key, fitness, cases, formula)

    def known_solution(self, prover: Prover) -> bytes | None:
        """A constant, an input or the program from before a split, if that is proved right."""
        inherited = None if self.part.share_wrong or not self.part.fixed else self.part.program
        for guess in filter(None, (without_gates(self.cases), inherited)):
            is_right = not mistakes(guess, self.cases).any()
            if is_right and (
                not self.formula or self.counterexample(guess, prover, self.key) is None
            ):
                return guess
        return None

    def evidence(self, program: bytes, prover: Prover) -> Bits:
        """Cases that show where a stalled program goes wrong, even if it seldom does."""
        column = self.counterexample(program, prover, self.key) if self.formula else None
        return self.cases if column is None else np.hstack([self.cases, words.unpack(column)])

    def counterexample(self, program: bytes, prover: Prover, key: int) -> Words | None:
        """A column of cases, of which the program gets at least one wrong. None proves it right."""
        fitness, netlist = self.fitness, netlist_of(program, self.fitness.inputs)
        if self.formula is None:
            if not fitness.is_sampled:
                return None
            assert isinstance(fitness.source, np.ndarray)
            place = words.first_one(netlist.run(fitness.source[:-1])[0] ^ fitness.source[-1])
            return None if place is None else fitness.source[:, [place // WORD]]
        if (case := prover.quickly(self.formula.miter(netlist), key).case) is None:
            return None
        inputs, answers, cares = self.formula.cases(words.around(case, fitness.inputs, key, 1))
        column = np.vstack([inputs, answers])
        # Neighbours that do not matter give way to copies of the case itself.
        return np.asarray(column & cares | (column & 1) * np.uint32(ONES) & ~cares)


def _from_table(cases: Bits, settings: Settings, key: int, must_sample: bool) -> FitnessCases:
    inputs, count = len(cases) - 1, cases.shape[1]
    if count <= settings.cases and not must_sample:
        return FitnessCases(inputs, count, words.pack(cases), is_sampled=False)
    # Samples take whole columns. In the table's own order, they have the published patterns.
    is_published = settings.sampler == "park-miller"
    order = np.arange(count) if is_published else words.shuffled(draws.draw(key, _SHUFFLE), count)
    whole_columns = np.resize(order, WORD * words.columns_for(count))
    return FitnessCases(
        inputs, settings.cases, words.pack(cases[:, whole_columns]), is_sampled=True
    )
