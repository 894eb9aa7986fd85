"""Pairs contenders with workloads, runs each pair in workers, and makes its row."""

import importlib
import math
import traceback
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from optidyno.core.errors import BackendUnavailable, InvalidInput, OptidynoError
from optidyno.devices.cuda import driver
from optidyno.harness import units
from optidyno.harness.compare import store
from optidyno.harness.compare.contender import Contender, built_in, task_of
from optidyno.harness.compare.counting import BadAnswer, Stop
from optidyno.harness.compare.measures import MEASURES, UNSHOWN, average
from optidyno.harness.compare.store import Record, Target
from optidyno.harness.compare.workers import Died, TimedOut, Workers
from optidyno.harness.compare.workload import BEST_PEER, Request, Run, Workload
from optidyno.harness.gate.keywords import matcher

Pairing = list[tuple[Workload, list[Contender]]]

_TIMEOUT, _QUICK_TIMEOUT = 600, 30
_MODULES = {
    "de": [
        # Timings first, while it is quiet.
        *("throughput", "costly", "fits", "fitting.speed", "fitting.further", "startup"),
        *("accuracy", "fitting.answers", "fitting.coverage", "fitting.memory"),
    ],
    "boolgp": ["boolgp", "startup", "circuits"],
    "bayes": ["startup", "bayes", "studies"],
}


class Failed(OptidynoError):
    """A contender raised an error, which is here as text, since its class may not unpickle."""


def _timeout(request: Request, is_the_user_s: bool) -> float:
    return request.timeout or (_QUICK_TIMEOUT if request.is_quick and is_the_user_s else _TIMEOUT)


def _of_the_user(spec: str, system: str, request: Request) -> Contender:
    with Workers(1) as workers:
        try:
            (task,) = workers.map(partial(task_of, system=system), [spec], _timeout(request, True))
        except Died as error:
            raise InvalidInput(f"cannot load {spec}: {error}") from None
    is_main = task == f"{system}.minimize"  # which has only CPU work for a Python objective
    return Contender(spec, task, spec, devices=("cpu",) if is_main else ("cpu", "cuda"))


def _lacks_a_user_s(pair: tuple[Workload, list[Contender]]) -> bool:
    return not any(each.is_the_user_s for each in pair[1])


def _title(workload: Workload, contender: Contender) -> str:
    return f"{workload.system}, {workload.name}: {store.label(contender.name, contender.setup)}"


def pair(systems: Sequence[str], specs: Sequence[str], request: Request) -> Pairing:
    """The workloads asked for, each with its contenders, and the user's first; or a refusal."""
    if specs and len(systems) > 1:
        raise InvalidInput(f"--with needs a system, as in `optidyno bench de --with {specs[0]}`")
    if request.data and not request.data.is_dir():
        raise InvalidInput(f"there is no folder {request.data}")
    is_wanted = matcher(request.keywords)
    users = [_of_the_user(each, systems[0], request) for each in dict.fromkeys(specs)]
    contenders, pairing = [*built_in(), *users], Pairing()
    workloads: list[Workload] = [
        each
        for system in systems
        for module in _MODULES.get(system, [system])
        for each in importlib.import_module(f"{__package__}.workloads.{module}").plan(request)
        if each.system == system and request.device in (None, each.device)
    ]
    for work in workloads:
        able = (each for each in contenders if work.admits(each))
        if entered := [n for n in able if is_wanted(_title(work, n))]:
            pairing.append((work, entered))
    if request.keywords.strip() and not pairing:
        names = "".join(f"\n  {each.name}" for each in workloads)
        raise InvalidInput(f"-k matches nothing. The workloads are:{names}")
    if all(map(_lacks_a_user_s, pairing)):  # -k names only others: the user's run beside those
        pairing = [(work, [*entered, *filter(work.admits, users)]) for work, entered in pairing]
    if users and all(map(_lacks_a_user_s, pairing)):
        raise InvalidInput(f"{specs[0]} has no workload among those that -k and --device leave")
    reading = [work for work, _ in pairing if work.uses_data]
    if request.data and "nemo" in systems and reading and all(each.absent for each in reading):
        raise InvalidInput(f"in {request.data}: {reading[0].absent}")
    return sorted(pairing, key=_lacks_a_user_s)


def _measure(measure: Callable[..., list[Run]], contender: Contender, case: Any) -> list[Run]:
    try:
        with np.errstate(all="ignore"):
            return measure(contender, case)
    except BackendUnavailable:
        raise
    except BadAnswer as error:
        raise Failed(str(error)) from None
    except (Exception, Stop, SystemExit, KeyboardInterrupt) as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(last.filename).name}, line {last.lineno}"
        raise Failed(f"{type(error).__name__}: {error} ({where})") from None


def _blank_row(system: str, contender: Contender) -> dict[str, Any]:
    who = {"contender": contender.name, "is_peer": contender.is_peer, "version": contender.version}
    keys = ["skipped", "failed", *(each.key for each in MEASURES[system]), *UNSHOWN.get(system, [])]
    return who | {"setup": contender.setup} | dict.fromkeys(keys) | _summary(system, [])


