"""Local searches for many problems, each run to its end on the backend's own device."""
