"""The definitions that every backend shares: the classic strategies and the adaptive rules."""
