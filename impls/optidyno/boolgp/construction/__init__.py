"""Builds right circuits for a function, in several ways, as starts for shrinking."""

from optidyno.boolgp.construction.starts import Start, starts

__all__ = ["Start", "starts"]
