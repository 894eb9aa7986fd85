"""A model as a program from the parameters to the sums of `job`."""
