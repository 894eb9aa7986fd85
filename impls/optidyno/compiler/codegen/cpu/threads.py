"""Compiled code that shares a phase's units of work between the caller's thread and helpers.

A unit is one part of one point. Each thread has a queue: a run of tickets, the same run in every
call, so that its data stays in its cache. When that is empty it takes from the others. So the
caller waits only for work that a helper has begun, and never for a helper to wake.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from optidyno.compiler.codegen.cpu import lanes
from optidyno.compiler.codegen.cpu.lanes import BIT, I64, POINTER

HELPER_ENTRY_POINT = "help"
"""`void (control, own, thread)`. It returns when it is told to stop, or has long had no work."""

LINE = 128
"""Bytes. What different threads write is kept this far apart."""

_OFFSETS = {
    name: LINE * line + 8 * place
    for line, names in enumerate(
        (
            "threads queues yield_cpu is_stopped",
            "phase frames reals ints points units grain",
            "done",
        )
    )
    for place, name in enumerate(names.split())
}
CONTROL = np.dtype(
    {"names": [*_OFFSETS], "offsets": [*_OFFSETS.values()], "formats": ["i8"] * len(_OFFSETS)}
)
"""Python sets the first four, and the caller's thread describes each phase in the rest."""

PHASE_TYPE = ir.FunctionType(ir.VoidType(), [POINTER, I64, *[POINTER] * 3])
"""`void (frame, part, reals, ints, own)`."""

_TICKETS_EACH = 16
_SPINS, _YIELDS = 20_000, 4000  # some microseconds, and then a millisecond or two


