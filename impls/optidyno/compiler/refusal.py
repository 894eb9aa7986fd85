"""Reasons not to compile an objective."""


class Unsupported(Exception):
    """The objective uses something that the compiler lacks. The message completes "it ..."."""

    where: str | None = None

    def __str__(self) -> str:
        return f"it {self.args[0]}" + (f" ({self.where})" if self.where else "")


class NeedsPython(Unsupported):
    """No compiler may take it: a side effect or a piece of Python's meaning would be lost."""


class NeedsUnrolling(Unsupported):
    """It might compile if the loop around it were written out, making its counter a constant."""


class Restart(Exception):
    """Staging has learnt something that an earlier step needed to know, and starts again."""
