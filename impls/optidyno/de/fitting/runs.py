"""One fit, or many, as a search for the run loop."""

import math
from abc import abstractmethod
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput
from optidyno.core.result import Stop
from optidyno.core.run.checkpoint import Record
from optidyno.core.run.loop import Done, Loop, Search, Step
from optidyno.de.fitting import checkpoint
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.backends.host import HostSolver
from optidyno.de.fitting.fitter import Fitter
from optidyno.de.fitting.inputs.parameters import Parameters
from optidyno.de.fitting.job import Job
from optidyno.de.fitting.refinement import refine
from optidyno.de.fitting.results.curves import LiveCurves
from optidyno.de.fitting.results.fits import Fit, Fits, falls_short, stop_of
from optidyno.de.fitting.results.notes import notes_on
from optidyno.de.fitting.workers import Workers
from optidyno.de.result import Progress

_PIECE_SECONDS = 0.5

Choice = tuple[str, str | None]
"""The backend and the device that were asked for."""


class Faulted(Exception):
    """The only fit came to a point that needs Python."""


class Run(Search):
    survives_errors = True
    backend: str

    def __init__(self, job: Job, parameters: Parameters, loop: Loop) -> None:
        self.job, self.parameters, self.loop, self.notes = job, parameters, loop, list[str]()
        self.answers = layout.new_answers(job.observations.count, job.dim)
        self._identity = checkpoint.identity(job) if loop.checkpoint else {}

    def _progress(self, answers: NDArray[np.float64]) -> Progress:
        tally = self.loop.tally
        value: Any = answers[..., layout.VALUE].copy()[()]
        return Progress(
            solution=self._solution(answers).copy(),
            value=value,
            evaluations=tally.evaluations,
            generations=tally.generations,
            population=answers[..., 0].size,
            seconds=self.loop.seconds,
            stage="fit",
        )

    def _outcome(self, stop: Stop) -> dict[str, Any]:
        self.loop.notes += [*self.notes, *notes_on(self.job, self.answers)]
        return self.loop.outcome(stop)

    @abstractmethod
    def finish(self) -> None:
        """After the loop, however that ended."""

    @abstractmethod
    def result(self, stop: Stop) -> Fit | Fits: ...

    def _estimates(self) -> dict[str, Any]:
        """The arguments that both kinds of result take."""
        answers = self.answers.reshape(*self.job.observations.fits, -1)
        return {
            "names": self.parameters.names,
            "solution": self._solution(answers),
            "backend": self.backend,
            "_answers": answers,
            "_free": self.parameters.free,
            "_is_absolute": self.job.loss.is_absolute,
        }

    def _solution(self, answers: NDArray[np.float64]) -> NDArray[np.float64]:
        return self.parameters.with_fixed(layout.point_of(answers, self.job.dim))


class OneFit(Run):
    """To the loop, an evaluation is a generation."""

    def __init__(
        self, job: Job, parameters: Parameters, loop: Loop, choice: Choice, stack: ExitStack
    ) -> None:
        super().__init__(job := replace(job, most_evaluations=math.inf), parameters, loop)
        self._fitter = Fitter(job, *choice, stack, loop.clock)
        assert isinstance(self._fitter.solver, HostSolver)
        self.backend, self.notes = self._fitter.backend, self._fitter.notes
        self._searches, self._piece = self._fitter.solver.searches[0], job.piece(0, 1)
        self._searches.begin(self._piece, self.answers)
        layout.clear(self.answers)
        if saved := checkpoint.restore(loop, job, self._identity, self.answers):
            checkpoint.restore_search(loop, saved, self._searches)

    def next_step(self) -> Step | Stop:
        ending = self.answers[0, layout.ENDING]
        if ending == layout.NEEDS_PYTHON:
            raise Faulted
        return Step(self._advance, most=math.inf) if ending == layout.UNFINISHED else Stop.CONVERGED

    def _advance(self, count: int) -> Done:
        self._fitter.warm_up(self._fitter.solver)
        self._searches.advance(count)
        made = int(self.answers[0, layout.EVALUATIONS]) - self.loop.tally.evaluations
        return Done(made, made, float(self.answers[0, layout.VALUE]))

    def progress(self) -> Progress:
        return self._progress(self.answers[0])

    def state(self) -> Record | None:
        self._catch_up()
        if self.answers[0, layout.ENDING] == layout.NEEDS_PYTHON or not self.loop.tally.evaluations:
            return None
        search = {"search": self._searches.states[:1], "table": self._searches.tables[:1]}
        return self._identity | search | {"answers": self.answers}

    def _catch_up(self) -> None:
        """The loop has not counted a step that the model's exception cut short."""
        self.loop.tally.evaluations = int(self.answers[0, layout.EVALUATIONS])

    def finish(self) -> None:
        self._catch_up()
        self._fitter.check(self._piece, self.answers)
        if not self.loop.clock.is_interrupted:
            refine(self.job, self._piece, self.answers)

    def result(self, stop: Stop) -> Fit:
        answer, curves = self.answers[0], LiveCurves(self.job, self.answers)
        if answer[layout.ENDING] == layout.BAD_DATA:
            raise InvalidInput("y over sigma is too large: the sum of its squares overflows")
        outcome = self._outcome(stop_of(answer[layout.ENDING], stop))
        outcome["fell_short"] = bool(falls_short(answer, self.job.dim, self.job.target))
        outcome["value"], model = float(answer[layout.VALUE]), partial(curves.between, 0)
        found = Fit(**outcome, **self._estimates(), _curves=curves.read(0, 1), _model=model)
        doubts = {"ended on a bound": found.on_bound, "cannot be determined": found.undetermined}
        notes = [
            f"{', '.join(compress(found.names, a))} {n}." for n, a in doubts.items() if a.any()
        ]
        return replace(found, notes=(*found.notes, *notes))


