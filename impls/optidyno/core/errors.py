"""The errors that optidyno raises on purpose. Each message names the cause."""


class OptidynoError(Exception):
    """The base of optidyno's errors. The command line prints these without a traceback."""


class InvalidInput(OptidynoError, ValueError):
    """An argument or a file is not valid."""


class BackendUnavailable(OptidynoError, RuntimeError):
    """A backend cannot run on this machine, or cannot run this problem."""


class ObjectiveError(OptidynoError, ValueError):
    """The objective returned something that is not a cost, or failed in compiled code."""
