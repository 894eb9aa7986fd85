"""Readers of problems' files, and writers of circuits."""
