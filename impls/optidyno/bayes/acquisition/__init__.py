"""The acquisition function: what would be an improvement, and where that is likeliest."""
