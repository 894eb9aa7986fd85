"""Old module names, until their importers are updated."""

# TEMPORARY: the whole file, and its import in __init__.py
from optidyno.core import aliases

aliases.register(
    "optidyno.harness",
    {
        "building": ["builds.environment"],
        "snapshots": ["builds.snapshots"],
        "gate.rules": ["gate.statistics.rules"],
    },
)
