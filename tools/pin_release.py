"""Write a release's public surface, pickles, files and seeded runs to tests/released/fixtures.

Run it from this repository, with a checkout of the release first on the path:

    PYTHONPATH=CHECKOUT/impls python -m tools.pin_release COMMIT
"""

import argparse
import json
import pickle
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import optidyno
from tests.released import FIXTURES, samples, surface


def _write_json(path: Path, entries: dict[str, Any]) -> None:
    """A line for each entry, so that a diff shows which one changed."""
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def _write_pickles(folder: Path, objects: dict[str, Any]) -> None:
    (folder / "pickles").mkdir()
    facts = {}
    for name, each in objects.items():
        try:
            content = pickle.dumps(each, protocol=4)
            copy = pickle.loads(content)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            print(f"this release cannot pickle {name}: {error}")
            continue
        (folder / "pickles" / f"{name}.pickle").write_bytes(content)
        facts[name] = samples.facts(copy)
    _write_json(folder / "pickled-values.json", facts)


def _write_files(folder: Path, scratch: Path, objects: dict[str, Any]) -> None:
    (folder / "tuning.json").write_text(objects["nemo-result"].to_json())
    (folder / "de-checkpoints").mkdir()
    for method in ("auto", "rand1bin"):
        for kind, centre in samples.ARGS.items():
            samples.resume_de(folder / "de-checkpoints" / f"{method}-{kind}.zip", method, centre, 5)
    samples.tuned(samples.online(scratch), (64, 64)).close()
    shutil.copy(scratch / samples.online_file_name((64, 64)), folder / "online-cache.jsonl")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="names the new folder")
    folder = FIXTURES / parser.parse_args().commit
    if folder.exists():
        parser.error(f"{folder} exists, and what a release wrote never changes")
    print(f"pinning {Path(optidyno.__file__).parent}")
    folder.mkdir()
    with TemporaryDirectory() as scratch:
        objects = samples.objects(Path(scratch))
        _write_pickles(folder, objects)
        _write_files(folder, Path(scratch), objects)
    _write_json(folder / "runs.json", {k: samples.facts(run()) for k, run in samples.RUNS.items()})
    (folder / "surface.json").write_text(json.dumps(surface.describe(), indent=1) + "\n")


if __name__ == "__main__":
    main()
