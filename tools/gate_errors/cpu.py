"""Runs the gate beside `asv continuous` on ten benchmarks, idle and under competing load."""

import random
import tempfile
from contextlib import nullcontext
from pathlib import Path

from tools.gate_errors.load import competing_load
from tools.gate_errors.record import Record, from_command_line
from tools.gate_errors.scratch import ScratchProject

KINDS = "allocate arithmetic compress copy hash heap json recurse regex sort"
_IDENTICAL: list[float] = []
_CLEAR = [1.1, 1.1, 1.25, 1.25, 1.25]
_AT_THRESHOLD = [1.05, 1.05]
# The tool, and the slowdowns planted. False alarms are rare, so identical code gets the most runs.
_ROUND = [
    *[("gate", _IDENTICAL)] * 10,
    *[("gate", _CLEAR)] * 4,
    ("gate", _AT_THRESHOLD),
    *[("asv", sizes) for sizes in (_IDENTICAL, _CLEAR, _AT_THRESHOLD)],
]


def main() -> None:
    record, rounds = from_command_line(__doc__, rounds=10)
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        project = ScratchProject(Path(folder), "python")
        project.prepare_asv()
        try:
            for _ in range(rounds):
                for condition, load in (("idle", nullcontext), ("loaded", competing_load)):
                    with load():
                        _run_round(project, record, condition, chance)
        finally:
            record.summarise()


def _run_round(
    project: ScratchProject, record: Record, condition: str, chance: random.Random
) -> None:
    for tool, sizes in chance.sample(_ROUND, len(_ROUND)):
        factors = dict(zip(chance.sample(KINDS.split(), len(sizes)), sizes, strict=True))
        head = project.plant(factors)
        outcome = project.gate(head) if tool == "gate" else project.asv_continuous(head)
        planted = {f"suite.time_work({kind!r})": size for kind, size in factors.items()}
        record.add(condition, tool, planted, outcome)


if __name__ == "__main__":
    main()
