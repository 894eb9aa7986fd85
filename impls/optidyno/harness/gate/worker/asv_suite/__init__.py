"""Lists and sets up the benchmarks of an asv suite, with asv_runner."""
