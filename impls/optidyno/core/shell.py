"""Splits a command line into arguments."""

import shlex
import sys


def split(text: str) -> list[str]:
    """With a POSIX shell's quotes. On Windows a backslash is part of a path, not an escape."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32":
        lexer.escape = ""
    return list(lexer)
