"""A place that the objective can assign to, other than a local variable or an array's element."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from optidyno.compiler.ir import next_serial
from optidyno.compiler.refusal import NeedsConstant
from optidyno.compiler.values.builder import Guard, builder
from optidyno.compiler.values.compound import merging
from optidyno.compiler.values.scalar import raising, scalars


@dataclass(eq=False, slots=True)
class Write:
    """The slot holds `thing` under `guard`, and elsewhere what it held before."""

    guard: Guard
    thing: Any
    earlier: Write | None = None


class Slot:
    """A closure's variable, an attribute, or the contents of a list or a dict."""

    def __init__(self, thing: Any, beside: Slot | None = None) -> None:
        """With `beside`, it counts as made when that one was."""
        self.last = Write((), thing)
        self.guard: Guard = beside.guard if beside else builder().guard
        self.serial: int = beside.serial if beside else next_serial()
        self.is_frozen: bool = beside.is_frozen if beside else False
        """It is a copy of what Python has, so a write would go astray."""
        self.written_at = -1

    def read(self) -> Any:
        state, write = builder(), self.last
        state.note_read(self)
        if not write.guard:
            return write.thing
        key = (write, raising.write_guard())
        if (found := state.recall(key)) is None:
            found = [self._merged(set(key[1]))]
            state.remember(key, found)
        return found[0]

    def _merged(self, assumed: set[Any]) -> Any:
        options, write = [], self.last
        while open_ := [each for each in write.guard if each not in assumed]:
            builder().spend()
            if not any(scalars.not_(each) in assumed for each in open_):
                options.append((scalars.both(*open_), write.thing))
                if len(open_) == 1:
                    assumed.add(scalars.not_(open_[0]))
            assert write.earlier is not None
            write = write.earlier
        return merging.first_of([*options, (True, write.thing)])

    def write(self, thing: Any) -> None:
        if self.is_frozen:
            raise NeedsConstant("changes an object that a loop or a list has kept")
        guard = tuple(each for each in raising.write_guard() if each not in self.guard)
        earlier: Write | None = self.last
        while earlier and set(guard) <= set(earlier.guard):  # wholly overwritten
            earlier = earlier.earlier
        builder().change(self, "last", Write(guard, thing, earlier))
        self.written_at = next_serial()
        builder().note_read(self)