class Threads:
    """Adds the functions to a module. A queue is one word: its end, and below that its next."""

    def __init__(self, module: Any, frame_bytes: int) -> None:
        self._module, self._frame_bytes = module, frame_bytes
        self._run = self._write_run()
        self._work = self._write_work()
        self._share = self._write_share()
        self._write_help()

    def call(self, code: Any, control: Any, own: Any, is_shared: Any, **phase: Any) -> None:
        """Runs all the units of a phase, which the keywords describe as `CONTROL` does."""
        for name, value in phase.items():
            code.store(value, _field(code, control, name))
        has_helpers = code.icmp_signed(">", _read(code, control, "threads"), I64(1))
        with code.if_else(code.and_(is_shared, has_helpers)) as (shared, alone):
            with shared:
                code.call(self._share, (control, own))
            with alone:
                code.call(self._run, (control, own, I64(0), phase["units"]))

    def _begin(self, name: str, *more: Any, returns: Any = None) -> tuple[Any, ...]:
        """A function of the control block and the thread's own memory."""
        signature = ir.FunctionType(returns or ir.VoidType(), [POINTER, POINTER, *more])
        function = ir.Function(self._module, signature, name)
        function.attributes.add("noinline")
        return ir.IRBuilder(function.append_basic_block()), *function.args

    def _write_run(self) -> Any:
        """A run of units. The points take turns on a part, while its data is in the cache."""
        code, control, own, first, end = self._begin("run", I64, I64)
        points, phase = (_read(code, control, name) for name in ("points", "phase"))
        frames, reals, ints = (
            _read(code, control, n, POINTER) for n in ("frames", "reals", "ints")
        )
        with lanes.repeat(code, end, first) as unit:
            frame = lanes.at(
                code, frames, code.mul(code.urem(unit, points), I64(self._frame_bytes))
            )
            arguments = frame, code.udiv(unit, points), reals, ints, own
            code.call(code.inttoptr(phase, PHASE_TYPE.as_pointer()), arguments)
        code.ret_void()
        return code.function

    def _write_work(self) -> Any:
        """Empties every queue, from the thread's own on."""
        code, control, own, thread = self._begin("work", I64)
        threads, taken = _read(code, control, "threads"), lanes.variable(code, I64(0))
        with lanes.repeat(code, code.add(thread, threads), thread) as turn:
            queue = _queue(code, control, code.urem(turn, threads))
            with lanes.repeat(code, None, test=lambda: _has_work(code, _peek(code, queue))):
                word = code.atomic_rmw("add", queue, I64(1), "acquire")
                with code.if_then(_has_work(code, word)):
                    # Only now is the phase's description certain not to change.
                    grain, units = (_read(code, control, name) for name in ("grain", "units"))
                    first = code.mul(code.and_(word, I64(2**32 - 1)), grain)
                    end = lanes.intrinsic(code, "smin", code.add(first, grain), units)
                    code.call(self._run, (control, own, first, end))
                    code.store(code.add(code.load(taken), I64(1)), taken)
        code.atomic_rmw("add", _field(code, control, "done"), code.load(taken), "release")
        code.ret_void()
        return code.function

    def _write_share(self) -> Any:
        """Fills the queues, works, and waits for the helpers' last units."""
        code, control, own = self._begin("share")
        threads, units = (_read(code, control, name) for name in ("threads", "units"))
        grain = _ceiling(code, units, code.mul(threads, I64(_TICKETS_EACH)))
        tickets, done = _ceiling(code, units, grain), _field(code, control, "done")
        code.store(grain, _field(code, control, "grain"))
        all_done = code.add(_peek(code, done), tickets)
        with lanes.repeat(code, threads) as thread:
            first, end = (
                code.udiv(code.mul(tickets, each), threads)
                for each in (thread, code.add(thread, I64(1)))
            )
            word = code.or_(code.shl(end, I64(32)), first)
            code.atomic_rmw("xchg", _queue(code, control, thread), word, "release")
        code.call(self._work, (control, own, I64(0)))

        def is_unfinished() -> Any:
            return code.icmp_signed("!=", _peek(code, done), all_done)

        with lanes.repeat(code, None, test=is_unfinished) as spins:
            _wait(code, control, spins)
        code.ret_void()
        return code.function

    def _write_help(self) -> None:
        code, control, own, thread = self._begin(HELPER_ENTRY_POINT, I64)
        queue, idle = _queue(code, control, thread), lanes.variable(code, I64(0))

        def is_wanted() -> Any:
            is_stopped = code.trunc(_peek(code, _field(code, control, "is_stopped")), BIT)
            is_recent = code.icmp_signed("<", code.load(idle), I64(_SPINS + _YIELDS))
            return code.and_(code.not_(is_stopped), is_recent)

        with lanes.repeat(code, None, test=is_wanted):
            code.store(spins := code.add(code.load(idle), I64(1)), idle)
            _wait(code, control, spins)
            with code.if_then(_has_work(code, _peek(code, queue))):
                code.call(self._work, (control, own, thread))
                code.store(I64(0), idle)
        code.ret_void()


def _field(code: Any, control: Any, name: str) -> Any:
    return lanes.at(code, control, _OFFSETS[name])


def _read(code: Any, control: Any, name: str, of_type: Any = I64) -> Any:
    return code.load(_field(code, control, name), typ=of_type)


def _peek(code: Any, address: Any) -> Any:
    return code.load_atomic(address, "acquire", 8, typ=I64)


def _queue(code: Any, control: Any, thread: Any) -> Any:
    return lanes.at(code, _read(code, control, "queues", POINTER), code.mul(thread, I64(LINE)))


def _has_work(code: Any, word: Any) -> Any:
    return code.icmp_unsigned("<", code.and_(word, I64(2**32 - 1)), code.lshr(word, I64(32)))


def _ceiling(code: Any, a: Any, b: Any) -> Any:
    return code.udiv(code.add(a, code.sub(b, I64(1))), b)


def _wait(code: Any, control: Any, spins: Any) -> None:
    with code.if_then(code.icmp_signed(">", spins, I64(_SPINS))):
        signature = ir.FunctionType(ir.VoidType(), []).as_pointer()
        code.call(code.inttoptr(_read(code, control, "yield_cpu"), signature), ())
