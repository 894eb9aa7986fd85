"""The run loop. It owns limits, pacing, callbacks, progress, Ctrl-C and checkpoints.

A system supplies a `Search`, which says what its next step is. See docs/architecture.md.
"""

import math
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from optidyno.core import checks, files, rng
from optidyno.core.progress import Show, bar
from optidyno.core.result import History, Stop
from optidyno.core.run.checkpoint import Checkpoint, Format, Record
from optidyno.core.run.clock import Clock, Halt
from optidyno.core.run.controls import Controls
from optidyno.core.run.fingerprint import ArgsDigests

_STEP_GROWTH = 256
_SAVE_SECONDS, _SAVE_SHARE = 2.0, 0.02


class Done(NamedTuple):
    """What a step did."""

    evaluations: int
    generations: int
    value: float
    """The best so far."""


class Step(NamedTuple):
    """The work that a search would do next."""

    advance: Callable[[int], Done]
    """Runs at most that many generations, and waits for them."""
    size: int = 1
    """The evaluations in one generation. With 0, the step is outside `max_evals`."""
    most: float = 1
    """How many generations may go in one call."""
    seconds: float = 0.05
    """A call's aim: short enough for Ctrl-C and `max_seconds`, long enough to be free."""
    has_begun: bool = False
    """It takes in work that workers have done, which the time limit must not discard."""


class Search(ABC):
    """A system's side of a run. Its course must not depend on how generations are grouped."""

    survives_errors = False
    """An exception in a step leaves its state consistent, so that it can still be saved."""

    @abstractmethod
    def next_step(self) -> Step | Stop:
        """The next step, or why there is none. It and the step may raise `Halt`."""

    @abstractmethod
    def progress(self) -> Any:
        """What the callback gets."""

    def generations_left(self, size: int) -> float | Stop:
        """How many of that size its own stopping rules allow in the next step, or why none."""
        return math.inf

    def state(self) -> Record | None:
        """What a checkpoint holds beside the seed and the tally. With None, none is written."""
        return None

    def describe(self) -> tuple[float | None, str] | None:
        """The bar's share and text, if they are not the usual ones."""
        return None


@dataclass(frozen=True)
class Limits:
    """Where a run must end. A limit that does not apply is infinite."""

    evaluations: float
    seconds: float
    generations: float = math.inf
    is_open: bool = False
    """The user set no budget, so the run should converge before its `evaluations`."""

    @classmethod
    def of(cls, controls: Controls, generations: Any = None, most: float = math.inf) -> "Limits":
        """`generations` is the user's `max_generations`, and `most` limits a run with no budget."""
        is_open = controls.max_evals is None and controls.max_seconds in (None, math.inf)
        return cls(
            most if is_open else controls.max_evals or math.inf,
            math.inf if controls.max_seconds is None else controls.max_seconds,
            math.inf if generations is None else checks.count("max_generations", generations),
            is_open,
        )


@dataclass
class Tally:
    """A run's counts and history, those before a checkpoint included."""

    evaluations: int = 0
    generations: int = 0
    value: float = math.inf
    rows: list[tuple[int, float, int, float]] = field(default_factory=list)
    """Of the `History`."""

    @classmethod
    def of(cls, record: Record) -> "Tally":
        """From a checkpoint."""
        rows = [(int(a), float(b), int(c), float(d)) for a, b, c, d in record["history"].tolist()]
        counts = record["evaluations"], record["generations"]
        checks.stored_counts("counts", (*counts, *(n for row in rows for n in row[::2])))
        checks.real("seconds", rows[-1][3] if rows else 0, 0)
        return cls(*counts, rows[-1][1] if rows else math.inf, rows)


