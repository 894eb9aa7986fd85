"""CPU package energy from Linux's powercap interface to RAPL."""

import re
import threading
from pathlib import Path

from optidyno.meter.counter import Counter, Unavailable

POWERCAP = Path("/sys/class/powercap")
_PACKAGE = re.compile(r"package-(\d+)(-die-\d+)?")
_SLACK = 1e-5  # of a counter's range: a joule or two, which is a few ticks


class _Zone:
    """One counter, which wraps."""

    def __init__(self, folder: Path) -> None:
        self._file, self.range = folder / "energy_uj", _number(folder / "max_energy_range_uj")
        self.last = _number(self._file)

    def advance(self) -> int:
        """Reads it, and gives the microjoules since the last read."""
        before, self.last = self.last, _number(self._file)
        return self.last - before + (self.range if self.last < before else 0)


class _Package:
    """A socket, with one zone or one for each die.

    Each die of Intel's Cascade Lake-AP has its own counter. AMD's dies share one, which Linux
    lists for each of them before 6.12. So a die counts only once it has differed from the first.
    """

    def __init__(self, folders: list[Path]) -> None:
        self._first, *self._alike = map(_Zone, folders)
        self._distinct: list[_Zone] = []

    def advance(self) -> int:
        first = self._first
        total = first.advance() + sum(each.advance() for each in self._distinct)
        if not self._alike:
            return total
        # A copy that is read between two reads of the first lies between them.
        before, gains = first.last, [each.advance() for each in self._alike]
        meanwhile, slack = first.advance(), _SLACK * first.range
        for zone, gain in zip(list(self._alike), gains, strict=True):
            if (zone.last - before + slack) % first.range > meanwhile + 2 * slack:
                self._alike.remove(zone)
                self._distinct.append(zone)
                total += gain
        return total + meanwhile


class RaplCounter(Counter):
    """The sum over sockets."""

    shortest_window = 0.05  # it ticks about every millisecond
    idle_window = 0.1
    read_period = 1.0  # a wrap takes minutes

    def __init__(self) -> None:
        # Cores are inside a package, "psys" is around it, and the mmio zones repeat it.
        packages: dict[str, list[Path]] = {}
        for folder in sorted(POWERCAP.glob("intel-rapl:*")):
            if found := _PACKAGE.fullmatch(_text(folder / "name")):
                packages.setdefault(found[1], []).append(folder)
        if not packages:
            raise Unavailable(
                "there is no RAPL counter; it needs Linux on an Intel or AMD processor, "
                "and virtual machines usually hide it"
            )
        self._packages = list(map(_Package, packages.values()))
        self._microjoules = 0
        self._lock = threading.Lock()

    def joules(self) -> float:
        with self._lock:
            self._microjoules += sum(each.advance() for each in self._packages)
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
