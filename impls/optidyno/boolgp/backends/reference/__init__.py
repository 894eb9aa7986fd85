"""The plain backends, which define the search that the others must match."""
