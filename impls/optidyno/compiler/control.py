"""Walks a function's blocks, turning branches into guards and loops into staged loops."""

from collections.abc import Callable, Hashable
from typing import Any

from optidyno.compiler import scalars
from optidyno.compiler.branches import Path, join
from optidyno.compiler.builder import Guard, builder
from optidyno.compiler.carrying import Carrier, blank_like
from optidyno.compiler.flow import RETURN, Flow, LoopShape
from optidyno.compiler.program import Kind, Loop, Value
from optidyno.compiler.refusal import NeedsUnrolling, Restart
from optidyno.compiler.scalars import Scalar
from optidyno.compiler.sequences import Items

Arrivals = dict[int, list[Path]]
"""The paths that have reached each label."""

RunBlock = Callable[[int, Path, Any], list[tuple[int, Path]]]
"""Runs one block. A `for` header also gets its pair of (item, whether there is one)."""


class Walker:
    def __init__(self, flow: Flow, run_block: RunBlock, site: Hashable) -> None:
        self._flow = flow
        self._run_block = run_block
        self._site = site

    def run(self, start: Path) -> Path | None:
        """The path that leaves the function; None if it always raises."""
        everything = frozenset(self._flow.blocks)
        returns = self._region(min(everything), start, everything, None, None).get(RETURN)
        return join(returns) if returns else None

    def _region(
        self, entry: int, start: Path, inside: frozenset[int], header: int | None, step: Any
    ) -> Arrivals:
        """One pass over these blocks. Returns the paths that leave them, or go round again."""
        waiting: Arrivals = {entry: [start]}
        leaving: Arrivals = {}
        while waiting:
            label = min(waiting, key=self._flow.order.__getitem__)
            path = join(waiting.pop(label))
            if label in self._flow.loops and label != header:
                onward = self._loop(label, path)
            else:
                onward = self._run_block(label, path, step)
            for target, taken in onward:
                stays = target in inside and target != header
                (waiting if stays else leaving).setdefault(target, []).append(taken)
        return leaving

    def _loop(self, header: int, path: Path) -> list[tuple[int, Path]]:
        shape = self._flow.loops[header]
        items = None if shape.iterator is None else path.variables[shape.iterator]
        length = None if items is None else items.length
        site = (self._site, header)
        can_unroll = not isinstance(length, Value)
        if can_unroll and (site in builder().hints.unrolled or length in (0, 1)):
            return self._unrolled(header, shape, path, items)
        try:
            return self._rolled(header, shape, path, items)
        except NeedsUnrolling:
            if not can_unroll:
                raise
            builder().hints.unrolled.add(site)
            raise Restart from None

    def _unrolled(
        self, header: int, shape: LoopShape, path: Path, items: Items | None
    ) -> list[tuple[int, Path]]:
        exits: list[tuple[int, Path]] = []
        position = 0
        while True:
            builder().spend()
            builder().guard = path.guard
            has_item = items is not None and position < items.length
            step = (items.item(position) if items is not None and has_item else None, has_item)
            leaving = self._region(header, path, shape.blocks, header, step)
            again = leaving.pop(header, None)
            exits += [(target, each) for target, paths in leaving.items() for each in paths]
            if not again:
                return exits
            path, position = join(again), position + 1

    def _rolled(
        self, header: int, shape: LoopShape, entry: Path, items: Items | None
    ) -> list[tuple[int, Path]]:
        """The body is staged once. A lane that leaves early idles, with its variables held."""
        length = None if items is None else items.length
        is_counted = items is not None and (not isinstance(length, Value) or length.shared)
        count = scalars.lift(length, Kind.INT) if is_counted else None
        carriers = {
            name: Carrier(entry.variables[name], (self._site, header, name))
            for name in sorted(shape.assigned & entry.variables.keys())
        }
        running = None
        if shape.leaves_early or not is_counted:
            running = Carrier(scalars.every(entry.guard), None)
        guard = entry.guard if running is None else (*entry.guard, running.current)
        variables = entry.variables | {name: each.current for name, each in carriers.items()}

        with builder().loop(count) as loop:
            if running is None and count is not None and count.op == "const":
                builder().scopes[-1].uniform_guard = guard
            has_item: Scalar = True
            if items is not None and not is_counted:
                has_item = scalars.compare("lt", loop.counter, length)
            builder().guard = guard if has_item is True else (*guard, has_item)
            step = (None if items is None else items.item(loop.counter), has_item)
            leaving = self._region(header, Path(guard, variables), shape.blocks, header, step)
            self._carry(
                loop, header, shape, leaving, carriers, running.current if running else True
            )
            again = leaving.pop(header, [])
            # Each way out but the last gets a flag that says whether it was taken.
            targets = [target for target in leaving if target != shape.finish]
            last = shape.finish if shape.finish is not None or not targets else targets.pop()
            flags = [self._flag(loop, leaving[target], guard) for target in targets]
            if running is not None:
                running.hand_on(loop, _any_taken(again, guard), running.current)
                loop.running = running.current

        variables = entry.variables | {name: each.current for name, each in carriers.items()}
        exits, guard = [], entry.guard
        for target, flag in zip(targets, flags, strict=True):
            exits.append((target, self._arriving(target, (*guard, flag), variables)))
            guard = (*guard, scalars.logical_not(flag))
        return exits if last is None else [*exits, (last, self._arriving(last, guard, variables))]

    def _carry(
        self,
        loop: Loop,
        header: int,
        shape: LoopShape,
        leaving: Arrivals,
        carriers: dict[str, Carrier],
        running: Scalar,
    ) -> None:
        ends = [
            Path(path.guard, {k: v for k, v in path.variables.items() if k in shape.assigned})
            for paths in leaving.values()
            for path in paths
        ]
        following = join(ends).variables if ends else {}
        for name in sorted(following.keys() - carriers.keys()):
            with builder().before_loop():
                carriers[name] = Carrier(blank_like(following[name]), (self._site, header, name))
        settled = {
            name: carrier.settle(following.get(name, carrier.current))
            for name, carrier in carriers.items()
        }
        for name, carrier in carriers.items():
            carrier.hand_on(loop, settled[name], running)

    @staticmethod
    def _flag(loop: Loop, paths: list[Path], guard: Guard) -> Value:
        with builder().before_loop():
            flag = Carrier(False, None)
        flag.hand_on(loop, _any_taken(paths, guard), guard[-1])
        taken: Value = flag.current
        return taken

    def _arriving(self, target: int, guard: Guard, variables: dict[str, Any]) -> Path:
        live = self._flow.live[target]
        return Path(guard, {name: thing for name, thing in variables.items() if name in live})


def _any_taken(paths: list[Path], guard: Guard) -> Scalar:
    taken: Scalar = False
    for path in paths:
        taken = scalars.bitwise("or", taken, scalars.every(path.guard[len(guard) :]))
    return taken
