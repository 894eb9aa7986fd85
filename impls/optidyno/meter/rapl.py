"""CPU package energy from Linux's powercap interface to RAPL."""

import threading
from pathlib import Path

from optidyno.meter.counter import Counter, Unavailable

POWERCAP = Path("/sys/class/powercap")


class RaplCounter(Counter):
    """The sum over sockets. Read it at least once for each wrap, which takes minutes."""

    shortest_window = 0.05  # it ticks about every millisecond
    idle_window = 0.1

    def __init__(self) -> None:
        # Cores are inside a package, "psys" is around it, and the mmio zones repeat it.
        zones = sorted(POWERCAP.glob("intel-rapl:*"))
        self._zones = [zone for zone in zones if _text(zone / "name").startswith("package")]
        if not self._zones:
            raise Unavailable(
                "there is no RAPL counter; it needs Linux on an Intel or AMD processor, "
                "and virtual machines usually hide it"
            )
        self._ranges = [_number(zone / "max_energy_range_uj") for zone in self._zones]
        self._last = self._read()
        self._microjoules = 0
        self._lock = threading.Lock()

    def _read(self) -> list[int]:
        return [_number(zone / "energy_uj") for zone in self._zones]

    def joules(self) -> float:
        with self._lock:
            readings = self._read()
            for now, last, span in zip(readings, self._last, self._ranges, strict=True):
                self._microjoules += now - last + (span if now < last else 0)
            self._last = readings
            return self._microjoules / 1e6


def _text(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip()
    except PermissionError:
        raise Unavailable(
            f"{path} is not readable; run as root, or give it read permission"
        ) from None
    except OSError as error:
        raise Unavailable(f"cannot read {path}: {error.strerror}") from None


def _number(path: Path) -> int:
    if not (text := _text(path)).isdecimal():
        raise Unavailable(f"{path} holds {text[:20]!r}, which is not a count of microjoules")
    return int(text)
