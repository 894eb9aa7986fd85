"""Competing load: a process for each core, which computes, streams memory and rests in bursts."""

import multiprocessing
import os
import random
import time
from collections.abc import Iterator
from contextlib import contextmanager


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
    cores = range(len(os.sched_getaffinity(0)))
    rivals = [multiprocessing.Process(target=_compete, args=(core,), daemon=True) for core in cores]
    for rival in rivals:
        rival.start()
    try:
        yield
    finally:
        for rival in rivals:
            rival.kill()
            rival.join()
