"""The Gaussian process: its prior, the scale of its values, and when it is fitted again."""
