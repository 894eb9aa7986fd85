"""Lists and sets up the benchmarks of a pytest suite, in place of its benchmark plugins."""
