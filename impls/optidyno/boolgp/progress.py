"""Reports on a run in progress, to a function or as a bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from optidyno.errors import InvalidInput


@dataclass(frozen=True, kw_only=True)
class Progress:
    """Fields that do not apply to the stage are None."""

    stage: str
    """"search", "shrink" or "prove"."""
    generations: int
    operations: int
    seconds: float
    output: str | None = None
    errors: int | None = None
    """The fewest that a program of the present population has made, out of `cases`."""
    cases: int | None = None
    gates: int | None = None


Report = Callable[[Progress], object]


@contextmanager
def reporter(progress: bool | Report | None) -> Iterator[Report]:
    if callable(progress):
        yield progress
    elif progress not in (None, True, False):
        raise InvalidInput(f"progress must be True, False or a function, not {progress!r:.80}")
    elif progress or (progress is None and sys.stderr is not None and sys.stderr.isatty()):
        with _bar() as report:
            yield report
    else:
        yield lambda progress: None


@contextmanager
def _bar() -> Iterator[Report]:
    from rich import progress as rich
    from rich.console import Console

    columns = rich.BarColumn(16), rich.TimeElapsedColumn()
    text = rich.TextColumn("{task.description}", markup=False)
    with rich.Progress(*columns, text, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("compiling", total=None)

        def show(now: Progress) -> None:
            if now.errors is None or now.cases is None:
                bar.update(task, description=f"{now.stage}: {now.gates:,} gates")
                return
            name = "".join(each for each in str(now.output) if each.isprintable())
            description = (
                f"{name:.12}: {now.errors:,} of {now.cases:,} wrong, "
                f"generation {now.generations:,}, {now.operations / now.seconds:.1e} GPop/s"
            )
            # A guess gets half right. The bar is never full, or its clock would stop.
            done = max(now.cases - 2 * now.errors, 0)
            bar.update(task, description=description, completed=done, total=now.cases + 1)

        yield show
