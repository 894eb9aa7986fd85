"""Uses each optimiser and command, while optidyno's modules see only what Windows has too.

Other libraries choose by the real system, so they see it as it is. Run it in an empty folder.
"""

import builtins
import io
import re
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

ABSENT = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "termios"}
HIDDEN = {
    "os": r"fork|killpg|sched_\w+|[gs]etp(grp|gid)|setsid|gete?[ug]id|sysconf|wait[34]|waitid|uname"
    r"|p(read|write)|fdatasync|getloadavg|register_at_fork|O_(DIRECTORY|NOFOLLOW|CLOEXEC|NONBLOCK)",
    "signal": r"SIG(ALRM|KILL|STOP|CONT|HUP|PIPE|CHLD|USR\d)|[gs]etitimer|ITIMER_\w+|alarm"
    r"|pthread_\w+",
    "select": r"e?poll|E?POLL\w+",
    "mmap": r"(MAP|MADV|PROT)_\w+",
    "time": r"clock_\w+|CLOCK_\w+",
    "sys": "",
}


class Reduced:
    def __init__(self, module):
        self._module = module
        if module is sys and sys.platform != "win32":
            self.platform = "another"

    def __getattr__(self, name):
        if re.fullmatch(HIDDEN[self._module.__name__], name):
            raise AttributeError(f"Windows has no {self._module.__name__}.{name}")
        return getattr(self._module, name)


def reduced_import(name, scope=None, *rest, real=builtins.__import__, **more):
    is_ours = (scope or {}).get("__name__", "").startswith("optidyno")
    if is_ours and name in ABSENT:
        raise ModuleNotFoundError(f"Windows has no {name}")
    module = real(name, scope, *rest, **more)
    return Reduced(module) if is_ours and name in HIDDEN else module


def bowl(x):
    return (x[0] - 1) ** 2 + x[1] ** 2


def endless_at_one(config):
    while config["x"] == 1:
        pass
    return config["x"]


def optimisers():
    from optidyno import bayes, boolgp, de, nemo

    box = [(-5, 5)] * 2
    for budget in (8, 12):  # the second of each resumes
        run = {"seed": 1, "max_evals": 50 * budget}
        classic = {"method": "rand1bin", "population": 10, "backend": "numba"}
        assert de.minimize(bowl, box, checkpoint="de.zip", **classic, **run).value < 1e-2
        tiny = {"population": 20, "backend": "numpy", "shrink": 0}
        found = boolgp.evolve(boolgp.multiplexer(11), checkpoint="gp.zip", **tiny, **run)
        assert found.evaluations == 50 * budget
        run["max_evals"] = budget
        assert bayes.minimize(bowl, box, checkpoint="bayes.zip", **run).evaluations == budget
        options = {"prefer": "cost", "noisy": False, "checkpoint": "log.jsonl", "timeout": 0.2}
        run = {"backend": "exhaustive", "max_evals": budget}
        tuned = nemo.tune(endless_at_one, {"x": list(range(12))}, **options, **run)
    assert [each.config["x"] for each in tuned.trials if each.status == "timeout"] == [1]
    small = {"method": "rand1bin", "max_evals": 90, "seed": 1, "backend": "numpy"}
    assert len({de.minimize(bowl, box, workers=n, **small).value for n in (None, 2)}) == 1


def command(line):
    """In a console that has only ASCII."""
    from optidyno.cli import main

    output, errors = io.TextIOWrapper(io.BytesIO(), "ascii"), io.StringIO()
    with redirect_stdout(output), redirect_stderr(errors):
        status = main(line.split())
    output.seek(0)
    return status, output.read() + errors.getvalue()


def commands():
    for line, expected in {
        "doctor": "Backends: nemo",
        "evolve mux6 --seed 1 --backend numpy --max-seconds 20 --shrink 0 -o out.blif": "out.blif",
        "shrink out.blif --backend scalar --max-evals 200 -o small.aig": "small.aig",
        "tune --replay matmul --prefer time_ms --max-evals 5 --backend random": "5 configurations",
        "bench nemo --quick -k random --json bench.json": "random",
        "report bench.json -o report.html": "report.html",
    }.items():
        status, printed = command(line)
        assert status == 0 and expected in printed, (line, status, printed)
    assert "<svg" in Path("report.html").read_text("utf-8")
    for line in ("gate HEAD", "record HEAD", "bench gate"):
        status, printed = command(line)
        assert status == 2 and re.fullmatch(r".* needs Linux or macOS.* WSL\n", printed), printed


if __name__ == "__main__":
    builtins.__import__ = reduced_import
    {"optimisers": optimisers, "commands": commands}[sys.argv[1]]()
    print("done")
