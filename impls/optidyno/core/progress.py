"""The progress bar."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

Show = Callable[[float | None, str], None]
"""Takes the share that is done, if that is known, and a few words."""


@contextmanager
def bar(progress: bool | None, quiet_seconds: float = 1.0) -> Iterator[Show | None]:
    """Unless told, it appears only in a terminal, and only once a run has lasted a while."""
    if not (progress or (progress is None and sys.stderr is not None and sys.stderr.isatty())):
        yield None
        return
    due = time.perf_counter() + (0 if progress else quiet_seconds)
    shown: list[Any] = []

    def show(share: float | None, text: str) -> None:
        if not shown and time.perf_counter() >= due:
            shown.append(stack.enter_context(_display(transient=not progress)))
        for display in shown:
            total = None if share is None else 1
            display.update(display.task_ids[0], completed=share, total=total, description=text)

    with ExitStack() as stack:
        yield show


def _display(transient: bool) -> Any:
    from rich import progress as rich
    from rich.console import Console

    text = rich.TextColumn("{task.description}", markup=False)
    columns = rich.BarColumn(16), rich.TimeElapsedColumn(), text
    console = Console(stderr=True)
    display = rich.Progress(*columns, console=console, transient=transient, redirect_stdout=False)
    display.add_task("", total=None)
    return display
