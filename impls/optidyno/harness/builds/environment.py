"""The environment variables that make a child process import from a given folder."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from unittest import mock

_PATH_VARIABLES = ("ASV_PYTHONPATH", "PYTHONPATH")


def search_path(*first: Path) -> dict[str, str]:
    """Variables that put these folders first. asv drops PYTHONPATH, and reads its own instead."""
    inherited = os.pathsep.join(os.environ.get(name, "") for name in _PATH_VARIABLES)
    folders = [*map(str, first), *filter(None, inherited.split(os.pathsep))]
    path = os.pathsep.join(dict.fromkeys(map(os.path.abspath, folders)))
    return dict.fromkeys(_PATH_VARIABLES, path)


def environment_with(variables: dict[str, str]) -> AbstractContextManager[object]:
    """Sets these in `os.environ` for a `with` block."""
    return mock.patch.dict(os.environ, variables)
