"""What a run does next, and what it has found. The backends make and evaluate the trials."""
