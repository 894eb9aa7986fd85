"""A regression gate for any asv suite. docs/gate-method.md explains the method.

`api` builds the two commits, and `selection` lists the cases. `comparison` restarts the workers
until `measure` has a verdict for each: `sampling` takes its samples and `statistics` tests them.
"""
