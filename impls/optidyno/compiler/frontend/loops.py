"""Stages the body of a loop once, for all of its passes.

What changes from pass to pass is found by trying. Each attempt assumes what the plan says, and if
the body does more than that, the plan widens and the attempt is taken back.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from optidyno.compiler.frontend import aliasing
from optidyno.compiler.frontend.carrying import Carrier, carrier_for
from optidyno.compiler.frontend.flow import LoopShape
from optidyno.compiler.frontend.paths import Arrivals, Path, join
from optidyno.compiler.ir import Kind, Loop
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.builder import Retry, Scope, builder
from optidyno.compiler.values.compound import layouts
from optidyno.compiler.values.compound.iterators import Items
from optidyno.compiler.values.compound.layouts import ARRAY, Fixed, Layout, Leaves
from optidyno.compiler.values.compound.merging import UNSET
from optidyno.compiler.values.compound.objects import List, contents_known
from optidyno.compiler.values.compound.slots import Slot, Write
from optidyno.compiler.values.compound.tables import ItemTable
from optidyno.compiler.values.scalar import raising, scalars
from optidyno.compiler.values.scalar.scalars import Scalar

Exits = list[tuple[int, Path]]
Step = tuple[Scalar, Callable[[], Any]] | None
"""For the header of a `for` loop: whether there is an item, and what gives it."""

_MOST_ATTEMPTS = 16
_LARGEST_STRIDE = 2**20
_EVER = 2**62


@dataclass(eq=False)
class Plan:
    leaves_early: bool
    layout: Layout = field(default_factory=dict)
    slots: list[Slot] = field(default_factory=list)
    """Those older than the loop that it writes to."""
    tables: dict[List, ItemTable] = field(default_factory=dict)
    strides: dict[layouts.Path, int | None] = field(default_factory=dict)
    """Of the integers that grow evenly, and so follow from the counter. None where they do not."""
    aliases: dict[layouts.Path, set[Any]] = field(default_factory=dict)
    """For each array, the older storage and the other arrays that it may be."""
    may_raise: bool = False


def rolled(
    header: int,
    shape: LoopShape,
    live: dict[int, set[str]],
    entry: Path,
    items: Items | None,
    run_pass: Callable[[Path, Step], Arrivals],
) -> Exits:
    state, plan = builder(), Plan(shape.leaves_early)
    before = state.failed, state.pending
    for _ in range(_MOST_ATTEMPTS):
        state.guard = entry.guard
        attempt = _Attempt(plan, header, entry, items, sorted(shape.assigned & live[header]))
        try:
            return attempt.run(run_pass)
        except (Retry, NeedsConstant) as reason:
            state.undo(attempt.mark)
            state.guard, (state.failed, state.pending) = entry.guard, before
            if not isinstance(reason, Retry) or reason.scope.plan is not plan:
                raise
    raise NeedsConstant("gives a variable a value of a new sort in every pass of a loop")


class _Attempt:
    def __init__(
        self, plan: Plan, header: int, entry: Path, items: Items | None, names: list[str]
    ) -> None:
        self._plan, self._header = plan, header
        self._entry, self._items, self._names = entry, items, names
        length = None if items is None else items.length
        is_counted = length is not None and (not scalars.varies(length) or length.shared)
        self._count = scalars.lift(length, Kind.INT) if is_counted else None
        self._is_capped = (self._count.high if self._count else math.inf) > builder().most_passes
        self._has_exits = plan.leaves_early or not is_counted or self._is_capped
        for each in plan.tables:
            if each.slot not in plan.slots:
                plan.slots.append(each.slot)
        # A read may be remembered, so it comes before anything that can be taken back.
        self._initial: dict[Any, Any] = {name: entry.variables.get(name, UNSET) for name in names}
        self._initial |= {slot: slot.read() for slot in plan.slots}
        self.mark = len(builder().trail)

    def run(self, run_pass: Callable[[Path, Step], Arrivals]) -> Exits:
        state, entry = builder(), self._entry
        first = self._first_leaves()
        is_clear = scalars.both(scalars.not_(state.failed), scalars.eq(state.pending, 0))
        starts_running = scalars.both(*entry.guard, is_clear)
        with state.loop(self._count, self._plan) as loop:
            scope = state.scopes[-1]
            carry = partial(carrier_for, loop, state.scopes[-2])
            running = carry(Kind.BOOL, starts_running)
            failed = carry(Kind.BOOL, state.failed)
            pending = carry(
                Kind.INT if self._plan.may_raise else Fixed(state.pending), state.pending
            )
            carriers = {
                n: carry(known, first.get(n), n, self._plan.strides.get(n))
                for n, known in self._plan.layout.items()
            }
            self._link(carriers, first)
            guard = (*entry.guard, running.current) if self._has_exits else entry.guard
            state.failed, state.pending = failed.current, pending.current
            variables, olds = self._enter(carriers)
            if self._is_capped:
                with raising.under(running.current):
                    is_late = scalars.le(int(state.most_passes), loop.counter)
                    raising.defer_if(is_late, "looped over a generator too long to run ahead")
            leaving = run_pass(Path(guard, entry.variables | variables), self._step(loop))
            if self._items:
                self._items.check()
            again = leaving.pop(self._header, [])
            state.guard = entry.guard
            following = self._following(again, scope)
            self._review(
                scope, carriers, following, bool(leaving), state.pending is not pending.current
            )
            outputs = {n: _Exit(paths, entry, scope, carry) for n, paths in leaving.items()}
            goes_on = scalars.either(
                *(scalars.both(*path.guard[len(entry.guard) :]) for path in again)
            )
            is_clear = scalars.both(scalars.not_(state.failed), scalars.eq(state.pending, 0))
            settled = [
                (running, scalars.both(goes_on, is_clear)),
                (failed, state.failed),
                (pending, state.pending),
            ]
            settled += [
                (n, following.get(path, False if layouts.is_flag(path) and again else None))
                for path, n in carriers.items()
            ]
            everything = [
                *(n for n, _ in settled),
                *(n for each in outputs.values() for n in each.carriers.values()),
            ]
            for carrier, leaf in settled:
                carrier.settle(leaf)
            for carrier in everything:
                carrier.hand_on()
            loop.running = running.current if self._has_exits else None
        state.failed, state.pending = failed.after(), pending.after()
        return self._leave(carriers, outputs, olds, scope, run_pass)

    def _first_leaves(self) -> Leaves:
        plan, first = self._plan, Leaves()
        for things, table in plan.tables.items():
            self._initial[things.slot] = table.filled_with(contents_known(things))
        for root, thing in self._initial.items():
            first |= layouts.leaves_of(thing, root, _EVER)
        stale = {
            path[:2] for path in plan.layout if any(path[0] is n.slot for n in plan.tables)
        } - first.keys()
        plan.layout = {path: each for path, each in plan.layout.items() if path[:2] not in stale}
        for path, leaf in first.items():  # a guess that saves an attempt
            if isinstance(path[0], str) and len(path) == 3 and layouts.is_entry(path):
                plan.layout.setdefault(path, scalars.kind_of(leaf))
                if scalars.kind_of(leaf) is Kind.REAL:
                    plan.layout.setdefault((*path[:2], layouts.IS_PYTHON), Kind.BOOL)
        layouts.widen(plan.layout, first, _EVER)
        return first

    def _link(self, carriers: dict[layouts.Path, Carrier], first: Leaves) -> None:
        own = {
            path: each.current
            for path, each in carriers.items()
            if self._plan.layout[path] is ARRAY
        }
        starts = {path: first[path] for path in own if path in first}
        aliasing.link_like(own, aliasing.aliases_of(starts, _EVER))
        aliasing.link_like(own, self._plan.aliases)

    def _enter(
        self, carriers: dict[layouts.Path, Carrier]
    ) -> tuple[dict[Any, Any], dict[Slot, Write]]:
        """The variables as a pass finds them, and what the slots held before the loop."""
        things = layouts.things_of({path: each.current for path, each in carriers.items()})
        olds = {slot: slot.last for slot in self._plan.slots}
        for slot in olds:
            builder().change(slot, "last", Write((), things.pop(slot)))
        return things, olds

    def _step(self, loop: Loop) -> Step:
        if self._items is None:
            return None
        has_item = self._count is not None or scalars.lt(loop.counter, self._items.length)
        return has_item, partial(self._items.item, loop.counter)

    def _following(self, again: list[Path], scope: Scope) -> Leaves:
        variables = join(again).variables if again else {}
        things: dict[Any, Any] = {name: variables.get(name, UNSET) for name in self._names if again}
        things |= {slot: slot.read() for slot in self._plan.slots}
        return {
            n: v
            for root, thing in things.items()
            for n, v in layouts.leaves_of(thing, root, scope.serial).items()
        }

    def _review(
        self,
        scope: Scope,
        carriers: dict[layouts.Path, Carrier],
        following: Leaves,
        leaves: bool,
        raises: bool,
    ) -> None:
        """Raises `Retry` if the body did anything that the plan left out."""
        plan, trail = self._plan, builder().trail[self.mark :]
        written = {n: None for n, name, _ in trail if name == "last" and n.serial < scope.serial}
        fresh = [slot for slot in written if slot not in plan.slots]
        plan.slots += fresh
        is_short = bool(fresh) or scope.is_stale or (leaves and not self._has_exits)
        is_short |= raises and not plan.may_raise
        plan.leaves_early |= leaves
        plan.may_raise |= raises
        is_short |= layouts.widen(plan.layout, following, scope.serial)
        for path, carrier in carriers.items():
            is_short |= self._learn_stride(path, carrier, following.get(path))
        ends = {path: following[path] for path in following if plan.layout[path] is ARRAY}
        for path, others in aliasing.aliases_of(ends, scope.serial).items():
            known = plan.aliases.setdefault(path, set())
            is_short |= not others <= known and not all(
                aliasing.are_linked(carriers, path, n) for n in others
            )
            known |= others
        if is_short:
            raise Retry(scope)

    def _learn_stride(self, path: layouts.Path, carrier: Carrier, leaf: Any) -> bool:
        """Whether that changes the plan."""
        strides = self._plan.strides
        if not layouts.is_entry(path) or strides.get(path, 0) is None:
            return False
        is_integer = (
            self._plan.layout[path] is Kind.INT and leaf is not None and carrier.has_initial
        )
        stride = scalars.fixed_difference(leaf, carrier.current) if is_integer else None
        if not is_integer and path not in strides:
            return False
        if stride is None or abs(stride) > _LARGEST_STRIDE or strides.get(path, stride) != stride:
            stride = None
        before, strides[path] = strides.get(path), stride
        return before != stride

    def _leave(
        self,
        carriers: dict[layouts.Path, Carrier],
        outputs: dict[int, "_Exit"],
        olds: dict[Slot, Write],
        scope: Scope,
        run_pass: Callable[[Path, Step], Arrivals],
    ) -> Exits:
        groups = {None: carriers} | {target: each.carriers for target, each in outputs.items()}
        leaves = {
            (n, *path): each.after() for n, group in groups.items() for path, each in group.items()
        }
        sources = {
            (n, *path): each.sources()
            for n, group in groups.items()
            for path, each in group.items()
        }
        aliasing.relink(leaves, sources, scope.serial)
        things = {
            n: layouts.things_of({p[1:]: v for p, v in leaves.items() if p[0] == n}) for n in groups
        }
        for slot, old in olds.items():
            builder().change(slot, "last", old)
            with builder().setting(pending=0):  # the passes' own writes have allowed for it
                slot.write(things[None].pop(slot))
        ways = [(n, each.taken.after(), each.kept | things[n]) for n, each in outputs.items()]
        if self._count is not None:
            ways.append((self._header, True, self._entry.variables | things[None]))
        exits, guard = [], self._entry.guard
        for place, (target, taken, variables) in enumerate(ways, 1):
            own = () if place == len(ways) else (scalars.lift(taken, Kind.BOOL),)
            path = Path((*guard, *own), variables)
            guard = (*guard, *(scalars.lift(scalars.not_(n), Kind.BOOL) for n in own))
            if target == self._header:  # with no item, the header goes to the loop's end
                exits += [(n, end) for n, (end,) in run_pass(path, (False, _no_item)).items()]
            else:
                exits.append((target, path))
        return exits


def _no_item() -> None:
    raise AssertionError


class _Exit:
    """One way out of a loop. It holds each lane's variables as they were when the lane left."""

    def __init__(
        self, paths: list[Path], entry: Path, scope: Scope, carry: Callable[..., Carrier]
    ) -> None:
        path = join(paths)
        taken = scalars.both(*path.guard[len(entry.guard) :])
        self.taken = carry(Kind.BOOL, False)
        self.taken.settle(scalars.either(self.taken.current, taken))
        self.taken.hand_on()
        self.kept = {n: v for n, v in path.variables.items() if entry.variables.get(n, UNSET) is v}
        self.carriers: dict[layouts.Path, Carrier] = {}
        for name in [each for each in path.variables if each not in self.kept]:
            leaves, layout = layouts.leaves_of(path.variables[name], name, scope.serial), Layout()
            layouts.widen(layout, leaves, scope.serial)
            for where, leaf in leaves.items():
                self.carriers[where] = carry(layout[where], None, where)
                self.carriers[where].settle(leaf, taken)
