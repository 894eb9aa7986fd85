"""Plants 10% more time in one kernel, and 10% more energy at the same time in another."""

import importlib
import sys
import tempfile
from functools import partial
from pathlib import Path

from optidyno import meter
from tools.gate_errors.record import from_command_line
from tools.gate_errors.scratch import ScratchProject

_RISE = 1.1


def main() -> None:
    record, rounds = from_command_line(__doc__, rounds=4)
    with tempfile.TemporaryDirectory() as folder:
        project = ScratchProject(Path(folder), "cuda")
        scenarios = [
            ("identical", {}, {}),
            ("time", {"steps": _RISE}, {"suite.time_fixed_steps": _RISE}),
            ("energy", {"busy": _busy_factor(project)}, {"suite.track_energy": _RISE}),
        ]
        for name, factors, planted in scenarios * rounds:
            record.add(name, "gate", planted, project.gate(project.plant(factors)))
    record.summarise()


def _busy_factor(project: ScratchProject) -> float:
    """How many more blocks must be busy for that rise in energy. Power is near linear in them."""
    sys.path.insert(0, str(project.folder / "src"))
    work = importlib.import_module("work")
    work.fixed_time()

    def joules(factor: float) -> float:
        energy = meter.measure(partial(work.fixed_time, factor)).gpu
        if energy.joules is None:
            raise SystemExit(str(energy))
        return energy.joules

    usual, more = joules(1.0), joules(1.25)
    factor = 1 + 0.25 * (_RISE - 1) / (more / usual - 1)
    print(f"{factor:.3f} times the busy blocks take {joules(factor) / usual:.3f} times the energy")
    return factor


if __name__ == "__main__":
    main()
