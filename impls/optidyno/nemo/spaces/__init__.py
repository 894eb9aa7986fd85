"""Search spaces: the kinds of parameter, and the restrictions on them."""
