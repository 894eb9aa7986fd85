import pytest

from optidyno.harness.compare.contender import built_in


def entered(task, name):
    (found,) = (each for each in built_in() if (each.task, each.name) == (task, name))
    if reason := found.why_not():
        pytest.skip(reason)
    return found
