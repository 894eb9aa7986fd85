"""Passes over whole graphs: structural hashing, splitting XORs, and counting."""
