"""Plants 10% more time in one kernel, and 10% more energy at the same time in another."""

import argparse
import importlib
import json
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from optidyno import meter
from optidyno.core.files import check_writable, write_atomically
from optidyno.harness import machine
from optidyno.harness.compare.workloads.gate.project import Project
from optidyno.harness.gate.formats import from_json

_SUBJECTS = Path(__file__).with_name("subjects")
_RISE = 1.1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a JSON file for every run's outcome")
    parser.add_argument("--rounds", type=int, default=4, help="default: %(default)s")
    arguments = parser.parse_args()
    check_writable(arguments.output)
    record: dict[str, Any] = {"machine": machine.describe(), "runs": []}
    with tempfile.TemporaryDirectory() as folder:
        sources = _SUBJECTS / "cuda_work.py", _SUBJECTS / "kernels.cu"
        project = Project(Path(folder), *sources, suite=(_SUBJECTS / "cuda_suite.py").read_text())
        scenarios = [
            ("identical", {}, {}),
            ("time", {"steps": _RISE}, {"suite.time_fixed_steps": _RISE}),
            ("energy", {"busy": _busy_factor(project)}, {"suite.track_energy": _RISE}),
        ]
        for name, factors, planted in scenarios * arguments.rounds:
            run = {"condition": name, "planted": planted} | _gate(project, project.plant(factors))
            print(json.dumps(run), flush=True)
            record["runs"].append(run)
            write_atomically(arguments.output, json.dumps(record, indent=1))


def _gate(project: Project, head: str) -> dict[str, Any]:
    """Passing rows are not kept."""
    path = project.folder / "report.json"
    project.run("optidyno", "gate", project.base, head, "--json", str(path))
    report = from_json(path.read_bytes())
    if report.problem:
        raise SystemExit(report.problem)
    rows = [each for each in report.rows if each.verdict != "pass"]
    verdicts, ratios = {n.name: n.verdict for n in rows}, {n.name: n.ratio for n in rows}
    return {"seconds": round(report.seconds, 1), "verdicts": verdicts, "ratios": ratios}


def _busy_factor(project: Project) -> float:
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
