"""What maintainers run on the project itself: the install check, and the manual's figures."""
