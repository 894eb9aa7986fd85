"""What shrinking counts, and so which gates the annealer may build."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.circuits import gate_sets
from optidyno.boolgp.circuits import gates as g
from optidyno.core import checks
from optidyno.core.errors import InvalidInput

UNITS = {
    "ands": "AND gates",
    "ands+xors": "AND and XOR gates",
    "free-xors": "AND gates, with XORs free",
    "lut3": "three-input lookups",
    "gates": "gates",
}
# In 16: the links that are XORs, and those that are lookups.
_LINKS = {"ands": (4, 0), "ands+xors": (4, 0), "free-xors": (8, 0), "lut3": (2, 11)}
# An XOR is three ANDs, but it often shares one, and it carries a walk far.
_XOR_WEIGHTS = {"ands": 12, "free-xors": 2}
_XOR_COSTS = {"ands": 3, "free-xors": 0}


@dataclass(frozen=True)
class Cost:
    """A name from `UNITS`, with any limit on the circuit's gates and depth."""

    name: str
    gates: tuple[int, ...] | None = None
    max_depth: int | None = None

    @staticmethod
    def of(name: Any, gates: tuple[int, ...] | None, max_depth: int | None) -> "Cost":
        """Checks that they go together."""
        name = checks.one_of("cost", name, UNITS)
        if gates and name not in ("gates", "ands"):
            raise InvalidInput(
                f'cost="{name}" has its own gates; leave out gates, or count "gates"'
            )
        return Cost("ands+xors" if name == "gates" and not gates else name, gates, max_depth)

    @property
    def gate_set(self) -> tuple[int, ...]:
        """The only gates that the annealer may build, if inverters are not free to it."""
        is_translated = self.name == "ands" and self.max_depth is None
        if self.gates is None or (is_translated and gate_sets.is_complete(self.gates)):
            return ()
        return self.gates

    @property
    def of_xor(self) -> int:
        """What an XOR costs, where any other gate costs 1."""
        return _XOR_COSTS.get(self.name, 1)

    @property
    def splits_xors(self) -> bool:
        """Whether XORs are only a passing stage, after which each becomes three ANDs."""
        return self.name == "ands" and not self.gate_set

    @property
    def levelled_as(self) -> Literal["ands", "ands+xors", "lut3"]:
        """The gates that balancing may count as one level each."""
        if self.name == "lut3":
            return "lut3"
        has_xor = not self.gate_set or g.XOR in self.gate_set or g.XNOR in self.gate_set
        return "ands+xors" if has_xor and self.name != "ands" else "ands"

    @property
    def rules(self) -> b.Rules:
        """Its links end with the XORs, so that a chain can leave those out."""
        xor_weight, gates = _XOR_WEIGHTS.get(self.name, b.WEIGHT), self.gate_set
        if not gates:
            xors, lookups = _LINKS[self.name]
            links = [b.AND_LINK] * (16 - xors - lookups) + [b.LOOKUP_LINK] * lookups
            return b.Rules(
                np.array(links + [b.XOR_LINK] * xors, np.int32), xor_weight, True, 15, b.ANY
            )
        forms = gate_sets.AND_FORMS.items()
        ands = sum(1 << 2 * sign + flip for code, (flip, sign) in forms if code in gates)
        polarities = [sign for sign, code in enumerate((g.XOR, g.XNOR)) if code in gates]
        links = [b.AND_LINK] * 8 * bool(ands) + [b.IF_LINK] * 4 * (g.IF in gates)
        links += [b.NOT_LINK] * gate_sets.can_invert(gates) + [b.XOR_LINK] * 3 * bool(polarities)
        polarity = polarities[0] if len(polarities) == 1 else b.ANY
        return b.Rules(np.array(links, np.int32), xor_weight, False, ands, polarity)
