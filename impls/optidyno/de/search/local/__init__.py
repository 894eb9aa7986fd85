"""Local searches. They run on the host, and evaluate their points on the backend."""
