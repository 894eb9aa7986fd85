import pytest

from optidyno.harness.compare.contender import built_in


def names(each):
    return each.name, f"{each.name} {each.setup}"


def entered(task, name):
    (found,) = (each for each in built_in() if each.task == task and name in names(each))
    if reason := found.why_not():
        pytest.skip(reason)
    return found
