"""Checkpoints: a zip archive of `run.json` and NumPy arrays. See docs/de-long-runs.md."""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from optidyno.core import checks, files, rng
from optidyno.core.errors import InvalidInput, OptidynoError
from optidyno.de.job import AdaptiveJob, Job
from optidyno.de.watch import Tally

FORMAT, VERSION = "optidyno-de-checkpoint", 1


@dataclass(frozen=True)
class Saved:
    identity: dict[str, Any]
    seed: int
    tally: Tally
    state: dict[str, Any]
    """The driver's or the schedule's."""


def identity_of(job: Job | AdaptiveJob, polish: bool) -> dict[str, Any]:
    """What a resumed run must share with the saved one. The function itself cannot be compared."""
    box, terms = job.objective, job.terms
    numbers = [
        n for n in box.args if isinstance(n, float | np.ndarray) and np.asarray(n).dtype.kind == "f"
    ]
    if isinstance(job, Job):
        method = {"method": job.strategy.name, "population": job.population}
        method |= {"mutation": job.mutation, "recombination": job.recombination}
    else:
        method = {"method": job.method.name, "polish": polish and job.method.restarts}
        method |= {"population": job.population if job.is_population_fixed else None}
    return method | {
        "dtype": job.dtype.name,
        "integrality": _digest([] if terms.integers is None else [terms.integers]),
        "bounds": _digest([box.lower, box.upper]),
        "constraints": _digest([n for each in terms.constraints for n in (each.low, each.high)]),
        "args": _digest(numbers),
    }


def _digest(arrays: list[Any]) -> str:
    return hashlib.sha256(b"".join(np.asarray(n, "<f8").tobytes() for n in arrays)).hexdigest()


def save(
    path: Path,
    identity: dict[str, Any],
    seed: int,
    tally: Tally,
    look: Callable[[], dict[str, Any]],
) -> None:
    if not tally.generations:
        return
    state = look()
    arrays = {name: each for name, each in state.items() if isinstance(each, np.ndarray)}
    run = {
        "format": FORMAT,
        "version": VERSION,
        "identity": identity,
        "seed": seed,
        "evaluations": tally.evaluations,
        "generations": tally.generations,
        "cost": tally.cost,
        "state": {name: each for name, each in state.items() if name not in arrays},
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("run.json", json.dumps(run))
        for name, array in (arrays | {"best": tally.point, "history": tally.history}).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                np.save(stream, np.asarray(array), allow_pickle=False)
    files.write_atomically(path, content.getvalue())


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (PermissionError, OptidynoError):
        raise
    except Exception as error:  # a damaged archive or record can fail in any number of ways
        raise InvalidInput(
            f"{path} is not a checkpoint of de.minimize, or is damaged ({error}); name another file"
        ) from None


def load(path: Path) -> Saved:
    with reading(path), zipfile.ZipFile(path) as archive:
        if any(each.compress_type != zipfile.ZIP_STORED for each in archive.infolist()):
            raise ValueError("it is compressed")  # so its size on disk bounds the work
        run = json.loads(archive.read("run.json"))
        if run["format"] != FORMAT:
            raise ValueError("it has another format")
        if run["version"] > VERSION:
            raise InvalidInput(f"{path} is from a later version of optidyno; upgrade to resume it")
        arrays = {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in archive.namelist()
            if name.endswith(".npy")
        }
        history = [(int(a), b, int(c), d) for a, b, c, d in arrays.pop("history").tolist()]
        counts = run["evaluations"], run["generations"]
        checks.stored_counts("counts", counts, least=1)
        checks.stored_counts("history's counts", (n for row in history for n in row[::2]))
        tally = Tally(*counts, float(run["cost"]), arrays.pop("best"), history)
        return Saved(
            dict(run["identity"]), rng.choose_seed(run["seed"]), tally, run["state"] | arrays
        )


def check_match(path: Path, saved: Saved, identity: dict[str, Any], seed: int) -> None:
    theirs = saved.identity | {"seed": saved.seed}
    for name, ours in (identity | {"seed": seed}).items():
        if theirs.get(name) != ours:
            raise InvalidInput(
                f"{path} is from a run that differs in its {name}; match it, or name another file"
            )
