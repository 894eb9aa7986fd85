"""Runs coroutines and generators to their end. Calling one of those alone does none of its work."""

from __future__ import annotations

import functools
import itertools
from collections import deque
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterable
from typing import Any


def is_lazy(result: Any) -> bool:
    return isinstance(result, (Coroutine, Generator, AsyncGenerator))


def exhaust(results: Iterable[Any]) -> None:
    """They share one run of the event loop, whose start would swamp a short coroutine."""
    results = iter(results)
    for result in results:
        if isinstance(result, Generator):
            deque(result, maxlen=0)
        elif is_lazy(result):
            _run(_exhaust(itertools.chain([result], results)))


def outcome(result: Any) -> Any:
    """A coroutine's value, or a list of what a generator yields."""
    if isinstance(result, Generator):
        return list(result)
    return _run(_listed(result) if isinstance(result, AsyncGenerator) else result)


def awaiting(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function, except that a coroutine from it is awaited."""

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return _run(function(*arguments))

    return call


async def _exhaust(results: Iterable[Any]) -> None:
    for result in results:
        if isinstance(result, Coroutine):
            result = await result
        if isinstance(result, AsyncGenerator):
            async for _ in result:
                pass
        elif isinstance(result, Generator):
            deque(result, maxlen=0)


async def _listed(generator: AsyncGenerator[Any, Any]) -> list[Any]:
    return [each async for each in generator]


def _run(result: Any) -> Any:
    if not isinstance(result, Coroutine):
        return result
    import asyncio  # slow to import, and seldom needed

    outer = asyncio._get_running_loop()  # that of an async test, which waits for us
    asyncio._set_running_loop(None)
    try:
        return _loop().run_until_complete(result)
    finally:
        asyncio._set_running_loop(outer)


@functools.cache
def _loop() -> Any:
    """One for the whole worker, since what an async `setup` makes belongs to its loop."""
    import asyncio

    return asyncio.new_event_loop()
