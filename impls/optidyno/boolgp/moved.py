"""The old names of modules that users' pickles name."""

from optidyno.core import aliases

aliases.register(
    "optidyno.boolgp",
    {"netlist": "circuits.netlist", "problem": "problems.problem", "spec": "problems.spec"},
)