class ManyFits(Run):
    """To the loop, a fit is a generation, and a step is a piece."""

    def __init__(
        self,
        job: Job,
        parameters: Parameters,
        loop: Loop,
        choice: Choice,
        workers: Any,
        stack: ExitStack,
    ) -> None:
        super().__init__(job, parameters, loop)
        self._fitter = (
            Workers(job, *choice, workers, stack)
            if workers
            else Fitter(job, *choice, stack, loop.clock)
        )
        self.backend = choice[0]
        if isinstance(self._fitter, Fitter):
            self.backend, self.notes = self._fitter.backend, self._fitter.notes
        # For one piece on a GPU, looking takes as long as fitting, so it waits for a sign.
        seen, is_on_gpu = job.observations, self.backend in ("cupy", "pycuda")
        self._may_hold_nan = is_on_gpu and seen.count <= seen.most_in_piece
        if not self._may_hold_nan:
            seen.refuse_nan()
        saved = checkpoint.restore(loop, job, self._identity, self.answers)
        self._finished = self._begun = len(saved["answers"]) if saved else 0
        self._latest = self.answers[:0]

    def next_step(self) -> Step | Stop:
        if not (left := len(self.answers) - self._finished):
            return Stop.CONVERGED
        return Step(self._advance, 0, left, _PIECE_SECONDS)

    def _advance(self, count: int) -> Done:
        first, seen, clock = self._finished, self.job.observations, self.loop.clock
        if isinstance(self._fitter, Workers):
            found, self.backend, notes = self._fitter.outcome(first, clock)
            (answers := self.answers[first : first + len(found)])[:] = found
            self.notes += notes
        else:
            count = min(max(count, self._fitter.solver.fewest), seen.most_in_piece)
            answers = self.answers[first : first + count]
            piece = self.job.piece(first, first + len(answers))
            self._fitter.solve(piece, answers, lambda: clock.is_interrupted or clock.remaining <= 0)
        if self._may_hold_nan and (answers[:, layout.ENDING] == layout.BAD_DATA).any():
            seen.refuse_nan()
        seen.release_pages()
        self._begun, self._latest = first + len(answers), answers
        is_open = answers[:, layout.ENDING] == layout.UNFINISHED
        self._finished += int(is_open.argmax()) if is_open.any() else len(answers)
        spent = int(answers[:, layout.EVALUATIONS].sum())
        return Done(spent, self._finished - first, math.inf)

    def progress(self) -> Progress:
        return self._progress(self._latest)

    def describe(self) -> tuple[float, str]:
        done, count = self._finished, len(self.answers)
        return done / count, f"{done:,} of {count:,} fits"

    def state(self) -> Record:
        return self._identity | {"answers": self.answers[: self._finished]}

    def finish(self) -> None:
        layout.clear(self.answers[self._begun :])

    def result(self, stop: Stop) -> Fits:
        outcome = self._outcome(stop)
        return Fits(
            **{name: outcome[name] for name in ("seed", "seconds", "compile_seconds")},
            **self._estimates(),
            _curves=LiveCurves(self.job, self.answers),
            _notes=outcome["notes"],
            _target=self.job.target,
            _stop=stop,
        )
