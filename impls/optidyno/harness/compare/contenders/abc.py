"""ABC's `&deepsyn`, its strongest command for few AND gates."""

import math
import tempfile
import time
from pathlib import Path

from optidyno import boolgp
from optidyno.harness.compare import berkeley_abc
from optidyno.harness.compare.contender import contender

# `&deepsyn` calls this alias of abc.rc, a file that packaged builds leave out.
_RESUB = [f"resub -K {cut}{more}" for cut in (6, 8, 10, 12) for more in ("", " -N 2")]
_BETWEEN = (
    "balance",
    "rewrite",
    "refactor",
    "balance",
    "rewrite",
    "rewrite -z",
    "balance",
    "refactor -z",
)
_STEPS = [
    *(step for pair in zip(_BETWEEN, _RESUB, strict=True) for step in pair),
    "rewrite -z",
    "balance",
]
_COMPRESS2RS = "; ".join(f"{step} -l" for step in _STEPS)
_FROM_A_TABLE = "collapse; sop; fx; strash; dc2"


@contender("boolgp.minimize", "abc", setup="&deepsyn", check=berkeley_abc.why_not)
def deepsyn(path: Path, max_seconds: float, seed: int) -> boolgp.Circuit:
    """It looks at the clock only between rounds, and may finish the one that it is in."""
    with tempfile.TemporaryDirectory() as name:
        folder, began = Path(name), time.perf_counter()
        start = _FROM_A_TABLE if path.suffix in (".truth", ".pla") else "strash"
        berkeley_abc.run(folder, path, f"{start}; write_aiger start.aig")
        left = max(math.ceil(max_seconds - (time.perf_counter() - began)), 1)
        search = f"&get; &deepsyn -T {left} -S {seed % 100}; &w found.aig"
        berkeley_abc.run(
            folder, folder / "start.aig", f'alias compress2rs "{_COMPRESS2RS}"; {search}'
        )
        return boolgp.read_circuit(folder / "found.aig")
