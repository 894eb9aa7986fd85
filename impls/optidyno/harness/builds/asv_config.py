"""Reads asv.conf.json with asv's own loader, and checks the keys that the harness uses."""

import math
import re
from pathlib import Path
from typing import Any

from asv import util
from asv.config import Config

from optidyno.core.errors import InvalidInput

_LARGEST_BYTES = 64 * 1024  # asv's JSON5 parser reads about 50 kB a second
_TEXTS = ("project", "repo", "repo_subdir", "benchmark_dir", "results_dir", "env_dir", "html_dir")
_DURATIONS = ("install_timeout", "default_benchmark_timeout")


def load(path: Path) -> Any:
    if path.stat().st_size > _LARGEST_BYTES:
        raise InvalidInput(f"{path} is larger than the limit of {_LARGEST_BYTES // 1024} KiB")
    try:
        config = Config.load(str(path))
    except TypeError:
        raise InvalidInput(f'{path} must hold an object whose "version" is the number 1') from None
    except (util.UserError, ValueError, RecursionError) as error:
        raise InvalidInput(f"cannot read {path}: {error}") from None
    config.repo_subdir = config.repo_subdir or ""
    config.install_timeout = config.install_timeout or math.inf
    for key in _TEXTS:
        if not isinstance(getattr(config, key), str):
            raise InvalidInput(f'"{key}" in {path} must be a string')
    for key in _DURATIONS:
        seconds = getattr(config, key)
        if not isinstance(seconds, int | float) or not seconds > 0:
            raise InvalidInput(f'"{key}" in {path} must be a positive number of seconds')
    return config


def thresholds(config: Any) -> dict[re.Pattern[str], float]:
    try:
        return {re.compile(key): float(each) for key, each in config.regressions_thresholds.items()}
    except (AttributeError, TypeError, ValueError, re.error) as error:
        raise InvalidInput(
            f'"regressions_thresholds" must map regular expressions to numbers: {error}'
        ) from None
