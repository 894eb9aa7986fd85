"""Reading text, writing atomically, and where the cache is."""

import codecs
import gzip
import os
import secrets
import zlib
from pathlib import Path

from optidyno.core.errors import InvalidInput


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "optidyno"


def read_text(path: Path, most_bytes: int, *, may_be_gzipped: bool = False) -> str:
    """Whatever its encoding, with plain line ends."""
    with path.open("rb") as stream:
        is_gzipped = may_be_gzipped and stream.peek(2).startswith(b"\x1f\x8b")
        try:
            data = (gzip.GzipFile(fileobj=stream) if is_gzipped else stream).read(most_bytes + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InvalidInput(f"it is a damaged gzip file: {error}") from None
    if len(data) > most_bytes:
        raise InvalidInput(f"the file is larger than the limit of {most_bytes // 2**20} MiB")
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        content = data.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError:
        content = data.decode("cp1252", errors="replace")
    if "\0" in content:
        raise InvalidInput("it is not text; save it as UTF-8")
    return content.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def check_writable(path: Path) -> None:
    """Refuse a bad destination before the work that would be lost with it."""
    if path.is_dir():
        raise InvalidInput(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise InvalidInput(f"cannot write {path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise InvalidInput(f"cannot write {path}: the folder {path.parent} is read-only")


def remove_drafts(folder: Path) -> None:
    """Those that a killed `write_atomically` left. Nothing else may be writing there."""
    for draft in folder.rglob(f".*.{'[0-9a-f]' * 8}.tmp"):
        draft.unlink()


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader sees the old file or the new one, never a part."""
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
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
