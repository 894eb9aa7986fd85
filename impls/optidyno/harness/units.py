"""Writes measured numbers, and text that came from a file or a user, for people to read."""

ABSENT = "–"
_TINIEST, _LARGEST = 1e-100, 1e100  # so that no ratio or axis overflows
_LONGEST_TEXT = 400
_PREFIXES = {-15: "f", -12: "p", -9: "n", -6: "µ", -3: "m", 0: "", 3: "k", 6: "M", 9: "G"}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def with_prefix(number: float | None, unit: str) -> str:
    """As in "1.5 ms"."""
    if number is None:
        return ABSENT
    size = abs(float(f"{number:.3g}"))
    power = max((each for each in _PREFIXES if size >= float(f"1e{each}")), default=0)
    return f"{plain(number / 10.0**power)} {_PREFIXES[power]}{unit}".rstrip()


def scientific(number: float) -> str:
    """As in "2.5×10¹¹"."""
    digits, _, power = f"{number:.2e}".partition("e")
    return f"{float(digits):g}×10{str(int(power)).translate(_RAISED)}".removeprefix("1×")


def plain(number: float) -> str:
    """To three significant figures."""
    rounded = float(f"{number:.3g}")
    if rounded and not 1e-3 <= abs(rounded) < 1e6:
        return scientific(number)
    return f"{rounded:,g}"


def times(number: float) -> str:
    """A ratio, as in "4×"."""
    return f"{plain(number)}×"


def mebibytes(number: float) -> str:
    """A number of bytes, as in "1,024 MiB"."""
    return f"{number / 2**20:,.0f} MiB"


def measured(value: object) -> float | None:
    """None for whatever is not a measurement, such as null or NaN."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < _LARGEST:
        return None
    return float(value) if abs(value) > _TINIEST else 0.0


def printable(text: str) -> str:
    """Escapes control characters, which would steer a terminal, and which XML cannot hold."""
    return "".join(c if c.isprintable() or c in "\n\t" else ascii(c)[1:-1] for c in text)


def one_line(text: str) -> str:
    """Printable, with each run of white space as one space."""
    return printable(" ".join(text.split()))


def short_line(text: str) -> str:
    """`one_line` of the start of a text, which may be of any length."""
    return one_line(text[:_LONGEST_TEXT])
