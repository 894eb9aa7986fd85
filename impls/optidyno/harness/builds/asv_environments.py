"""Installs one revision as `asv run` would, in an environment of its own in the scratch folder."""

import copy
import io
import os
import shutil
from contextlib import chdir, redirect_stdout
from pathlib import Path
from typing import Any

from asv import environment, util
from asv.console import log
from asv.plugin_manager import plugin_manager

from optidyno.core.errors import InvalidInput
from optidyno.harness.builds.environment import environment_with
from optidyno.harness.builds.project import Project, Variables

_REMEDY = "name one with -E, such as -E virtualenv"
_PRINT_SITE = "import sysconfig; print(sysconfig.get_path('purelib'))"


class _Snapshot:
    """Stands in for asv's repository, which cannot check out uncommitted changes."""

    def __init__(self, source: Path) -> None:
        self._source = source

    def checkout(self, path: str, commit: str) -> None:
        shutil.copytree(self._source, path, symlinks=True)

    def get_decorated_hash(self, commit: str, length: int) -> str:
        return commit[:length]


def install(
    project: Project, spec: str, wanted: Variables, commit: str, folder: Path
) -> tuple[str, Path, dict[str, str]]:
    """Returns the interpreter, the folder that it imports from, and its variables."""
    config = copy.copy(project.config)
    config.env_dir = str(folder / "env")
    temporary = {"TMPDIR": str(folder)}  # an interrupted pip leaves its files there
    with chdir(project.home), environment_with(temporary), redirect_stdout(io.StringIO()):
        for plugin in config.plugins:
            plugin_manager.import_plugin(plugin)
        chosen = _choose(config, spec, wanted)
        try:
            chosen.create()
            chosen.install_project(config, _Snapshot(folder / "source"), commit)
            site = Path(chosen.run(["-c", _PRINT_SITE]).strip())
        finally:
            log.flush()
    variables = {"PYTHONPATH": os.environ.get("ASV_PYTHONPATH", "")} | chosen._global_env_vars
    return chosen.find_executable("python"), site, variables | chosen.build_env_vars


def _choose(config: Any, spec: str, wanted: Variables) -> Any:
    try:
        found = list(environment.get_environments(config, [spec] if spec else None, verbose=False))
    except (util.UserError, environment.EnvironmentUnavailable, RuntimeError) as error:
        raise InvalidInput(f"asv cannot make its environment ({error}); {_REMEDY}") from None
    if not found or not found[0].can_install_project():
        raise InvalidInput(f"asv has no such environment to install into here; {_REMEDY}")
    return next((each for each in found if each.build_env_vars == wanted.building), found[0])
