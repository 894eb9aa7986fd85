"""The kernel of the adaptive methods."""
