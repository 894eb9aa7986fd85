"""Runs a Python function on staged values: its blocks, branches, handlers and yields."""

import inspect
import os
from functools import partial
from typing import Any

from optidyno.compiler.frontend.bytecode import Code, Instruction
from optidyno.compiler.frontend.control import Walker
from optidyno.compiler.frontend.flow import RETURN, YIELDED, flow_of
from optidyno.compiler.frontend.instructions import StackMachine
from optidyno.compiler.frontend.loops import Exits, Step
from optidyno.compiler.frontend.paths import Path
from optidyno.compiler.library.python import operators
from optidyno.compiler.refusal import NeedsPython, Unsupported
from optidyno.compiler.values.builder import builder
from optidyno.compiler.values.compound.iterators import Generator
from optidyno.compiler.values.compound.objects import Closure, Raised
from optidyno.compiler.values.scalar import raising, scalars
from optidyno.compiler.values.scalar.raising import PathEnded

_MAX_DEPTH = 40
_INSTRUCTION_SECONDS = 1.2e-8
_LIBRARY = "optidyno.compiler."


class Frame(StackMachine):
    """One call of one function."""

    def __init__(self, function: Closure, arguments: dict[str, Any]) -> None:
        super().__init__(function)
        self._flow = flow_of(self._code)
        self._start = arguments | dict(zip(self._code.co_freevars, function.cells, strict=True))
        self._is_library = str(function.globals.get("__name__")).startswith(_LIBRARY)
        self._file = os.path.basename(self._code.co_filename)
        self._exits: Exits = []
        self._step: Step = None
        self._following = 0
        self._consumer: tuple[Any, Any] = None, None

    def call(self) -> Any:
        if self._code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            raise NeedsPython("calls a coroutine")
        if not self._code.co_flags & inspect.CO_GENERATOR:
            return self._run(None)[0]

        def run(start: Any, step: Any, until: Any) -> Any:
            self._consumer = step, until
            with builder().setting(is_in_generator=True):
                return self._run(start)[YIELDED]

        return Generator(run)

    def _run(self, yielded: Any) -> dict[Any, Any]:
        state = builder()
        if state.depth == _MAX_DEPTH:
            raise Unsupported(f"nests calls more than {_MAX_DEPTH} deep")
        state.literals |= self._flow.literals
        where, start = state.where, Path(state.guard, self._start | {YIELDED: yielded})
        with state.setting(
            depth=state.depth + 1, is_in_library=self._is_library, guard=state.guard
        ):
            end = Walker(self._flow, self._run_block).run(start)
        state.where = where
        if end is None:
            raise PathEnded
        return end.variables

    def _run_block(self, label: int, path: Path, step: Step) -> Exits:
        state, block = builder(), self._flow.blocks[label]
        state.guard, self._step, self._exits = path.guard, step, []
        self._variables = {k: v for k, v in path.variables.items() if type(k) is str}
        self._stack = [path.variables[n] for n in range(len(path.variables) - len(self._variables))]
        self._following = label + len(block)
        state.spend(len(block))
        state.charge(_INSTRUCTION_SECONDS * len(block))
        line = None
        try:
            for each in block:
                if each.line != line and not self._is_library:
                    line, state.where = each.line, f"{self._file}, line {each.line}"
                if each.handler is None:
                    _METHODS[each.code](self, each.arg if each.target is None else each)
                else:
                    self._run_guarded(each)
            if block[-1].target is None:
                self._go(self._following)
        except PathEnded:
            pass
        return self._exits

    def _run_guarded(self, instruction: Instruction) -> None:
        """Inside a `try`. Whatever it raises takes a path of its own to the handler."""
        state, handler, caught = builder(), instruction.handler, list[Any]()
        assert handler is not None
        run = partial(
            _METHODS[instruction.code],
            self,
            instruction.arg if instruction.target is None else instruction,
        )
        if instruction.code in (Code.JUMP, Code.RETURN, Code.NEXT, Code.BRANCH):
            if instruction.code is Code.BRANCH:  # only taking the truth can raise
                self._run_guarded(Instruction(Code.APPLY, (bool, 1), 0, None, handler))
            run()
            return
        if instruction.code is Code.YIELD:
            raise Unsupported("yields inside a try statement")
        below, variables, has_ended = self._stack[: handler.depth], dict(self._variables), False
        with raising.catching(caught):
            try:
                run()
            except PathEnded:
                has_ended = True
        is_raised = scalars.ne(caught[0], 0)
        if is_raised is not False:
            stack = [*below, *[None] * handler.pushes_offset, Raised(caught[0])]
            self._go(handler.target, has_ended or is_raised, variables, stack)
        if has_ended or is_raised is True:
            raise PathEnded
        if is_raised is not False:
            state.guard = (*state.guard, scalars.not_(is_raised))

    def _go(
        self, target: int, condition: Any = True, variables: Any = None, stack: Any = None
    ) -> None:
        if condition is False:
            return
        live, guard = self._flow.live[target], builder().guard
        kept = {k: v for k, v in (variables or self._variables).items() if k in live}
        kept.update(enumerate(self._stack if stack is None else stack))
        self._exits.append(
            (target, Path(guard if condition is True else (*guard, condition), kept))
        )

    def _do_yield(self, _: None) -> None:
        (step, until), call = self._consumer, builder().call
        self._variables[YIELDED] = call(step, self._variables[YIELDED], self._stack.pop())
        self._stack.append(None)
        if until is not None:
            self._split(RETURN, operators.truth(call(until, self._variables[YIELDED])), [None])

    def _split(self, target: int, condition: Any, stack: list[Any] | None = None) -> None:
        """Go there where the condition holds, and on elsewhere."""
        self._go(target, condition, None, stack)
        if condition is True:
            raise PathEnded
        if condition is not False:
            builder().guard = (*builder().guard, scalars.not_(condition))

    def _do_jump(self, instruction: Any) -> None:
        self._go(instruction.target)

    def _do_branch(self, instruction: Any) -> None:
        holds = operators.truth(self._stack.pop())
        jumps = holds if instruction.arg else scalars.not_(holds)
        sides = [(instruction.target, jumps), (self._following, scalars.not_(jumps))]
        for (target, taken), (other, _) in (sides, reversed(sides)):
            if target in self._flow.raising and scalars.varies(taken) and not builder().handlers:
                # The run fails there, so the rest needs no guard.
                if not self._is_library:
                    builder().where = f"{self._file}, line {self._flow.blocks[target][-1].line}"
                raising.raise_if(taken, Exception, "raised an exception")
                return self._go(other)
        for target, taken in sides:
            self._go(target, taken)
        return None

    def _do_next(self, instruction: Any) -> None:
        assert self._step is not None
        has_item, item = self._step
        self._split(
            instruction.target,
            scalars.not_(has_item),
            self._stack[: len(self._stack) - instruction.arg],
        )
        self._stack.append(item())
        self._go(self._following)

    def _do_return(self, _: None) -> None:
        self._split(RETURN, True, self._stack[-1:])


_METHODS = {code: getattr(Frame, f"_do_{code.name.lower()}") for code in Code}