def _summary(system: str, runs: Sequence[Run]) -> dict[str, Any]:
    """Each figure's average and its value in every run, with the reasons and the notes."""
    notes = Counter(note for run in runs for note in run.pop("notes", ()))
    details = [run.pop("details", {}) for run in runs]
    row: dict[str, Any] = {"notes": [f"{n} ({notes[n]} of {len(runs)} runs)" for n in notes]}
    columns = {}
    for key in dict.fromkeys(key for run in runs for key in run):
        values = [run.get(key) for run in runs]
        known = [each for each in values if each is not None]
        if known and isinstance(known[0], str):
            row[key] = known[0]
        else:
            row[key] = float(average(system, key)(known)) if known else None
            columns[key] = [n if n is None else float(n) for n in values]
    if system == "de":  # each system has its own shape for these, which programs rely on
        return row | {"runs": len(runs), "errors": columns.get("error", []), "by_run": columns}
    by_run = [{key: columns[key][n] for key in columns} | each for n, each in enumerate(details)]
    return row | {"runs": columns if system == "nemo" else by_run}


def _targets(workload: Workload, comparison: store.Comparison) -> Iterator[Target]:
    by_name = {each.name: each for each in comparison.scores}
    for goal in workload.goals:
        ours = by_name.get(goal.of or "optidyno") or (None if goal.of else comparison.ours)
        measured = ours and ours.figures.get(goal.key)
        if measured and goal.peer:
            named = (
                each.figures[goal.key]
                for each in comparison.having(goal.key)
                if each.name == goal.peer or (each.is_peer and goal.peer == BEST_PEER)
            )
            measured = min(map(partial(comparison.gain, goal.key, measured), named), default=None)
        if isinstance(measured, float) and math.isfinite(measured):
            yield Target(goal.text, measured, goal.least <= measured <= goal.most)


def _record(workload: Workload, rows: list[dict[str, Any]]) -> Record:
    if workload.finish:
        workload.finish(rows)
    name = workload.name.removesuffix(store.RAND1BIN)
    record = Record(name, rows, device=workload.device, **workload.sizes)
    comparison = store.comparison(workload.system, "", record)
    record.targets = list(_targets(workload, comparison))
    if (peer := comparison.best_peer) and comparison.is_of_speed:
        key = comparison.measures[0].key
        ratio = "speed_ratio" if workload.system == "bayes" else "ratio_to_best_peer"
        for row in (each for each in rows if each.get(key)):
            row[ratio] = comparison.gain(key, row[key], peer.figures[key])
    return record


def run(
    pairing: Pairing, request: Request, on_start: Callable[[int, int, str], None]
) -> Iterator[tuple[str, Record]]:
    """After each row: its system, and the record so far of its workload and of any parts."""
    total, done = sum(len(entered) for _, entered in pairing), 0
    hung: dict[Contender, str] = {}
    with (
        Workers(request.jobs) as many,
        Workers(1) as one,
        Workers(1, "cores") as wide,
        Workers(1, "cuda") as gpu,
    ):
        for workload, entered in pairing:
            alone = wide if workload.has_all_cores else one
            workers = gpu if workload.device == "cuda" else alone if workload.is_timed else many
            rows: list[dict[str, Any]] = []
            for each in entered:
                on_start(done, total, _title(workload, each))
                outcome = _outcome(workload, each, request, workers, hung)
                rows.append(_blank_row(workload.system, each) | outcome)
                done += 1
                yield workload.system, _record(workload, rows)
                for part in workload.parts(rows) if workload.parts else ():
                    yield workload.system, _record(*part)


def _outcome(
    workload: Workload,
    contender: Contender,
    request: Request,
    workers: Workers,
    hung: dict[Contender, str],
) -> dict[str, Any]:
    reason = (workload.device == "cuda" and driver.why_no_gpu()) or workload.absent
    if reason := reason or contender.why_not() or hung.get(contender):
        return {"skipped": reason}
    if request.is_quick and contender.is_slow:
        return {"skipped": "it is slow, so --quick leaves it out"}
    # Libraries keep threads, settings and GPU memory, so a full timing has a process to itself.
    is_apart = workload.is_timed and (workload.device == "cuda" or not request.is_quick)
    timeout = _timeout(request, contender.is_the_user_s)
    try:
        runs = workers.map(partial(_measure, workload.measure, contender), workload.cases, timeout)
    except BackendUnavailable as refusal:  # such as too little GPU memory
        return {"skipped": str(refusal)}
    except (Failed, Died) as error:
        if isinstance(error, TimedOut) and contender.is_the_user_s:
            hung[contender] = "it took too long on an earlier workload; --timeout allows more"
        return {"failed": units.one_line(str(error))}
    finally:
        if is_apart or contender.is_the_user_s:
            workers.close()
    every_run = [run for each in runs for run in each]
    pooled = workload.pool(every_run) if workload.pool else {}
    return _summary(workload.system, every_run) | pooled
