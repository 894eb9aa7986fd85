"""Removes whatever the results and the faults do not depend on."""

from collections import defaultdict
from typing import Any

from optidyno.compiler.ir import Block, Kind, Loop, Op, Value


def without_dead_code(body: Block, *results: Value) -> Block:
    _bypass_unchanged_flags(body, {})
    needs: dict[Any, list[Any]] = defaultdict(list)
    waiting: list[Any] = list(results)
    _survey(body, None, needs, waiting)
    live = set()
    while waiting:
        if (thing := waiting.pop()) not in live and thing is not None:
            live.add(thing)
            waiting += needs[thing]
    return _kept(body, live)


def _bypass_unchanged_flags(block: Block, initials: dict[Value, Value]) -> None:
    """Operations read a flag that no pass changes from before its loop, which can then drop it."""
    for step in block:
        if isinstance(step, Value):
            if initials:
                step.args = tuple(initials.get(each, each) for each in step.args)
            continue
        for each in step.carried:
            each.initial = initials.get(each.initial, each.initial)
            if each.following is each.current and each.current.kind is Kind.BOOL:
                initials[each.current] = each.initial
        _bypass_unchanged_flags(step.body, initials)


def _survey(block: Block, loop: Loop | None, needs: dict[Any, list[Any]], roots: list[Any]) -> None:
    """Notes what each value, loop and buffer needs."""
    for step in block:
        if isinstance(step, Loop):
            needs[step] += [loop, step.count, step.running]
            for each in step.carried:
                needs[each.current] += [step, each.initial, each.following]
            _survey(step.body, step, needs, roots)
            continue
        needs[step] += [loop, *step.args]
        if step.op is Op.LOAD:
            needs[step].append(step.detail)
        elif step.op is Op.STORE:
            needs[step.detail].append(step)
        elif step.op in (Op.FAULT, Op.SAMPLE):
            roots.append(step)


def _kept(block: Block, live: set[Any]) -> Block:
    kept = [step for step in block if step in live]
    for step in kept:
        if isinstance(step, Loop):
            step.body = _kept(step.body, live)
            step.carried = [each for each in step.carried if each.current in live]
    return kept