class Loop:
    """One call's run. Creating it reads the checkpoint, if there is one and a `Format` for it."""

    def __init__(self, controls: Controls, format: Format | None = None) -> None:
        self.controls, self.limits = controls, Limits.of(controls)
        self.clock = Clock(self.limits.seconds)
        self.notes: list[str] = []
        self.checkpoint = self.saved = None
        self.sign = 1
        """-1 if a greater value is better."""
        self.autosaves = True
        """False leaves it to the caller to say when to `save`."""
        self.heeds_target = True
        """False leaves the target to a search whose values are only estimates."""
        if controls.checkpoint and format:
            files.check_writable(controls.checkpoint)
            self.checkpoint = Checkpoint(controls.checkpoint, format)
            self.saved = self.checkpoint.read()
        self.seed = rng.choose_seed(controls.seed)
        self._show: Show | None = None
        self._generations, self._save_at = 1, _SAVE_SECONDS
        self._args = ArgsDigests()
        if self.checkpoint and self.saved:
            with self.checkpoint.reading():
                self._args = ArgsDigests(self.saved.get("args", ()))
        self.rewind()

    def require_same_args(self, args: Any) -> None:
        """Refuses a checkpoint that was made with other data in the objective's `args`."""
        if self.checkpoint and not self._args.accept(args, self.tally.evaluations):
            raise self.checkpoint.mismatch("args")

    def rewind(self) -> None:
        """Sets the tally to the checkpoint's, or to nothing. The clock runs on."""
        self.tally = Tally()
        if self.checkpoint and self.saved:
            with self.checkpoint.reading():
                self.tally, seed = Tally.of(self.saved), rng.choose_seed(self.saved["seed"])
            self.seed = self.seed if self.controls.is_seed_fixed else seed
            self.checkpoint.require_same({"seed": seed}, {"seed": self.seed})
        self._earlier_seconds = self.tally.rows[-1][3] if self.tally.rows else 0.0

    @property
    def left(self) -> float:
        """The evaluations that may still be made."""
        return self.limits.evaluations - self.tally.evaluations

    @property
    def seconds(self) -> float:
        """Search time, that before the checkpoint included."""
        return self._earlier_seconds + self.clock.seconds

    @property
    def is_on_target(self) -> bool:
        target, tally = self.controls.target, self.tally
        if target is None or not (tally.evaluations and self.heeds_target):
            return False
        return self.sign * tally.value <= self.sign * target

    @contextmanager
    def showing(self) -> Iterator[None]:
        """The block has the progress bar."""
        with bar(self.controls.progress) as self._show:
            yield

    def run(self, search: Search) -> Stop:
        """Takes the search's steps until it ends or must stop, and saves it."""
        self.clock.start()
        with self.clock.catching_ctrl_c():
            try:
                while not isinstance(step := search.next_step(), Stop):
                    self.take(search, step)
                stop = step
            except Halt as halt:
                stop = halt.stop
            except KeyboardInterrupt:  # it may have come in the middle of a step, so save nothing
                self.clock.is_interrupted = True
                return Stop.INTERRUPTED
            except Exception:
                if search.survives_errors:
                    self.save(search)
                raise
            if self.autosaves:
                self.save(search)
        return stop

    def take(self, search: Search, step: Step) -> None:
        """One step, within the limits, or `Halt`. A search calls it from a library's callback."""
        allowed = self._allowed(search, step)
        if self.checkpoint and self.autosaves and (now := self.clock.seconds) >= self._save_at:
            self.save(search)
            self._save_at = now + max(_SAVE_SECONDS, (self.clock.seconds - now) / _SAVE_SHARE)
        if step.most == 1 or self.controls.callback is not None:
            done = step.advance(1)
        else:
            began = time.perf_counter()
            done = step.advance(int(min(self._generations, step.most, allowed)))
            took = max(time.perf_counter() - began, 1e-9)
            fitting = done.generations * min(step.seconds, self.clock.remaining) / took
            most = max(done.generations * _STEP_GROWTH, self._generations)
            self._generations = max(int(min(fitting, most)), 1)
        self.count(done, step.size)
        self.report(search)

    def halt_if_satisfied(self) -> None:
        """Raises `Halt` at the target or a callback's wish, which outrank other reasons to stop."""
        if self.is_on_target:
            raise Halt(Stop.TARGET)
        if self.clock.is_cancelled:
            raise Halt(Stop.CALLBACK)

    def _allowed(self, search: Search, step: Step) -> float:
        """How many of the step's generations may be run, or `Halt`."""
        affordable = math.inf
        if size := step.size:
            self.halt_if_satisfied()
            if isinstance(own := search.generations_left(size), Stop):
                raise Halt(own)
            if (left := self.left) < size:
                raise Halt(Stop.MAX_EVALS)
            affordable = min(left // size if left < math.inf else left, own)
        if (generations := self.limits.generations - self.tally.generations) < 1:
            raise Halt(Stop.MAX_GENERATIONS)
        if self.tally.evaluations and not step.has_begun:
            self.clock.halt_if_due()
        return min(affordable, generations)

    def count(self, done: Done, size: int) -> None:
        """Adds a step to the tally and the history."""
        tally = self.tally
        tally.evaluations += done.evaluations
        tally.generations += done.generations
        tally.value = done.value
        tally.rows.append((tally.evaluations, done.value, size, self.seconds))

    def report(self, search: Search) -> None:
        """Updates the bar, and calls the callback."""
        callback, clock = self.controls.callback, self.clock
        with clock.noting_stops():
            if self._show:
                self._show(*(search.describe() or self._describe()))
            if callback is not None and not clock.is_cancelled:
                clock.is_cancelled = bool(callback(search.progress()))

    def _describe(self) -> tuple[float | None, str]:
        limits, tally = self.limits, self.tally
        by_time = self.clock.seconds / max(limits.seconds, 1e-9)
        share = None if limits.is_open else max(tally.evaluations / limits.evaluations, by_time)
        return share, f"best {tally.value:.10g}, {tally.evaluations:,} evaluations"

    def save(self, search: Search) -> None:
        """Writes the checkpoint, if there is one."""
        if self.checkpoint and (state := search.state()) is not None:
            tally = self.tally
            shared = {
                "seed": self.seed,
                "args": self._args.record(tally.evaluations),
                "evaluations": tally.evaluations,
                "generations": tally.generations,
                "history": np.array(tally.rows, float).reshape(-1, 4),
            }
            with self.saving():
                self.checkpoint.write(shared | state)

    @contextmanager
    def saving(self) -> Iterator[None]:
        """A failure to write in the block only warns: the run is worth more than its copy."""
        try:
            yield
        except OSError as error:
            note = f"{self.controls.checkpoint} could not be saved: {error.strerror or error}."
            if note not in self.notes:
                self.notes.append(note)
                warnings.warn(f"{note} The run goes on.", RuntimeWarning, stacklevel=1)

    def outcome(self, stop: Stop) -> dict[str, Any]:
        """The arguments of a `Result`, apart from `solution` and `backend`."""
        if self.controls.target is not None:
            fell_short = not (self.is_on_target or stop is Stop.TARGET)
        else:
            fell_short = self.limits.is_open and stop in (Stop.MAX_EVALS, Stop.MAX_GENERATIONS)
        return {
            "value": self.tally.value,
            "evaluations": self.tally.evaluations,
            "seconds": self.clock.seconds,
            "stop": stop,
            "seed": self.seed,
            "compile_seconds": self.clock.set_aside["compile"],
            "notes": tuple(dict.fromkeys(self.notes)),
            "history": History.of(self.tally.rows),
            "fell_short": fell_short,
        }
