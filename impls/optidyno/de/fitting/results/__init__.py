"""What `de.fit` returns."""
