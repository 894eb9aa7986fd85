"""A history of some other project, in the current folder."""

import json
import os
from unittest import mock

from tests.harness.scratch import commit, git, write


def commit_many(count):
    """All in one second, as a rebase leaves them."""
    git("init", "-qb", "main")
    with mock.patch.dict(os.environ, GIT_COMMITTER_DATE="2020-01-01T00:00:00Z"):
        return [commit(message=f"change {n}") for n in range(count)]


def store(folder, hashes, series, version="1", code="", **params):
    """`series` has each benchmark's value at each commit."""
    entry = {"unit": "seconds", "version": version, "code": code, "params": [], "param_names": []}
    write(f"{folder}/benchmarks.json", json.dumps(dict.fromkeys(series, entry) | {"version": 2}))
    for n, each in enumerate(hashes):
        result = {
            "version": 2,
            "commit_hash": each,
            "date": 1577836800000,
            "params": {"machine": "box", "cpu": "Chip"} | params,
            "result_columns": ["result", "params", "version"],
            "results": {name: [[values[n]], [], version] for name, values in series.items()},
        }
        write(f"{folder}/box/{'-'.join([each[:8], *params.values()])}.json", json.dumps(result))
