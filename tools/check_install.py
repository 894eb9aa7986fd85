"""Installs optidyno into a new environment outside the checkout, and uses it as a user would.

    python -m tools.check_install [--git] [--python PYTHON]

It needs only the standard library, git and a package index.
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
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ("fit_growth_curve", "evolve_adder", "search_with_optuna", "trade_time_for_power")
_NEVER_IN_THE_BASE = ("torch", "cupy", "pycuda", "cuda")
_HELP_SECONDS, _MOST_SECONDS = 0.3, 300
_ON_WORKERS = """from optidyno import de
print(de.minimize(lambda x: x[0], [(0, 1)], max_evals=50, workers=2).stop)"""
_PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"
_OTHER_PYTHONS = ("PYTHON", "VIRTUAL_ENV", "CONDA")
_REGRESSION, _REFUSED = 1, 2
_WORK = "def work():\n    return sum(range({}))\n"
_PROJECT = {
    "pyproject.toml": '[project]\nname = "toy"\nversion = "1"\n',
    "asv.conf.json": json.dumps({"version": 1, "project": "toy", "repo": "."}),
    "src/toy.py": _WORK.format(10_000),
    "benchmarks/__init__.py": "",
    "benchmarks/suite.py": "import toy\n\ndef time_work():\n    toy.work()\n",
}


def run(
    *command: str | Path, cwd: Path, env: dict[str, str] | None = None, expected: int = 0
) -> str:
    """It writes to a file, since a pipe would stay open for any process that it left behind."""
    with tempfile.TemporaryFile() as log:
        options = {"cwd": cwd, "env": env, "stdout": log, "stderr": log if expected else None}
        try:
            status = subprocess.call(command, timeout=_MOST_SECONDS, **options)
        except subprocess.TimeoutExpired as error:
            sys.exit(f"FAILED: {error}")
        log.seek(0)
        printed = log.read().decode(errors="replace")
    if status != expected:
        sys.exit(f"FAILED, with status {status}: {' '.join(map(str, command))}\n{printed}")
    return printed


def require(holds: object, claim: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}", flush=True)


def wheel(pip: tuple[str | Path, ...], folder: Path) -> Path:
    """From a copy, since a build in the checkout can take in stale files from an earlier one."""
    source = folder / "source"
    shutil.copytree(ROOT / "impls/optidyno", source / "impls/optidyno")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(*pip, "wheel", "--no-deps", "--wheel-dir", folder, source, cwd=folder)
    shutil.rmtree(source)
    return next(folder.glob("optidyno-*.whl"))


def files_in(package: Path) -> set[Path]:
    found = (each for each in package.rglob("*") if "__pycache__" not in each.parts)
    return {each.relative_to(package) for each in found if each.is_file()}


def user_of(environment: Path, folder: Path, *more_programs: Path) -> Callable[..., str]:
    """Runs one of the environment's programs. With no others on the PATH, there is no compiler."""
    variables = {n: each for n, each in os.environ.items() if not n.startswith(_OTHER_PYTHONS)}
    variables["PATH"] = os.pathsep.join(map(str, (environment / _PROGRAMS, *more_programs)))
    variables["XDG_CACHE_HOME"] = str(environment.parent / "cache")

    def user(program: str, *arguments: str | Path, expected: int = 0) -> str:
        path = environment / _PROGRAMS / program
        return run(path, *arguments, cwd=folder, env=variables, expected=expected)

    return user


def use(environment: Path, folder: Path) -> None:
    user = user_of(environment, folder)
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


def use_the_gate(environment: Path, project: Path) -> None:
    """On a small project. The wide threshold leaves no doubt of a verdict on a busy machine."""
    for name, text in _PROJECT.items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text, encoding="utf-8")
    git = "git", "-c", "user.name=check", "-c", "user.email=check@example.invalid"
    for step in (["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "Start"]):
        run(*git, *step, cwd=project)
    user = user_of(environment, project, Path(shutil.which("git")).parent)
    gate = "optidyno", "gate", "HEAD", "--threshold", "50%"
    require("PASS" in user(*gate), "the gate passes the same code")
    (project / "src/toy.py").write_text(_WORK.format(100_000), encoding="utf-8")
    printed = user(*gate, expected=_REGRESSION)
    require("REGRESSION" in printed and "time_work" in printed, "the gate catches slower code")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--git", action="store_true", help="from HEAD's git URL, not a wheel")
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        folder = Path(scratch).resolve()
        environment = folder / "env"
        run(arguments.python, "-m", "venv", environment, cwd=ROOT)
        pip = environment / _PROGRAMS / "python", "-I", "-m", "pip", "-qq"
        source = f"git+{ROOT.as_uri()}" if arguments.git else wheel(pip, folder).as_uri()
        # Only wheels, since a dependency built from its source might need a compiler.
        only_wheels = "--only-binary=:all:", "--no-binary=optidyno"
        run(*pip, "install", "--no-compile", *only_wheels, source, cwd=folder)
        use(environment, folder)
        if sys.platform == "win32":
            printed = user_of(environment, folder)("optidyno", "gate", "HEAD", expected=_REFUSED)
            require("WSL" in printed, "the gate says what it needs")
        else:
            # It is installed, so the name fetches only the extra's own packages.
            run(*pip, "install", "--no-compile", "optidyno[gate]", cwd=folder)
            use_the_gate(environment, folder / "project")


if __name__ == "__main__":
    main()
