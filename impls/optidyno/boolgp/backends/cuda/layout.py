"""Fits the evaluation kernel to a job and a GPU, and writes the kernels' generated headers."""

import math
from dataclasses import dataclass
from pathlib import Path

from optidyno.boolgp.backends.job import Job
from optidyno.boolgp.circuits import words
from optidyno.boolgp.circuits.gates import IF, NOT, XNOR, XOR
from optidyno.boolgp.circuits.netlist import Netlist
from optidyno.boolgp.formats.writers import c
from optidyno.boolgp.settings import TOURNAMENT
from optidyno.core.errors import BackendUnavailable
from optidyno.devices.cuda import nvrtc
from optidyno.devices.cuda.driver import Device

KERNELS = Path(__file__).parent

_MOST_PROGRAMS_PER_BLOCK = 256
_STATIC_SHARED_BYTES = 16
_BRANCHLESS_SLOTS = 8 + 3  # see published.cuh
_LONGEST_COPIED = 4096  # see nodes.cuh
_REGISTERS_PER_LANE = 2048  # of a multiprocessor, for its warps to share


@dataclass(frozen=True)
class Tuning:
    """The constants that `choose_layout` weighs. `tools.tune_kernels` searches them."""

    most_words: int = 8
    enough_warps: int = 4
    most_warps: int = 32
    most_held: int = 12
    """The most heights of the stack to keep in registers. More leave room for fewer warps."""
    spare_registers: int = 24
    """What a lane needs besides its values."""
    idle_turns: int = 4
    """What starting and ending a block costs a warp, in programs."""


TUNING = Tuning()


@dataclass(frozen=True)
class Layout:
    """How the evaluation kernel divides programs and cases among blocks, warps and lanes."""

    words: int
    """For each lane."""
    warps: int
    held_values: int
    """The heights of the stack that are in registers."""
    slots: int
    """For each warp: the rows of its stack that are not in registers."""
    copy_bytes: int
    """For each warp's copy of its program, or 0 if it makes none."""
    shared_bytes: int
    tiles: int
    programs_per_sample: int
    programs_per_block: int

    @property
    def padded_columns(self) -> int:
        return self.tiles * 32 * self.words


def choose_layout(job: Job, device: Device) -> Layout:
    """Gives a lane the most words that leave room for enough warps to hide memory's latency."""
    is_tuned, height = job.engine.interpreter == "tuned", job.stack_height
    held, copy_bytes = 0, 0
    slots = height + _BRANCHLESS_SLOTS * (job.engine.interpreter == "branchless")
    if is_tuned:
        held = max(min(height, TUNING.most_held), 2)  # a gate needs two
        slots = max(height - held, 0)
        if job.pitch <= _LONGEST_COPIED:
            copy_bytes = job.pitch + 16  # it reads one node past the end
    per_sample = TOURNAMENT * job.tournaments_per_sample
    most_per_block = per_sample if job.fitness.is_sampled else _MOST_PROGRAMS_PER_BLOCK

    for width in (n for n in (8, 4, 2, 1) if n <= (TUNING.most_words if is_tuned else 1)):
        case_bytes = (job.fitness.inputs + 2) * 128 * width
        warp_bytes = slots * 128 * width + copy_bytes
        warps = (device.shared_bytes - _STATIC_SHARED_BYTES - case_bytes) // max(warp_bytes, 1)
        if warps >= min(TUNING.enough_warps, most_per_block) and job.fitness.columns > 16 * width:
            break
    if warps < 1:
        raise BackendUnavailable(
            f"a stack of {height} values does not fit in the {device.name}'s shared memory; "
            "use a smaller max_depth, or the numba backend"
        )
    tiles = words.columns_for(job.fitness.cases, 32 * width) // (32 * width)
    operands = (slots > 0) * (1 + (IF in job.settings.gates))  # that a gate loads from the slots
    warps = min(warps, TUNING.most_warps, _warps_with_registers_for((held + operands) * width))

    def turns(per_block: int) -> float:
        """Programs that a warp runs in turn."""
        waves = math.ceil(tiles * job.settings.population / per_block / device.multiprocessors)
        return waves * (per_block / warps + TUNING.idle_turns)

    per_block = min(
        (most_per_block >> n for n in range(4) if most_per_block >> n >= TOURNAMENT), key=turns
    )
    warps = min(warps, per_block)
    if not job.fitness.is_sampled:
        per_sample = -(-job.settings.population // per_block) * per_block
    shared_bytes = case_bytes + warps * warp_bytes
    return Layout(width, warps, held, slots, copy_bytes, shared_bytes, tiles, per_sample, per_block)


def _warps_with_registers_for(held_words: int) -> int:
    """Registers are given out eight at a time, from four separate files."""
    registers = 8 * math.ceil((held_words + TUNING.spare_registers) / 8)
    return _REGISTERS_PER_LANE // registers // 4 * 4


def compile_kernel(
    name: str, device: Device, formula: Netlist | None = None, **macros: int
) -> bytes:
    """Compiles a `.cu` file with those macros, and `formula` as a function of that name."""
    lines = ["#pragma once", *(f"#define {key} {int(value)}u" for key, value in macros.items())]
    if formula is not None:
        statements, (output,) = c.statements(formula, "unsigned", "in")
        lines += ["__device__ __forceinline__ unsigned formula(const unsigned* in) {"]
        lines += [*statements, f"return {output};", "}"]
    return nvrtc.compile_cubin(KERNELS / f"{name}.cu", "\n".join(lines) + "\n", device.architecture)


def compile_evaluation(job: Job, layout: Layout, device: Device) -> bytes:
    return compile_kernel(
        "evaluation",
        device,
        INPUTS=job.fitness.inputs,
        WORDS=layout.words,
        WARPS=layout.warps,
        SLOTS=layout.slots,
        HELD_VALUES=layout.held_values,
        COPY_BYTES=layout.copy_bytes,
        TUNED=job.engine.interpreter == "tuned",
        BRANCHLESS=job.engine.interpreter == "branchless",
        HAS_XOR=XOR in job.settings.gates or XNOR in job.settings.gates,
        HAS_NOT=NOT in job.settings.gates,
        HAS_IF=IF in job.settings.gates,
    )


def compile_sampling(job: Job, device: Device) -> bytes:
    formula = job.fitness.source if isinstance(job.fitness.source, Netlist) else None
    return compile_kernel(
        "sampling",
        device,
        formula,
        INPUTS=job.fitness.inputs,
        HAS_FORMULA=formula is not None,
        PARK_MILLER=job.settings.sampler == "park-miller",
    )
