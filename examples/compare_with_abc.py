"""AND gates for IWLS truth tables: optidyno beside Berkeley ABC, which also checks our circuits.

python examples/compare_with_abc.py ex00.truth ex10.truth ...
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from optidyno import boolgp

ABC = shutil.which("berkeley-abc") or shutil.which("abc") or sys.exit("install Berkeley ABC")
SEEDS = range(1, 6)
DEEPSYN_SECONDS = 5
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


print(
    f"| Table | optidyno | Its median time | ABC `dc2` × 10 | ABC `&deepsyn -T {DEEPSYN_SECONDS}` |"
)
for path in map(Path, sys.argv[1:]):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copyfile(path, Path(folder, "in.truth"))
        Path(folder, "abc.rc").write_text(f'alias compress2rs "{COMPRESS2RS}"\n')
        results = [boolgp.evolve(boolgp.read(path), cost="ands", seed=n, threads=1) for n in SEEDS]
        for result in results:
            result.solution.write(Path(folder, "out.aig"))
            if "Networks are equivalent" not in abc(READ + "cec -n out.aig", folder):
                sys.exit(f"ABC finds the circuit for {path} wrong")
        quick = ands_after("; ".join(["dc2"] * 10), folder)
        deep = [
            ands_after(f"&get; &deepsyn -T {DEEPSYN_SECONDS} -S {seed}; &put", folder)
            for seed in SEEDS
        ]
    ours = sorted(result.solution.and_count for result in results)
    seconds = statistics.median(result.seconds + result.shrink_seconds for result in results)
    print(f"| {path.stem} | {ours} | {seconds:.1f} s | {quick} | {sorted(deep)} |", flush=True)
