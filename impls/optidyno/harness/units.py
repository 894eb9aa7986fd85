"""Writes measured numbers for people."""

ABSENT = "–"
_PREFIXES = {-12: "p", -9: "n", -6: "µ", -3: "m", 0: "", 3: "k", 6: "M", 9: "G"}


def with_prefix(number: float | None, unit: str) -> str:
    if number is None:
        return ABSENT
    power = max(
        (p for p in _PREFIXES if float(f"{number:.3g}") >= float(f"1e{p}")), default=min(_PREFIXES)
    )
    return f"{number / 10.0**power:.3g} {_PREFIXES[power]}{unit}".rstrip()
