"""Sets a part its fitness cases, and finds the counterexamples that are fed back into them."""

from dataclasses import dataclass

import numpy as np

from optidyno.boolgp import draws, words
from optidyno.boolgp.job import Exam
from optidyno.boolgp.parts import Part, netlist_of
from optidyno.boolgp.proof.prover import Prover
from optidyno.boolgp.settings import Settings
from optidyno.boolgp.spec import Formula, Spec
from optidyno.boolgp.words import ONES, WORD, Bits, Words

_SHUFFLE = -1  # a place in the part's tree of keys that no generation has


@dataclass(frozen=True, eq=False)
class Examiner:
    exam: Exam
    formula: Formula | None
    """None where the exam's table has every case that matters."""

    @staticmethod
    def of(part: Part, spec: Spec, settings: Settings, key: int) -> "Examiner":
        formula = spec.formula.only(part.output) if spec.formula and spec.table is None else None
        table = spec.examples if spec.table is None else spec.table
        if table is not None and (cases := part.cases(table)).size:
            exam = _from_table(cases, settings, key, must_sample=formula is not None)
        else:
            assert formula
            exam = Exam(spec.inputs, settings.cases, formula.netlist.only([0]), is_sampled=True)
        return Examiner(exam, formula)

    def counterexample(self, program: bytes, prover: Prover, key: int) -> Words | None:
        """A column of cases, of which the program gets at least one wrong. None proves it right."""
        exam, netlist = self.exam, netlist_of(program, self.exam.inputs)
        if self.formula is None:
            if not exam.is_sampled:
                return None
            assert isinstance(exam.source, np.ndarray)
            place = words.first_one(netlist.run(exam.source[:-1])[0] ^ exam.source[-1])
            return None if place is None else exam.source[:, [place // WORD]]
        if (case := prover.quickly(self.formula.miter(netlist), key).case) is None:
            return None
        inputs, answers, cares = self.formula.cases(words.around(case, exam.inputs, key, 1))
        column = np.vstack([inputs, answers])
        # Neighbours that do not matter give way to copies of the case itself.
        return np.asarray(column & cares | (column & 1) * np.uint32(ONES) & ~cares)


def _from_table(cases: Bits, settings: Settings, key: int, must_sample: bool) -> Exam:
    inputs, count = len(cases) - 1, cases.shape[1]
    if count <= settings.cases and not must_sample:
        return Exam(inputs, count, words.pack(cases), is_sampled=False)
    # Samples take whole columns. In the table's own order, they have the published patterns.
    is_published = settings.sampler == "park-miller"
    order = np.arange(count) if is_published else words.shuffled(draws.draw(key, _SHUFFLE), count)
    whole_columns = np.resize(order, WORD * words.columns_for(count))
    return Exam(inputs, settings.cases, words.pack(cases[:, whole_columns]), is_sampled=True)
