import argparse
import dataclasses
import enum
import json
from typing import NamedTuple

import pytest

from tests.released import RELEASES, surface


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_every_released_name_argument_and_flag_is_still_offered(release):
    released = json.loads((release / "surface.json").read_text())
    assert surface.breaks(released, surface.describe()) == []


def test_the_first_release_is_pinned():
    assert "c328fd2" in [each.name for each in RELEASES]


def breaks_between(old, new):
    described = (surface.describe_names({"it": each}) for each in (old, new))
    return surface.breaks(*({"names": each, "commands": {}} for each in described))


def solve(func, bounds=None, *, seed=0): ...


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        (lambda func, bounds=None: 0, "seed is gone"),
        (lambda f, bounds=None, *, seed=0: 0, "func is gone"),
        (lambda func, seed=0, bounds=None: 0, "by position"),
        (lambda func, *, bounds=None, seed=0: 0, "is KEYWORD_ONLY"),
        (lambda func, /, bounds=None, *, seed=0: 0, "is POSITIONAL_ONLY"),
        (lambda func, bounds=None, *, seed=1: 0, "had the default 0"),
        (lambda func, bounds=None, *, seed: 0, "had the default 0"),
        (lambda func, bounds=None, *, seed=0, tol: 0, "new and required"),
        (3, "cannot be called"),
    ],
)
def test_a_changed_signature_is_a_break(changed, message):
    assert message in "\n".join(breaks_between(solve, changed))


def test_a_wider_signature_is_no_break():
    assert breaks_between(solve, lambda func=None, bounds=None, seed=0, *, tol=0, **more: 0) == []


def record(*fields, bases=(), **members):
    made = dataclasses.make_dataclass("Record", fields, bases=bases, namespace=members)
    made.__module__ = surface.__name__
    return made


class Pair(NamedTuple):
    a: int


class Longer(NamedTuple):
    a: int
    b: int = 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (record("a", "b"), record("a"), "it.b is gone"),
        (record(solve=solve), record(), "it.solve is gone"),
        (record(solve=solve), record(solve=lambda func: 0), "seed is gone"),
        (record(size=property(len)), record(size=solve), "must now be called"),
        (record(bases=(ValueError,)), record(bases=(Exception,)), "has lost ValueError"),
        (enum.Enum("Stop", {"A": "a"}), enum.Enum("Stop", {"A": "b"}), "has lost A=a"),
        (Pair, Longer, "no longer unpacks"),
    ],
)
def test_a_changed_class_is_a_break(old, new, message):
    assert message in "\n".join(breaks_between(old, new))
    assert breaks_between(old, old) == []


def command_line(arguments):
    parser = argparse.ArgumentParser()
    command = parser.add_subparsers().add_parser("run")
    for name, options in arguments.items():
        command.add_argument(name, **options)
    return {"names": {}, "commands": surface.describe_commands(parser)}


RUN = {"base": {}, "head": {"nargs": "?"}, "--on": {"choices": ["a", "b"]}}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"base": {}, "head": {"nargs": "?"}}, "--on is gone"),
        ({"head": {}} | RUN, "by position"),
        (RUN | {"head": {}}, "head is now required"),
        (RUN | {"--on": {"choices": ["a"]}}, "takes only"),
        (RUN | {"--on": {"default": "a"}}, "had the default"),
        (RUN | {"--on": {"action": "store_true"}}, "nargs"),
        (RUN | {"--out": {"required": True}}, "--out is now required"),
    ],
)
def test_a_changed_command_is_a_break(arguments, message):
    assert message in "\n".join(surface.breaks(command_line(RUN), command_line(arguments)))


def test_a_wider_command_is_no_break():
    wider = RUN | {"base": {"nargs": "?"}, "--on": {"choices": ["a", "b", "c"]}, "--out": {}}
    assert surface.breaks(command_line(RUN), command_line(wider)) == []
