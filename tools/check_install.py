"""Installs optidyno into a new environment outside the checkout, and uses it as a user would.

    python -m tools.check_install [--git] [--python PYTHON]

It needs only the standard library and a package index.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ("fit_growth_curve", "evolve_adder", "search_with_optuna", "trade_time_for_power")
_NEVER_IN_THE_BASE = ("torch", "cupy", "pycuda", "cuda")
_HELP_SECONDS, _MOST_SECONDS = 0.3, 300
_ON_WORKERS = """from optidyno import de
print(de.minimize(lambda x: x[0], [(0, 1)], max_evals=50, workers=2).stop)"""


def run(*command: str | Path, cwd: Path, env: dict[str, str] | None = None) -> str:
    """It writes to a file, since a pipe would stay open for any process that it left behind."""
    with tempfile.TemporaryFile("w+") as log:
        try:
            status = subprocess.call(command, cwd=cwd, env=env, stdout=log, timeout=_MOST_SECONDS)
        except subprocess.TimeoutExpired as error:
            sys.exit(f"FAILED: {error}")
        log.seek(0)
        if status:
            sys.exit(f"FAILED: {' '.join(map(str, command))}\n{log.read()}")
        return log.read()


def require(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


def wheel(pip: Path, folder: Path) -> Path:
    """From a copy, since a build in the checkout can take in stale files from an earlier one."""
    source = folder / "source"
    shutil.copytree(ROOT / "impls/optidyno", source / "impls/optidyno")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(pip, "-qq", "wheel", "--no-deps", "--wheel-dir", folder, source, cwd=folder)
    shutil.rmtree(source)
    return next(folder.glob("optidyno-*.whl"))


def files_in(package: Path) -> set[Path]:
    found = (each for each in package.rglob("*") if "__pycache__" not in each.parts)
    return {each.relative_to(package) for each in found if each.is_file()}


def use(environment: Path, folder: Path) -> None:
    # With only the environment on the PATH, there is no compiler to be found.
    variables = {name: each for name, each in os.environ.items() if not name.startswith("PYTHON")}
    variables |= {"PATH": str(environment / "bin"), "XDG_CACHE_HOME": str(folder / "cache")}

    def user(*command: str | Path) -> str:
        return run(*command, cwd=folder, env=variables)

    package = Path(user("python", "-c", "import optidyno; print(*optidyno.__path__)").strip())
    require(package.resolve().is_relative_to(environment.resolve()), "it loads from the install")
    missing = files_in(ROOT / "impls/optidyno") - files_in(package)
    require(not missing, f"no file of the package is missing {sorted(map(str, missing)) or ''}")
    heavy = [each for each in _NEVER_IN_THE_BASE if (package.parent / each).exists()]
    require(not heavy, f"it brought no torch or CUDA {heavy or ''}")

    doctor = [line.split() for line in user("optidyno", "doctor").splitlines()]
    require(doctor.count(["numba", "ok"]) == 3 and ["model", "ok"] in doctor, "doctor")
    user("optidyno", "bench", "--quick", "--json", "bench.json")
    systems = json.loads((folder / "bench.json").read_bytes())["systems"]
    ran = {name for name in systems for n in systems[name] if any(r["runs"] for r in n["rows"])}
    require(ran == {"de", "boolgp", "bayes", "nemo"}, "bench --quick measures all four systems")
    user("optidyno", "report")
    require("<svg" in (folder / "report.html").read_text(encoding="utf-8"), "report")
    require("max_evals" in user("python", "-c", _ON_WORKERS), "worker processes end")
    for name in EXAMPLES:
        require(user("python", shutil.copy(ROOT / f"examples/{name}.py", folder)), name)

    seconds = []
    for _ in range(9):
        started = time.perf_counter()
        user("optidyno", "--help")
        seconds.append(time.perf_counter() - started)
    print(f"--help takes {statistics.median(seconds):.2f} s; the target is {_HELP_SECONDS} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true", help="from HEAD's git URL, not a wheel")
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(arguments.python, "-m", "venv", folder / "env", cwd=ROOT)
        pip = folder / "env/bin/pip"
        source = f"git+{ROOT.as_uri()}" if arguments.git else wheel(pip, folder)
        # Only wheels, since a dependency built from its source might need a compiler.
        only_wheels = "--only-binary=:all:", "--no-binary=optidyno"
        run(pip, "-qq", "install", "--no-compile", *only_wheels, source, cwd=folder)
        use(folder / "env", folder)


if __name__ == "__main__":
    main()
