"""Reports on a run in progress, to a function or as a bar."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from optidyno.core.errors import InvalidInput
from optidyno.core.progress import bar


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
    else:
        with bar(progress, quiet_seconds=0) as show:
            if show:
                show(None, "compiling")
            yield lambda now: show and show(*_describe(now))


def _describe(now: Progress) -> tuple[float | None, str]:
    if now.errors is None or now.cases is None:
        return None, f"{now.stage}: {now.gates:,} gates"
    name = "".join(each for each in str(now.output) if each.isprintable())
    description = (
        f"{name:.12}: {now.errors:,} of {now.cases:,} wrong, "
        f"generation {now.generations:,}, {now.operations / now.seconds:.1e} GPop/s"
    )
    # A guess gets half right. The bar is never full, or its clock would stop.
    return max(now.cases - 2 * now.errors, 0) / (now.cases + 1), description
