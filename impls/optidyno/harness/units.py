"""Writes measured numbers for people."""

ABSENT = "–"
_PREFIXES = {-15: "f", -12: "p", -9: "n", -6: "µ", -3: "m", 0: "", 3: "k", 6: "M", 9: "G"}
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def with_prefix(number: float | None, unit: str) -> str:
    if number is None:
        return ABSENT
    size = abs(float(f"{number:.3g}"))
    power = max((each for each in _PREFIXES if size >= float(f"1e{each}")), default=0)
    return f"{plain(number / 10.0**power)} {_PREFIXES[power]}{unit}".rstrip()


def scientific(number: float) -> str:
    digits, _, power = f"{number:.2e}".partition("e")
    return f"{float(digits):g}×10{str(int(power)).translate(_RAISED)}".removeprefix("1×")


def plain(number: float) -> str:
    """To three significant figures."""
    rounded = float(f"{number:.3g}")
    if rounded and not 1e-3 <= abs(rounded) < 1e6:
        return scientific(number)
    return f"{rounded:,g}"


def times(number: float) -> str:
    return f"{plain(number)}×"


def mebibytes(number: float) -> str:
    return f"{number / 2**20:,.0f} MiB"
