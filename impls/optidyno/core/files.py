"""Reading text, writing atomically, and where the cache is."""

import gzip
import os
import re
import secrets
import sys
import time
import zlib
from contextlib import suppress
from pathlib import Path

from optidyno.core.errors import InvalidInput

_ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # the last takes any byte, so nothing is guessed
_LINE_END = re.compile("\r(?:\r?\n)?")  # Python's csv writer makes CR CR LF on Windows
_REPLACE_PAUSES = (0.01, 0.03, 0.1, 0.3, 1.0)


def cache_folder() -> Path:
    """`optidyno` under XDG_CACHE_HOME or ~/.cache. Users' tuning choices are there on every OS."""
    from platformdirs.unix import Unix

    # platformdirs passes over a relative XDG_CACHE_HOME, which CI jobs often set.
    return Path(os.environ.get("XDG_CACHE_HOME") or Unix().user_cache_dir) / "optidyno"


def read_text(path: Path, most_bytes: int, *, may_be_gzipped: bool = False) -> str:
    """The text of a file in UTF-8, UTF-16 with a byte order mark or Windows-1252, with LF ends."""
    from bs4.dammit import UnicodeDammit

    with path.open("rb") as stream:
        is_gzipped = may_be_gzipped and stream.peek(2).startswith(b"\x1f\x8b")
        try:
            data = (gzip.GzipFile(fileobj=stream) if is_gzipped else stream).read(most_bytes + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InvalidInput(f"it is a damaged gzip file: {error}") from None
    if len(data) > most_bytes:
        raise InvalidInput(f"the file is larger than the limit of {most_bytes // 2**20} MiB")
    if not data:  # UnicodeDammit would log a warning
        return ""
    content = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in content:
        raise InvalidInput("it is not text; save it as UTF-8")
    return _LINE_END.sub("\n", content)


def check_writable(path: Path) -> None:
    """Refuse a bad destination before the work that would be lost with it."""
    if path.is_dir():
        raise InvalidInput(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InvalidInput(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InvalidInput(f"cannot write {path}: the folder {path.parent} is read-only")


def remove_drafts(folder: Path) -> None:
    """Delete the temporary files that a killed `write_atomically` left. None may be running."""
    for draft in folder.rglob(f".*.{'[0-9a-f]' * 8}.tmp"):
        draft.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    """Write a file so that a reader sees the old one or the new one, never a part."""
    data = content.encode() if isinstance(content, str) else content
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_bytes(data)
        return
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        _replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _replace(draft: Path, path: Path) -> None:
    """Windows refuses while any program has either file open, as a virus scanner briefly does."""
    for pause in _REPLACE_PAUSES if sys.platform == "win32" else ():
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)
