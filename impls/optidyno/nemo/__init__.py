"""NEMO: tuning for several objectives, with one answer.

You rank the objectives, and give each a leeway: "time first, but you may stray 20% from the best;
then power". Each leeway sets a threshold, and the next objective is minimised among the
configurations within every threshold so far (after Chen and Hollingsworth).
"""

from typing import TYPE_CHECKING

from optidyno.core import lazy
from optidyno.nemo import moved  # noqa: F401

if TYPE_CHECKING:
    from optidyno.nemo import problems
    from optidyno.nemo.api import tune
    from optidyno.nemo.autotuning import autotune
    from optidyno.nemo.formats.t1 import ConfigurationSpace
    from optidyno.nemo.formats.tables import read
    from optidyno.nemo.history import Broken, Trial
    from optidyno.nemo.objectives.command import Command
    from optidyno.nemo.objectives.function import WrongOutput
    from optidyno.nemo.objectives.kernel import Kernel, Output
    from optidyno.nemo.objectives.table import Table
    from optidyno.nemo.online import Online
    from optidyno.nemo.optimizer import Optimizer
    from optidyno.nemo.preferences import Prefer
    from optidyno.nemo.result import Result
    from optidyno.nemo.spaces.parameters import Ordered

__all__ = [
    "Broken",
    "Command",
    "ConfigurationSpace",
    "Kernel",
    "Online",
    "Optimizer",
    "Ordered",
    "Output",
    "Prefer",
    "Result",
    "Table",
    "Trial",
    "WrongOutput",
    "autotune",
    "problems",
    "read",
    "tune",
]

lazy.export(
    __name__,
    {
        "Broken": "history",
        "Command": "objectives.command",
        "ConfigurationSpace": "formats.t1",
        "Kernel": "objectives.kernel",
        "Online": "online",
        "Optimizer": "optimizer",
        "Ordered": "spaces.parameters",
        "Output": "objectives.kernel",
        "Prefer": "preferences",
        "Result": "result",
        "Table": "objectives.table",
        "Trial": "history",
        "WrongOutput": "objectives.function",
        "autotune": "autotuning",
        "problems": "problems",
        "read": "formats.tables",
        "tune": "api",
    },
)
