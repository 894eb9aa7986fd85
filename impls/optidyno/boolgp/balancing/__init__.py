"""Makes a netlist shallower, for few added gates."""

from optidyno.boolgp.balancing.passes import balanced

__all__ = ["balanced"]
