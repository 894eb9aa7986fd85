"""The files that the tuner reads and writes."""
