"""Recognises the variables that a loop only sums, or takes the extreme of, in any order."""

import math
from collections import defaultdict
from enum import Enum, auto
from typing import Any

from optidyno.compiler.ir import Carried, Kind, Loop, Op, Value, walk


class Reduction(Enum):
    """How two partial results combine. The extremes pass NaN on."""

    SUM = auto()
    LEAST = auto()
    GREATEST = auto()
    ALL = auto()
    ANY = auto()

    def identity(self, kind: Kind) -> float:
        if self in (Reduction.LEAST, Reduction.GREATEST):
            most = math.inf if kind is Kind.REAL else 2**63 - 1
            return most if self is Reduction.LEAST else -most - 1
        return self is Reduction.ALL if kind is Kind.BOOL else 0


_OF_FLAGS = {Op.AND: Reduction.ALL, Op.OR: Reduction.ANY}
_ADDEND = {Op.SUB: 0, Op.FMA: 2}


def reductions_of(loop: Loop) -> list[Reduction] | None:
    """One for each of its variables. None if it does anything else, such as read a running sum."""
    found, seen = list[Reduction](), set[Value | Loop]()
    loops = [step for step in walk(loop.body) if isinstance(step, Loop)]
    users, inner = _users(loop), {each.current: each for step in loops for each in step.carried}
    for carried in loop.carried:
        chain = _Chain(_readers(users, carried.current), inner, carried.current)
        if not chain.follows(carried.following) or len(chain.reductions) != 1:
            return None
        if chain.readers - chain.links - chain.tests or chain.readers & seen:
            return None
        if any(each.kind is Kind.INT and each.high - each.low < math.inf for each in chain.links):
            return None  # a partial result need not be within the whole's bounds
        found += chain.reductions
        seen |= chain.readers
    return found


def _users(loop: Loop) -> dict[Value | Loop, list[Value | Loop]]:
    """What reads each value within one pass. A loop reads what can end it."""
    users: dict[Any, list[Value | Loop]] = defaultdict(list)
    for step in walk([loop]):
        for each in step.args if isinstance(step, Value) else (step.count, step.running):
            users[each].append(step)
        for carried in step.carried if isinstance(step, Loop) and step is not loop else ():
            users[carried.initial].append(carried.current)
            users[carried.following].append(carried.current)
    return users


def _readers(users: dict[Value | Loop, list[Value | Loop]], variable: Value) -> set[Value | Loop]:
    """The variable, and all that depends on it."""
    found: set[Value | Loop] = set()
    waiting: list[Value | Loop] = [variable]
    while waiting:
        if (each := waiting.pop()) not in found:
            found.add(each)
            waiting += users[each]
    return found


class _Chain:
    """The operations that lead from a variable to its next value."""

    def __init__(
        self, readers: set[Value | Loop], inner: dict[Value, Carried], variable: Value
    ) -> None:
        """`inner` has the variables of the loops inside this one."""
        self.readers, self._inner, self.links = readers, inner, {variable}
        self.reductions: set[Reduction] = set()
        self.tests: set[Value] = set()
        """The comparisons of the extremes."""

    def follows(self, last: Value) -> bool:
        """Whether every way back from that value adds to the variable, or compares with it."""
        waiting = [last]
        while waiting:
            if (value := waiting.pop()) in self.links:
                continue
            if value not in self.readers or not (earlier := self._earlier(value)):
                return False
            self.links.add(value)
            waiting += earlier
        return True

    def _earlier(self, value: Value) -> list[Value]:
        if inner := self._inner.get(value):
            return [inner.initial, inner.following]
        own = [each for each in value.args if each in self.readers]
        if value.op is Op.SELECT:
            return self._extreme(*value.args) if value.args[0] in own else list(value.args[1:])
        if len(own) > 1 or own[0].kind is not value.kind:
            return []
        if value.op is Op.ADD or (value.op in _ADDEND and own[0] is value.args[_ADDEND[value.op]]):
            self.reductions.add(Reduction.SUM)
        elif value.op in _OF_FLAGS and value.kind is Kind.BOOL:
            self.reductions.add(_OF_FLAGS[value.op])
        elif value.op is not Op.CONVERT:
            return []
        return own

    def _extreme(self, test: Value, taken: Value, other: Value) -> list[Value]:
        """NumPy's `minimum` and `maximum`, and `if term < least: least = term`."""
        tests = [test]
        if test.op is Op.NOT:
            test, taken, other = test.args[0], other, taken
            tests.append(test)
        own = [each for each in (taken, other) if each in self.readers]
        keeps_nan = own == [other] or taken.kind is not Kind.REAL
        if test.op is Op.OR and (test.args[1].op, test.args[1].args) == (Op.NE, (taken, taken)):
            tests += test.args
            test, keeps_nan = test.args[0], True
        if len(own) != 1 or not keeps_nan or taken.kind is Kind.BOOL:
            return []
        if test.op not in (Op.LT, Op.LE) or set(test.args) != {taken, other}:
            return []
        self.reductions.add(Reduction.LEAST if test.args[0] is taken else Reduction.GREATEST)
        self.tests.update(tests)
        return own
