"""How often a regression gate is wrong, on a scratch project with planted changes.

Rates need hundreds of runs, so they come in batches, which add up across files.
"""

import random
import tempfile
from collections.abc import Iterator
from contextlib import nullcontext
from functools import partial
from itertools import product
from pathlib import Path

from optidyno.harness.builds import process_group
from optidyno.harness.compare.contender import Contender
from optidyno.harness.compare.workload import Request, Run, Workload
from optidyno.harness.compare.workloads.gate import subject
from optidyno.harness.compare.workloads.gate.load import competing_load
from optidyno.harness.compare.workloads.gate.project import Project

_RUNS, _BATCHES = 5, 60
_SLOWED = 3  # of the six benchmarks
_MODES = {"by time": ("gate.time", 0.05, 1.07), "by count": ("gate.count", 0.02, 1.03)}
"""Our task, the threshold, and the slowdown."""
_CHANGES = ("slowdowns", "identical code", "an unrelated change")


def plan(request: Request) -> Iterator[Workload]:
    """A batch of each at a time, so that a run that is cut short has some of everything."""
    process_group.require("bench gate")
    batches = range(1, 1 + (_BATCHES if request.is_long else 1))
    runs = 1 if request.is_quick else _RUNS
    for batch, mode, load, change in product(batches, _MODES, ("idle", "loaded"), _CHANGES):
        task, threshold, factor = _MODES[mode]
        what = f"{factor - 1:.0%} {change}" if change == "slowdowns" else change
        name = f"{what} {mode}, {load}, batch {batch:02}"
        measure = partial(_measure, change, threshold, factor, load == "loaded", runs)
        tasks = (task, "gate.peer")
        yield Workload(name, tasks, measure, [name], is_timed=True, has_all_cores=True)


def _measure(
    change: str,
    threshold: float,
    factor: float,
    is_loaded: bool,
    runs: int,
    contender: Contender,
    seed: str,
) -> list[Run]:
    chance, found = random.Random(seed), []
    with tempfile.TemporaryDirectory() as folder, competing_load() if is_loaded else nullcontext():
        project = Project(Path(folder), Path(subject.__file__))
        for _ in range(runs):
            slowed = chance.sample(list(subject.WORK), _SLOWED * (change == "slowdowns"))
            other = unrelated_code(chance) if change == "an unrelated change" else ""
            head = project.plant(dict.fromkeys(slowed, factor), other)
            outcome = contender(project=project, head=head, threshold=threshold)
            run: Run = {"gates": 1, "red": int(bool(outcome.regressions - set(slowed)))}
            run |= {"inconclusive": int(outcome.is_inconclusive), "gate_time": outcome.seconds}
            if slowed:
                run |= {"caught": len(outcome.regressions & set(slowed)), "planted": len(slowed)}
            found.append(run)
    return found


def unrelated_code(chance: random.Random) -> str:
    """An import, functions and data that no benchmark uses, but which move all that follows."""
    module = chance.choice(["base64", "calendar", "csv", "gzip", "ipaddress", "shlex", "uuid"])
    functions = (f"def extra_{n}(x): return x + {n}\n" for n in range(chance.randint(1, 20)))
    table = f"TABLE = {{str(n): [n] for n in range({chance.randint(1, 3000)})}}\n"
    return f"import {module}\n{''.join(functions)}{table}"
