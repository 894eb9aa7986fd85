"""Evolves each part until it is proved. What happens never depends on how steps are grouped."""

from collections.abc import Callable, Generator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from optidyno.boolgp import draws
from optidyno.boolgp.backends.job import Job, Run, Status, most_pinned
from optidyno.boolgp.circuits.gates import recipe_for_if
from optidyno.boolgp.evolution import checkpoint, parts
from optidyno.boolgp.evolution.checkpoint import Population, State
from optidyno.boolgp.evolution.error_rate import ErrorRate
from optidyno.boolgp.evolution.fitness_cases import Oracle
from optidyno.boolgp.evolution.plan import Plan
from optidyno.boolgp.evolution.tiers import Tiers
from optidyno.boolgp.problems.spec import Spec
from optidyno.boolgp.progress import Progress
from optidyno.boolgp.proof.prover import Prover
from optidyno.core.result import Stop
from optidyno.core.run.checkpoint import Record
from optidyno.core.run.clock import Halt
from optidyno.core.run.loop import Done, Loop, Search, Step

_GROWTH, _MOST_QUEUED = 4, 64  # on a GPU, generations queued behind a candidate are wasted launches
_ATTEMPTS = 3
_REAL_GAIN = 7 / 8


@dataclass
class Evolution(Search):
    """The steps of `evolve`. Proofs and splits happen between them."""

    loop: Loop
    spec: Spec
    """What it learns from: the problem, without any held-out rows."""
    work: State
    key: int
    prover: Prover
    tiers: Tiers
    error_rate: ErrorRate
    watcher: Callable[[Progress], object] | None
    """The function given as `progress`."""
    plan: Plan
    _run: Run | None = None

    def run(self) -> Stop:
        """Searches until every part is solved or has stalled, or the loop stops it."""
        self._details: dict[str, Any] = {}
        self.record(self.error_rate.value)
        if not self.plan.generations:
            return Stop.STALLED
        with closing(self._all_steps()) as self._steps:
            return self.loop.run(self)

    def next_step(self) -> Step | Stop:
        if self._details:
            self._call_watcher()
        if step := next(self._steps, None):
            return step
        is_solved = all(part.state == "solved" for part in self.work.parts)
        return Stop.SOLVED if is_solved else Stop.STALLED

    def generations_left(self, size: int) -> float | Stop:
        left, loop = self.plan.generations - self.loop.tally.generations, self.loop
        is_late = loop.clock.seconds > self.plan.share_of_time * loop.limits.seconds > 0
        return Stop.STALLED if left < 1 or is_late else left

    def state(self) -> Record:
        self._fetch_parents()
        return checkpoint.to_record(self.work)

    def progress(self) -> Progress:
        tally = self.loop.tally
        return Progress(
            value=tally.value,
            evaluations=tally.evaluations,
            generations=tally.generations,
            operations=self.work.operations,
            seconds=self.loop.seconds - self.loop.clock.set_aside["shrink"],
            **self._details,
        )

    def describe(self) -> tuple[float | None, str]:
        now = self.progress()
        if now.errors is None or now.cases is None:
            return None, f"{now.stage}: {now.gates:,} gates"
        name = "".join(filter(str.isprintable, str(now.output)))
        speed = f"generation {now.generations:,}, {now.operations / now.seconds:.1e} GPop/s"
        # A guess gets half right. The bar is never full, or its clock would stop.
        share = max(now.cases - 2 * now.errors, 0) / (now.cases + 1)
        return share, f"{name:.12}: {now.errors:,} of {now.cases:,} wrong, {speed}"

    def report(self, stage: str, gates: int) -> None:
        """Tells the bar, the callback and the watcher of a stage after the search."""
        self._details = {"stage": stage, "gates": gates}
        self.loop.report(self)
        self._call_watcher()

    def record(self, value: float) -> None:
        """Sets the run's value, where it has changed without any evaluation."""
        tally = self.loop.tally
        tally.value = value
        if tally.rows:
            evaluations, _, size, seconds = tally.rows[-1]
            tally.rows[-1] = evaluations, value, size, seconds

    def _call_watcher(self) -> None:
        if self.watcher:
            with self.loop.clock.noting_stops():
                self.watcher(self.progress())

    def _all_steps(self) -> Generator[Step, None, None]:
        work, listed, settings = self.work, self.work.parts, self.work.settings
        while part := next((each for each in listed if each.state == "open"), None):
            place = listed.index(part)
            oracle = Oracle.of(part, self.spec, settings, part.key(self.key))
            if program := oracle.known_solution(self.prover):
                self._change(place, replace(part, program=program))
                self.record(self.error_rate.value)
            is_solved = program or (yield from self._evolve(place, oracle))
            if self.plan.gives_up and not is_solved:
                return
            part, work.population = listed[place], None
            # Unfinished work goes to the back, so that each output has had a turn if time runs out.
            if is_solved:
                listed[place] = replace(part, share_wrong=0.0, state="solved")
            elif settings.split and recipe_for_if(settings.gates):
                cases = oracle.evidence(part.program, replace(self.prover, pause=lambda: None))
                halves = parts.split(part, cases, is_sample=bool(oracle.formula))
                listed[place:] = listed[place + 1 :] + halves
            elif part.attempt + 1 < _ATTEMPTS:
                listed[place:] = [*listed[place + 1 :], replace(part, attempt=part.attempt + 1)]
            else:
                listed[place] = replace(part, state="stalled")

    def _evolve(self, place: int, oracle: Oracle) -> Generator[Step, None, bool]:
        """One population's steps. Returns whether it solved its part."""
        work, engine = self.work, self.prover.engine
        if work.population is None:
            work.population = Population(np.zeros((self.spec.inputs + 1, 0), np.uint32))
        population = work.population
        job = Job(settings=work.settings, fitness=oracle.fitness, key=oracle.key, engine=engine)
        with ExitStack() as stack:
            run = self._run = stack.enter_context(self.tiers.start(job))
            stack.callback(setattr, self, "_run", None)
            run.status = population.status
            run.pin(population.pinned)
            if population.parents:
                run.restore(population.parents)
                self._keep_best(place, oracle, run.status)  # version 1 could save a part without it
                self.record(self.error_rate.value)
            advance, most = partial(self._advance, run, population, place, oracle), 1
            while not self._is_proved(run, population, oracle):
                if not (patience := self._patience_left(run.status, population, oracle)):
                    if self.plan.gives_up:  # so that evolution alone can go on from a checkpoint
                        self._fetch_parents()
                    return False
                before = run.status.generations
                yield Step(advance, work.settings.population, min(most, patience))
                if self.loop.controls.target is None:  # a target is checked at every generation
                    most = min(_GROWTH * (run.status.generations - before), _MOST_QUEUED)
            return True

    def _advance(
        self, run: Run, population: Population, place: int, oracle: Oracle, generations: int
    ) -> Done:
        before, cases = run.status, oracle.fitness.cases
        run.advance(generations)
        now = population.status = run.status
        self.work.operations += (now.nodes - before.nodes) * cases
        self._keep_best(place, oracle, now)
        output, errors = self.work.problem.outputs[oracle.part.output], now.best_errors
        self._details = {"stage": "search", "output": output, "errors": errors, "cases": cases}
        done = now.generations - before.generations
        return Done(done * self.work.settings.population, done, self.error_rate.value)

    def _keep_best(self, place: int, oracle: Oracle, now: Status) -> None:
        """Gives a part its population's best program, unless it came with a better one."""
        if (share := now.best_errors / oracle.fitness.cases) <= oracle.part.share_wrong:
            self._change(place, replace(oracle.part, program=now.best, share_wrong=share))

    def _change(self, place: int, part: parts.Part) -> None:
        self.error_rate.update(self.work.parts[place], part)
        self.work.parts[place] = part

    def _is_proved(self, run: Run, population: Population, oracle: Oracle) -> bool:
        """Tries to prove a candidate, if there is one. A counterexample joins every sample."""
        if not (now := run.status).is_candidate:
            return False
        try:
            key = draws.draw(oracle.key, -1 - now.generations)
            column = oracle.counterexample(now.best, self.prover, key)
        except Halt:  # the backend closes before the loop saves
            self._fetch_parents()
            raise
        if column is not None:
            room = most_pinned(oracle.fitness.cases)
            population.pinned = np.hstack([column, population.pinned])[:, :room]
            run.pin(population.pinned)
            run.status = population.status = now._replace(is_candidate=False)
            self.work.counterexamples += 1
        return column is None

    def _patience_left(self, now: Status, population: Population, oracle: Oracle) -> int:
        """The generations until the next chance of a stall, or 0 if it has stalled."""
        patience = self.work.settings.patience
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

    def _fetch_parents(self) -> None:
        population = self.work.population
        if self.loop.checkpoint and population and self._run and self._run.status.generations:
            population.parents = self._run.parents()
