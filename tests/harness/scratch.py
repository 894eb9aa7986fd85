"""A scratch asv project in the current folder: a module `toy`, and a suite for it."""

import json
import subprocess
import textwrap
from pathlib import Path

CONFIG = {"version": 1, "project": "toy", "repo": ".", "branches": ["main"]}

# It builds in a tenth of setuptools' time, and hands over to that if there is a setup.py.
BACKEND = r"""
import pathlib, zipfile
def build_wheel(folder, *_, **__):
    root = pathlib.Path("src" if pathlib.Path("src").exists() else "")
    files = {str(each.relative_to(root)): each.read_text() for each in root.rglob("*.py")}
    files = {name: text for name, text in files.items() if root.name or name.startswith("toy")}
    about = {"METADATA": "Metadata-Version: 2.1\nName: toy\nVersion: 1", "RECORD": ""}
    about |= {"WHEEL": "Wheel-Version: 1.0"}
    with zipfile.ZipFile(f"{folder}/toy-1-py3-none-any.whl", "w") as wheel:
        for name, text in (files | {f"toy-1.dist-info/{k}": v for k, v in about.items()}).items():
            wheel.writestr(name, text)
    return "toy-1-py3-none-any.whl"
if pathlib.Path("setup.py").exists():
    from setuptools.build_meta import *
"""
BUILT_BY = '[build-system]\nrequires = {}\nbuild-backend = "backend"\nbackend-path = ["tool"]\n'


def git(*args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *args], text=True).strip()


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(textwrap.dedent(text))


def configure(**settings):
    write("asv.conf.json", json.dumps(CONFIG | settings))


def commit(source=None, message="change"):
    if source is not None:
        write("src/toy.py", source)
    git("add", "-A")
    git("commit", "--allow-empty", "-qm", message)
    return git("rev-parse", "HEAD")


def start(source, suite):
    git("init", "-qb", "main")
    write("pyproject.toml", BUILT_BY.format([]) + '[project]\nname = "toy"\nversion = "1"\n')
    write("tool/backend.py", BACKEND)
    write(".gitignore", "results\nhtml\n__pycache__\n")
    configure()
    write("benchmarks/__init__.py", "")
    write("benchmarks/suite.py", suite)
    return commit(source)


def move_into(folder):
    """Makes the project one folder of a larger repository."""
    Path(folder).mkdir()
    git("mv", "asv.conf.json", "benchmarks", "pyproject.toml", "src", "tool", folder)
    commit()
    return folder
