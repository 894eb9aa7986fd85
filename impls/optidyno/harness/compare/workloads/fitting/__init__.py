"""The workloads of `de.fit`. Each has "fitting" in its name, so that `-k fitting` chooses them."""
