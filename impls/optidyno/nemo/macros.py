"""A configuration as the C preprocessor's macros."""

import re
from collections.abc import Collection, Iterable
from numbers import Real
from typing import Any

import numpy as np

from optidyno.core.errors import InvalidInput
from optidyno.nemo.spaces.parameters import label_of
from optidyno.nemo.types import Config

# A type, a number or an expression: float4, unsigned int, -1.5f, array<int, 4>, (N + 1), {1, 2}.
_TOKENS = re.compile(
    r"((?=[\w({]|[-+]?\.?\d)[-\w +*/%<>=!&|^~.,:?()[\]{}]+(?<=[\w)\]}>*&.]))?", re.A
)
_LITERAL = re.compile(r"""(["'])((?!\1)[ -[\]-~]|\\["'\\0nrt])*\1""")
_NOT_PLAIN = re.compile(r"//|/\*|\*/|\?\?|%:|<%|%>|<:|:>")  # comments, trigraphs and digraphs
_NOT_FINITE = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_ESCAPES = {byte: f"\\{byte:03o}" for byte in (*range(32), *range(127, 256))}
_ESCAPES |= {ord(each): f"\\{each}" for each in '"\\?'}


def flag(name: str, value: Any) -> str:
    """The compiler's argument that defines a macro as the value, just as it is written."""
    text = _text(value)
    if not re.fullmatch(r"[A-Za-z_]\w*", name) or re.search(r"[\0\r\n]|\\$", text):
        raise InvalidInput(f"cannot define {name!r} as {text!r:.80}; give `defines` to choose")
    return f"-D{name}={text}"


def _text(value: Any) -> str:
    return str(int(value) if isinstance(value, bool | np.bool_) else value)


def _identifiers(names: Iterable[str], prefix: str) -> list[str]:
    """Each parameter's macro. What C does not allow in a name becomes an underscore."""
    if not isinstance(prefix, str) or not re.fullmatch(r"([A-Za-z_]\w*)?", prefix, re.A):
        raise InvalidInput(f"prefix must be the start of a name in C, not {prefix!r:.80}")
    found: dict[str, str] = {}
    for name in names:
        macro = re.sub(r"\W|^(?=\d|defined\Z|\Z)", "_", prefix + name, flags=re.A)
        if found.setdefault(macro, name) != name:
            raise InvalidInput(f"{found[macro]!r} and {name!r} would both be the macro {macro}")
    return list(found)


def definitions(config: Config, prefix: str, quote: str | Collection[str]) -> dict[str, str]:
    """Each macro and its replacement. The values of the parameters in `quote` become strings."""
    quoted = [quote] if isinstance(quote, str) else quote
    if not isinstance(quoted, Collection) or any(name not in config for name in quoted):
        raise InvalidInput(f"quote must list some of {', '.join(config)}, not {quote!r:.80}")
    replacements = (_replacement(value, name in quoted) for name, value in config.items())
    return dict(zip(_identifiers(config, prefix), replacements, strict=True))


def _replacement(value: Any, is_quoted: bool) -> str:
    text = _text(value if isinstance(value, Real) else label_of(value))
    if isinstance(value, Real) and not is_quoted:
        text = _NOT_FINITE.get(text, text)
    elif is_quoted or not _is_code(text):
        text = f'"{text.encode(errors="surrogatepass").decode("latin-1").translate(_ESCAPES)}"'
    return text


def _is_code(text: str) -> bool:
    """Whether it can stand in a macro as it is, with no effect on the source around its use."""
    if _LITERAL.fullmatch(text):
        return "??" not in text
    if not _TOKENS.fullmatch(text) or _NOT_PLAIN.search(text):
        return False
    awaited = []
    for bracket in re.findall(r"[][(){}]", text):
        if bracket in _CLOSING:
            awaited.append(_CLOSING[bracket])
        elif not awaited or awaited.pop() != bracket:
            return False
    return not awaited
