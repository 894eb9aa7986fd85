"""The old names of modules that users' pickles name."""

from optidyno.core import aliases

aliases.register(
    "optidyno.boolgp",
    {
        "netlist": ["circuits.netlist"],
        "problem": ["problems.problem"],
        "spec": ["problems.spec"],
    },
)
# TEMPORARY
aliases.register("optidyno.boolgp", {"backends.gpu_layout": ["backends.cuda.layout"]})
