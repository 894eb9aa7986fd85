"""The old name of `formats.tables`."""

# TEMPORARY
from optidyno.nemo.formats.tables import read

__all__ = ["read"]
