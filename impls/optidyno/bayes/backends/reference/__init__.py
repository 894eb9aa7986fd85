"""The plain version, in torch, with the four published ways to run its local searches."""
