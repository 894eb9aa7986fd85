"""Gives the state of an adaptive search in a checkpoint of version 1 or 2 today's form.

An epoch goes on where it was. A local search was stored as a log of its costs, which today's would
pair with other points, so the best point is polished afresh instead.
"""

import math

from optidyno.core import checks
from optidyno.core.run.checkpoint import Record
from optidyno.de.job import AdaptiveJob
from optidyno.de.search.auto.account import EPOCH, SCOUTS, Account
from optidyno.de.search.auto.schedule import Cycle

_STAGES = "scout", "refine", "evolve", "polish"


def upgraded(job: AdaptiveJob, saved: Record) -> Record:
    """Raises `ValueError` for one that is damaged."""
    old = saved | saved["state"]
    stage, epoch = old["stage"], old["epoch"]
    if stage not in _STAGES:
        raise ValueError("its stage is unknown")
    checks.stored_counts("counts", [old["cycle"] + 1, old["planned"], old["cycle_end"]])
    has_epoch, is_over = stage in _STAGES[2:], stage == "polish" and not old["allowance"]
    kind = EPOCH if has_epoch else SCOUTS

    account = Account.new(job)
    account.point, account.record = old["record_point"], float(old["record"])
    account.votes, account.misses = old["votes"], old["votes"] * bool(old["is_disputed"])
    account.doubts = 3 * bool(old["is_disputed"])
    account.record_evaluations, account.leader = old["record_evaluations"], EPOCH
    account.cycles[EPOCH] = old["cycle"] + is_over
    account.cycles[SCOUTS] = old["cycle"] + has_epoch
    began = max(old["cycle_end"] - old["planned"], 0)
    account.spent[EPOCH] = began
    account.bests[EPOCH] = account.record
    account.first_best = float(epoch["first_best"]) if epoch["generation"] else math.inf

    new = {
        "cycle": list(Cycle(kind, old["planned"])),
        "began": began,
        "check_at": max(old["allowance"], 0),
        "allowance": max(old["allowance"], 0),
        "log": old["log"][:0],
        "owed": job.x0[:0],
    }
    if is_over:
        new["stage"] = "between"
    elif stage != "evolve":
        left = max(old["cycle_end"] - saved["evaluations"], 0)
        new |= {"stage": "polish", "allowance": min(left, old["planned"] // 5)}
        new |= {"point": saved["best"], "cost": saved["cost"]}
    return saved | {"state": saved["state"] | account.saved() | new}
