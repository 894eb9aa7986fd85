"""The old names of moved modules that users' pickles and backends import."""

from optidyno.core import aliases

aliases.register("optidyno.nemo", {"kinds": "types", "parameters": "spaces.parameters"})
