"""Evolves each part until it is proved. What happens never depends on how steps are grouped."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from optidyno.boolgp import draws
from optidyno.boolgp.backends.job import Job, Run, Status, most_pinned
from optidyno.boolgp.circuits.gates import recipe_for_if
from optidyno.boolgp.evolution import parts
from optidyno.boolgp.evolution.fitness_cases import Oracle
from optidyno.boolgp.evolution.state import Population, State
from optidyno.boolgp.problems.spec import Spec
from optidyno.boolgp.proof.prover import Prover
from optidyno.core.clock import Clock, Halt, next_step
from optidyno.core.result import Stop

_STEP_SECONDS = 0.1  # short enough for Ctrl-C and `max_seconds`, long enough to be free
_MOST_QUEUED = 64  # on a GPU, those queued behind a candidate are wasted launches
_ATTEMPTS = 3
_REAL_GAIN = 7 / 8
CHECKPOINT_SECONDS = 60.0


@dataclass(kw_only=True)
class Search:
    spec: Spec
    state: State
    key: int
    prover: Prover
    clock: Clock
    max_generations: int
    report: Callable[[int, int, int], None]
    """Takes an output's place, the fewest errors, and the cases."""
    save: Callable[[], None] | None
    sees_all: bool
    """Reports every generation."""
    _saved_at: float = 0.0

    def run(self) -> Stop:
        listed, stop = self.state.parts, None
        try:
            while part := next((each for each in listed if each.state == "open"), None):
                self._settle(listed.index(part))
        except Halt as halt:
            stop = halt.stop
        if self.save:
            self.save()
        return stop or (Stop.SOLVED if all(p.state == "solved" for p in listed) else Stop.STALLED)

    def _settle(self, place: int) -> None:
        state, part = self.state, self.state.parts[place]
        oracle = Oracle.of(part, self.spec, state.settings, part.key(self.key))
        if program := oracle.answer_at_hand(self.prover):
            part, is_solved = replace(part, program=program), True
        else:
            is_solved = self._evolve(place, oracle)
            part = state.parts[place]
        state.population = None
        # Unfinished work goes to the back, so that every output has had a turn if time runs out.
        if is_solved:
            state.parts[place] = replace(part, share_wrong=0.0, state="solved")
        elif state.settings.split and recipe_for_if(state.settings.gates):
            cases = oracle.evidence(part.program, replace(self.prover, pause=lambda: None))
            state.parts += parts.split(state.parts.pop(place), cases, bool(oracle.formula))
        elif part.attempt + 1 < _ATTEMPTS:
            state.parts.append(replace(state.parts.pop(place), attempt=part.attempt + 1))
        else:
            state.parts[place] = replace(part, state="stalled")

    def _evolve(self, place: int, oracle: Oracle) -> bool:
        state, part, key = self.state, oracle.part, oracle.key
        if state.population is None:
            state.population = Population(np.zeros((self.spec.inputs + 1, 0), np.uint32))
        population = state.population
        job = Job(
            settings=state.settings, fitness=oracle.fitness, key=key, engine=self.prover.engine
        )
        with ExitStack() as stack:
            with self.clock.timing("compile"):
                run = stack.enter_context(self.prover.backend.start(job))
            run.status = population.status
            run.pin(population.pinned)
            if population.parents:
                run.restore(population.parents)
            try:
                return self._drive(run, job, oracle, population)
            except Halt:
                self._fetch(run, population)
                raise
            finally:
                if (share := run.status.best_errors / job.fitness.cases) <= part.share_wrong:
                    state.parts[place] = replace(part, program=run.status.best, share_wrong=share)

    def _drive(self, run: Run, job: Job, oracle: Oracle, population: Population) -> bool:
        state, step = self.state, 1
        while True:
            before = run.status
            if before.is_candidate:
                key = draws.draw(job.key, -1 - before.generations)
                if (column := oracle.counterexample(before.best, self.prover, key)) is None:
                    return True
                room = most_pinned(job.fitness.cases)
                population.pinned = np.hstack([column, population.pinned])[:, :room]
                run.pin(population.pinned)
                run.status = before._replace(is_candidate=False)
                state.counterexamples += 1
            if not (patience := self._patience_left(before, population, oracle)):
                return False
            if state.generations >= self.max_generations:
                raise Halt(Stop.MAX_GENERATIONS)
            if state.generations:
                self.clock.halt_if_due()
            if self.save and self.clock.seconds - self._saved_at >= CHECKPOINT_SECONDS:
                self._fetch(run, population)
                self.save()
                self._saved_at = self.clock.seconds

            started = time.perf_counter()
            run.advance(min(step, patience, self.max_generations - state.generations))
            took = time.perf_counter() - started
            done = run.status.generations - before.generations
            state.generations += done
            state.operations += (run.status.nodes - before.nodes) * job.fitness.cases
            self.report(oracle.part.output, run.status.best_errors, job.fitness.cases)
            most = 1 if self.sees_all else min(2 * done, _MOST_QUEUED)
            step = next_step(done, took, min(_STEP_SECONDS, self.clock.remaining), most)

    def _patience_left(self, now: Status, population: Population, oracle: Oracle) -> int:
        """The generations until the next chance of a stall, or 0 if it has stalled."""
        patience = self.state.settings.patience
        left = max(now.improved_at + patience - now.generations, 0)
        if oracle.formula is None:
            return left
        # On random samples the record creeps down by luck alone, so ask for a real gain too.
        reviewed_at, errors_then = population.review
        if now.generations == reviewed_at + patience:
            if now.best_errors > _REAL_GAIN * errors_then:
                return 0
            population.review = now.generations, now.best_errors
        return min(left, population.review[0] + patience - now.generations)

    def _fetch(self, run: Run, population: Population) -> None:
        population.status = run.status
        if self.save and run.status.generations:
            population.parents = run.parents()
