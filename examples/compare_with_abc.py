"""AND gates for IWLS truth tables: optidyno beside Berkeley ABC, which also checks our circuits.

python examples/compare_with_abc.py ex00.truth ex10.truth ...
"""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from optidyno import boolgp

ABC = shutil.which("berkeley-abc") or shutil.which("abc") or sys.exit("install Berkeley ABC")
READ = "read_truth -xf in.truth; collapse; sop; fx; strash; "
# &deepsyn calls this standard script by name, and Debian's build comes without it.
COMPRESS2RS = (
    "balance -l; resub -K 6 -l; rewrite -l; resub -K 6 -N 2 -l; refactor -l; resub -K 8 -l; "
    "balance -l; resub -K 8 -N 2 -l; rewrite -l; resub -K 10 -l; rewrite -z -l; "
    "resub -K 10 -N 2 -l; balance -l; resub -K 12 -l; refactor -z -l; resub -K 12 -N 2 -l; "
    "rewrite -z -l; balance -l"
)


def abc(commands: str, folder: str) -> str:
    return subprocess.check_output([ABC, "-c", commands], cwd=folder, text=True)


def ands_after(commands: str, folder: str) -> int:
    return int(re.findall(r"and =\s*(\d+)", abc(f"{READ}{commands}; print_stats", folder))[-1])


def compare(path: Path, seeds: range, deepsyn_seconds: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(path, Path(folder, "in.truth"))
        Path(folder, "abc.rc").write_text(f'alias compress2rs "{COMPRESS2RS}"\n')
        results = [boolgp.evolve(boolgp.read(path), cost="ands", seed=n, threads=1) for n in seeds]
        for result in results:
            result.solution.write(Path(folder, "out.aig"))
            if "Networks are equivalent" not in abc(READ + "cec -n out.aig", folder):
                sys.exit(f"ABC finds the circuit for {path} wrong")
        deepsyn = f"&get; &deepsyn -T {deepsyn_seconds} -S {{}}; &put"
        return {
            "table": path.stem,
            "ours": [result.solution.and_count for result in results],
            "seconds": statistics.median(each.seconds + each.shrink_seconds for each in results),
            "dc2": ands_after("; ".join(["dc2"] * 10), folder),
            "deepsyn": [ands_after(deepsyn.format(seed), folder) for seed in seeds],
        }


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("tables", nargs="+", type=Path)
parser.add_argument("--seeds", type=int, default=5)
parser.add_argument("--deepsyn-seconds", type=int, default=5)
parser.add_argument("--json", type=Path, metavar="FILE", help="also write the counts here")
arguments = parser.parse_args()
rows = []
for table in arguments.tables:
    rows.append(compare(table, range(1, arguments.seeds + 1), arguments.deepsyn_seconds))
    print(rows[-1], flush=True)
if arguments.json:
    arguments.json.write_text(json.dumps({"tables": rows}) + "\n")
