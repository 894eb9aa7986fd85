"""A regression gate for any asv suite. docs/gate-method.md explains the method.

`api` builds the two sides and lists the cases. `comparison` restarts the workers until each case's
`trial` has a verdict; `pairing` takes one restart's readings, and `evidence` weighs them.
"""
