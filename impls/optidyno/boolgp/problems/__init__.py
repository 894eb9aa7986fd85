"""What a circuit must do, and the built-in problems."""
