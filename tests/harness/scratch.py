"""A scratch asv project in the current folder: a module `toy`, and a suite for it."""

import json
import subprocess
import textwrap
from pathlib import Path

CONFIG = {"version": 1, "project": "toy", "repo": ".", "branches": ["main"]}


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
    write("pyproject.toml", '[project]\nname = "toy"\nversion = "1"\n')
    write(".gitignore", "results\nhtml\n__pycache__\n")
    configure()
    write("benchmarks/__init__.py", "")
    write("benchmarks/suite.py", suite)
    return commit(source)


def move_into(folder):
    """Makes the project one folder of a larger repository."""
    Path(folder).mkdir()
    git("mv", "asv.conf.json", "benchmarks", "pyproject.toml", "src", folder)
    commit()
    return folder
