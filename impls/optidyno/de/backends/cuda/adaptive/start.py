"""Opens the adaptive methods' engine on a GPU, with a thread or a team for each point."""

from collections.abc import Iterator
from contextlib import contextmanager

from optidyno.de.backends.contract import Engine
from optidyno.de.backends.cuda.adaptive.engine import GpuEngine
from optidyno.de.backends.cuda.adaptive.team_engine import TeamEngine
from optidyno.de.backends.cuda.forecast import suits_teams
from optidyno.de.backends.cuda.tables import Tables
from optidyno.de.job import AdaptiveJob
from optidyno.devices.cuda.selection import open_runtime


@contextmanager
def start_adaptive(name: str, job: AdaptiveJob) -> Iterator[Engine]:
    with open_runtime(name, job.device) as runtime:
        if suits_teams(job, runtime.device, job.is_one_of_many):
            yield TeamEngine(job, runtime)
        else:
            yield GpuEngine(job, runtime, Tables(job, runtime))
