"""Lists that the objective builds for itself."""

from collections.abc import Iterable
from typing import Any

from optidyno.compiler import arrays, scalars
from optidyno.compiler.arrays import Array
from optidyno.compiler.builder import Scope, builder
from optidyno.compiler.refusal import NeedsPython, NeedsUnrolling, Unsupported


class LocalList(list[Any]):
    """A real list of staged things, unless a loop filled it: then it is an array."""

    def __init__(self, items: Iterable[Any] = ()) -> None:
        super().__init__(items)
        self.filled: Array | None = None
        self._scope = builder().scopes[-1]
        self._guard = builder().guard
        self._filler: Scope | None = None
        self._was_read = False
        self.was_looped_over = False

    def read(self) -> "LocalList | Array":
        self._was_read = True
        if self._filler in builder().scopes:
            raise NeedsUnrolling("reads a list in the loop that fills it")
        return self if self.filled is None else self.filled

    def check_same_pass(self) -> None:
        if self._scope is not builder().scopes[-1] or self.filled is not None:
            raise NeedsUnrolling("changes a list inside a loop")

    def check_changeable(self) -> None:
        self.check_same_pass()
        if self.was_looped_over:  # that loop may still be running, and has fixed its length
            raise Unsupported("grows a list after starting a loop over it")
        if self._guard != builder().guard:
            raise NeedsUnrolling("grows a list inside a branch")

    def push(self, item: Any) -> "LocalList":
        if getattr(item, "__closure__", None):  # it would miss later changes to its variables
            raise NeedsPython("keeps inner functions in a list")
        scopes = builder().scopes
        fills_once_a_pass = (
            scopes[-2:-1] == [self._scope]
            and scopes[-1].uniform_guard == builder().guard == self._guard
            and not (len(self) or self._was_read or self.filled)
            and (scalars.is_scalar(item) or (isinstance(item, Array) and item.put is None))
        )
        if fills_once_a_pass:
            self._fill(scopes[-1], item)
        else:
            self.check_changeable()
            self.append(item)
        return self

    def _fill(self, scope: Scope, item: Any) -> None:
        assert scope.loop is not None and scope.loop.count is not None
        counter, count = scope.loop.counter, scope.loop.count.detail
        row = item if isinstance(item, Array) else Array((), scalars.kind_of(item), lambda _: item)
        rows = arrays.empty((count, *row.shape), row.kind)
        arrays.copy_into(rows.view(row.shape, lambda index: (counter, *index)), row)
        self.filled, self._filler = arrays.frozen(rows), scope
        self.filled.is_list = True
