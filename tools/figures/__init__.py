"""Rewrites the manual's measured figures, and its picture, from the stored results.

    python -m tools.figures

A page marks each place with `<!-- figures: NAME -->` and `<!-- end -->`; `pages.py` has the names.
"""
