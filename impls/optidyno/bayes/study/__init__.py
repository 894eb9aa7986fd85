"""What the sampler reads from an Optuna study, and what it writes there."""
