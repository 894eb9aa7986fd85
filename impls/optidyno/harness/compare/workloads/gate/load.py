"""Competing load: a process for each core, which computes, streams memory and rests in bursts."""

import os
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager


def _compete(seed: int) -> None:
    chance, buffer, parent = random.Random(seed), bytearray(32 << 20), os.getppid()
    bursts = (lambda: sum(range(10_000)), lambda: bytes(buffer), lambda: time.sleep(0.005))
    while os.getppid() == parent:
        (burst,) = chance.choices(bursts, weights=(2, 2, 1))
        until = time.monotonic() + chance.uniform(0.01, 0.5)
        while time.monotonic() < until:
            burst()


@contextmanager
def competing_load() -> Iterator[None]:
    from loky import cpu_count

    with ExitStack() as stack:
        for core in range(cpu_count()):
            rival = subprocess.Popen([sys.executable, "-P", __file__, str(core)])
            stack.callback(stack.enter_context(rival).kill)
        yield


if __name__ == "__main__":
    _compete(int(sys.argv[1]))
