"""Proves a circuit right, or finds a case that it gets wrong."""
