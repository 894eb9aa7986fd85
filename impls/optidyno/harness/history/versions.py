"""Keeps a benchmark's history through edits that change none of its work.

Unless a benchmark sets its `version`, asv makes that a hash of its source, comments and all.
"""

import ast
import functools
import hashlib
import io
import itertools
import tokenize

_MOST_TRIES = 2048
_DOCUMENTED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def hash_of(code: str) -> str:
    """The version that asv gives this source."""
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()


def is_same_work(code: str, other: str) -> bool:
    """Whether they differ only in comments, docstrings and layout."""
    return _syntax(code) == _syntax(other)


def _syntax(code: str) -> str:
    try:
        tree = ast.parse(code)
    except (SyntaxError, ValueError):  # a `pretty_source` may be any text
        return code
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.dump(tree)


@functools.cache
def before_comments(code: str) -> frozenset[str]:
    """The versions that it had before some or all of its comments and blank lines were added.

    `asv run` overwrites the stored source, so this is all that can be known of the older one.
    """
    lines: dict[int, str | None] = dict(enumerate(code.split("\n"), 1))
    edits: list[tuple[int, str | None]] = []
    try:
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            number, column = token.start
            if token.type == tokenize.COMMENT or (
                token.type == tokenize.NL and not token.line.strip()
            ):
                edits.append((number, token.line[:column].rstrip() or None))
    except (tokenize.TokenError, SyntaxError):
        return frozenset()
    sizes = range(len(edits) + 1)
    fewest_first = (each for size in sizes for each in itertools.combinations(edits, size))
    comments = tuple(each for each in edits if (lines[each[0]] or "").strip())
    sources = (
        "\n".join(line for line in (lines | dict(undone)).values() if line is not None)
        for undone in (comments, *itertools.islice(fewest_first, _MOST_TRIES))
    )
    return frozenset(map(hash_of, sources))
