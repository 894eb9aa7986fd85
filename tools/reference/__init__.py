"""Writes the manual's reference from the signatures and docstrings.

    python -m tools.reference

`names` describes what is public, and `pages` writes that as Markdown.
"""

from tools.reference.pages import FOLDER, PAGE, every_page, text

__all__ = ["FOLDER", "PAGE", "every_page", "text"]
