"""One search: its checked arguments, its course, and the repeats that end it."""
