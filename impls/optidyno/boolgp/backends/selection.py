"""Picks the backend, and checks the options that say how it works."""

from typing import Any

from optidyno.boolgp.backends import BACKENDS, BY_NAME
from optidyno.boolgp.backends.job import INTERPRETERS, BoolBackend, Engine
from optidyno.core import checks
from optidyno.core.backend import first_usable, require
from optidyno.core.errors import InvalidInput
from optidyno.devices.cpu.warmup import Warmup
from optidyno.devices.cuda import driver

_WORD_BITS = (1, 32, 64)
WORTH_A_GPU = 5e11
"""Operations that take a CPU about as long as a GPU takes to start and to compile."""


def engine(
    interpreter: Any = "tuned", word_bits: Any = None, threads: Any = None, device: Any = None
) -> Engine:
    """Checks the options."""
    interpreter = checks.one_of("interpreter", interpreter, INTERPRETERS)
    if word_bits is not None:
        if checks.count("word_bits", word_bits) not in _WORD_BITS:
            raise InvalidInput(f"word_bits must be 1, 32 or 64, not {word_bits!r}")
        if interpreter == "tuned":
            raise InvalidInput('word_bits needs interpreter="branching" or "branchless"')
    return Engine(
        interpreter=interpreter,
        word_bits=word_bits and int(word_bits),
        threads=checks.threads(threads),
        device=checks.device(device),
    )


def backend(name: str, engine: Engine, operations: float, notes: list[str]) -> BoolBackend:
    """`operations` is a guess at the work. `notes` gains a line if a usable GPU is passed over."""
    wants_gpu = (engine.device or "").startswith("cuda")
    if name == "auto":
        name = "numba"
        is_free = engine.device is None and engine.word_bits is None
        # In this order: asking about the GPU wakes its driver.
        if wants_gpu or (is_free and operations > WORTH_A_GPU and not driver.why_no_gpu()):
            gpu = first_usable(*(each for each in BACKENDS if each.on_gpu))
            if not wants_gpu and (reason := gpu.why_not()):
                notes.append(f"The GPU would be faster, but {reason}.")
            else:
                name = gpu.name
    chosen = require(name, BACKENDS, engine.device)
    if engine.word_bits and name != "numba":
        raise InvalidInput(f"word_bits is for the numba backend; {name!r} has its own word")
    return chosen


def is_tiered(name: str, chosen: BoolBackend) -> bool:
    """Whether the reference may stand in for the backend that was chosen for that name."""
    return name == "auto" and chosen.name == "numba"


def for_one_call(name: str, chosen: BoolBackend, warmup: Warmup, seconds: float) -> BoolBackend:
    """The reference, where it would take so few `seconds` that the kernel is not due."""
    if not is_tiered(name, chosen) or warmup.is_due(seconds):
        return chosen
    warmup.lose(seconds)
    return BY_NAME["numpy"]
