"""What every system's plots share."""

import io
from pathlib import Path
from typing import Any

from optidyno.core import files
from optidyno.core.errors import InvalidInput

GREY, BLUE, ORANGE = "#b4b9c0", "#1f6fb2", "#d95f02"
_FORMATS = (".png", ".svg", ".pdf")


def check(path: Path | None) -> None:
    if path is not None:
        if path.suffix.lower() not in _FORMATS:
            raise InvalidInput(f"a plot's name must end in one of {', '.join(_FORMATS)}: {path}")
        files.check_writable(path)


def save(figure: Any, path: Path | None) -> None:
    if path is not None:
        picture = io.BytesIO()
        figure.savefig(picture, format=path.suffix[1:].lower(), dpi=150)
        files.write_atomically(path, picture.getvalue())
