"""A move: one gate is rebuilt, so that no output changes on a case that matters.

Flipping the gate shows where it must be 0 and where 1: its goal. An existing literal that meets the
goal replaces it. Otherwise the move tries chains of links. A link is a new gate that lacks only its
last operand, and so passes a narrower goal on to that operand. A chain is kept if it adds no more
weight than the heat allows.
"""

from itertools import count

from optidyno.boolgp.backends.annealing import batch as b
from optidyno.boolgp.backends.annealing.reference.chain import Chain, Gate, apply, read

Goal = tuple[int, int]
"""The cases that must give 0, and those that must give 1."""


def _narrowed(goal: Goal, code: int, first: int, second: int) -> Goal:
    """The last operand's goal, given the values of the others."""
    low, high = apply(code, first, second, 0), apply(code, first, second, -1)
    passes, inverts = high & ~low, low & ~high
    return goal[0] & passes | goal[1] & inverts, goal[1] & passes | goal[0] & inverts


class Move:
    """A random gate of a chain, and what could be built in its place."""

    def __init__(self, chain: Chain) -> None:
        self.chain, self.rules, self.random = chain, chain.batch.rules, chain.random
        self.signal = list(chain.gates)[self.random(len(chain.gates))]
        self.gate, distances = chain.gates[self.signal], {self.signal: 0}
        for signal, gate in chain.gates.items():
            if reached := [distances[n >> 1] for n in gate.operands if n >> 1 in distances]:
                distances[signal] = max(reached) + chain.batch.delay
        self.downstream = list(distances)[1:]
        self.others = [signal for signal in chain.gates if signal not in distances]
        self.candidates = [*range(chain.fields[b.INPUTS]), *self.others]

        value, matters = chain.values[self.signal], 0
        flipped = chain.run(chain.values | {self.signal: ~value}, self.downstream)
        for literal, care in zip(chain.outputs, chain.cares, strict=True):
            matters |= (flipped[literal >> 1] ^ chain.values[literal >> 1]) & care
        self.goal = matters & ~value, matters & value

        self.arrivals, self.deadline = dict.fromkeys(chain.values, 0), b.NEVER
        if chain.is_timed:
            self.arrivals = chain.arrivals()
            for literal, due in zip(chain.outputs, chain.batch.deadlines[chain.number]):  # noqa: B905
                if literal >> 1 in distances:
                    self.deadline = min(self.deadline, int(due) - distances[literal >> 1])
            self.deadline = max(self.deadline, self.arrivals[self.signal])
        self.early = [
            (2 * signal + sign, chain.values[signal] ^ -sign)
            for signal in self.candidates
            if self.arrivals[signal] <= self.deadline
            for sign in (0, 1)
        ]
        """The literals that are in time, with their values."""

    def make(self, heat: int) -> None:
        chain, polarity = self.chain, b.ANY if self.rules.free_inverters else 0
        if not all(self.goal):
            return self._bypass(2 * (chain.batch.inputs + bool(self.goal[1])))
        if (literal := self._find(self.goal, polarity)) is not None:
            return self._bypass(literal)
        if chain.first_gate + len(chain.gates) + b.LINKS > chain.batch.gates.shape[1]:
            return None
        coins = self.random(2**30) | 2**30
        allowance = heat * ((coins & -coins).bit_length() - 1) // 16
        budget = chain.weight([each.code for each in chain.gates.values()]) + allowance
        rest = self._weight_with([])
        for _ in range(b.ATTEMPTS):
            if links := self._propose(rest, budget):
                return self._rebuild(links)
        return None

    def _covers(self, cases: int) -> list[int]:
        """The literals that are 1 on all those cases."""
        return [literal for literal, value in self.early if cases & value == cases]

    def _value(self, literal: int) -> int:
        return read(self.chain.values, literal)

    def _find(self, goal: Goal, polarity: int, skipped: int = -1) -> int | None:
        """A random literal that meets a goal."""
        covers = self._covers(goal[1])
        start = self.random(len(covers))
        for literal in covers[start:] + covers[:start]:
            is_allowed = polarity in (b.ANY, literal & 1) and literal >> 1 != skipped
            if is_allowed and not self._value(literal) & goal[0]:
                return literal
        return None

    def _weight_with(self, links: list[Gate]) -> int:
        """The circuit's, with these in the gate's place."""
        chain, operands = self.chain, [n for link in links for n in link.operands if n >= 0]
        kept = [chain.gates[signal] for signal in chain.needed(operands, without=self.signal)]
        return chain.weight([each.code for each in kept + links])

    def _propose(self, total: int, budget: int) -> list[Gate] | None:
        """`total` is the circuit's weight without the gate.

        Until the chain is built, each link's `last` is -2 plus its polarity.
        """
        goal, links = self.goal, list[Gate]()
        for level in range(b.LINKS):
            kind = self.rules.links[self.random(int(self.chain.fields[b.LINK_KINDS]))]
            weight = self.chain.weight([b.XOR if kind == b.XOR_LINK else b.AND])
            if total + weight > budget:
                return None
            if (link := self._link(kind, goal, level)) is None:
                return None
            if (total := self._weight_with([*links, link._replace(last=-1)])) > budget:
                return None
            goal = _narrowed(goal, link.code, self._value(link.first), self._value(link.second))
            literal = self._find(goal, link.last, -1 if level else self._repeat_of(link))
            if literal is not None:
                links.append(link._replace(last=literal))
                time = self.arrivals[literal >> 1]
                for each in reversed(links):
                    known = self.arrivals[each.first >> 1], self.arrivals[each.second >> 1]
                    time = max(time, *known) + self.chain.batch.delay
                return (
                    links if time <= self.deadline and self._weight_with(links) <= budget else None
                )
            links.append(link._replace(last=-2 + (link.last == 1)))
            goal = (goal[1], goal[0]) if link.last == 1 else goal
        return None

    def _repeat_of(self, link: Gate) -> int:
        """The signal with which this link would be the gate as it is, or -1."""
        own = self.gate.first >> 1, self.gate.last >> 1
        if link.code == self.gate.code < b.LOOKUP and link.first >> 1 in own:
            return sum(own) - (link.first >> 1)
        return -1

    def _link(self, kind: int, goal: Goal, level: int) -> Gate | None:
        """Its `last` is the polarity that the operand must have."""
        if kind == b.AND_LINK:
            return self._and_link(goal, level)
        if kind == b.NOT_LINK:
            one = 2 * (self.chain.batch.inputs + 1)
            return Gate(one, one, 0, b.NAND)
        first = self._nearby()
        if kind == b.XOR_LINK:
            return Gate(first, first, self.rules.xor_polarity, b.XOR)
        if kind == b.IF_LINK:
            side = self.random(2)
            cases = self._value(first ^ side)
            second = self._find((goal[0] & cases, goal[1] & cases), 0)
            return None if second is None else Gate(first, second, 0, (b.IF_THEN, b.IF_ELSE)[side])
        second, coins, table = self._nearby(), self.random(16), 0
        for cell in range(4):
            cases = self._value(first ^ (cell < 2)) & self._value(second ^ (cell % 2 == 0))
            zeros, ones = bool(goal[0] & cases), bool(goal[1] & cases)
            table |= (1 + (coins >> cell & 1) if zeros == ones else 3 * ones) << 2 * cell
        return None if first == second else Gate(first, second, b.ANY, b.LOOKUP + table)

    def _and_link(self, goal: Goal, level: int) -> Gate | None:
        gates, code = self.chain.gates, self.gate.code
        if level == 0 and code <= b.NAND and self.random(16) < b.KEEP:
            literal = self.gate.operands[2 * self.random(2)]
            while literal >> 1 in gates and gates[literal >> 1].code == literal & 1:
                if self.random(16) >= b.DESCEND:
                    break
                literal = gates[literal >> 1].operands[2 * self.random(2)]
        else:
            for_nand, for_and = self._covers(goal[0]), self._covers(goal[1])
            code = b.NAND if self.random(len(for_nand) + len(for_and)) < len(for_nand) else b.AND
            if not (covers := (for_and, for_nand)[code]):
                return None

            def loose(literal: int) -> int:  # the cases that it leaves to the last operand
                is_allowed = self.rules.ands >> 2 * code + (literal & 1) & 1
                return (self._value(literal) & goal[code]).bit_count() if is_allowed else b.NEVER

            entrants = [covers[self.random(len(covers))] for _ in range(b.TOURNAMENT)]
            literal = min(entrants, key=loose)
        if not self.rules.ands >> 2 * code + (literal & 1) & 1:
            return None
        return Gate(literal, literal, b.ANY if self.rules.free_inverters else literal & 1, code)

    def _nearby(self) -> int:
        """Most often a signal a little upstream of the gate, and otherwise any candidate."""
        if not self.random(4):
            return 2 * self.candidates[self.random(len(self.candidates))]
        signal = self.gate.operands[self.random(3)] >> 1
        while signal in self.chain.gates and not self.random(2):
            signal = self.chain.gates[signal].operands[self.random(3)] >> 1
        return 2 * signal

    def _bypass(self, literal: int) -> None:
        def rewired(old: int) -> int:
            return literal ^ (old & 1) if old >> 1 == self.signal else old

        chain = self.chain
        chain.outputs = list(map(rewired, chain.outputs))
        for signal in self.downstream:
            *operands, code = chain.gates[signal]
            first, second, last = map(rewired, operands)
            chain.gates[signal] = Gate(first, second, last, code)
        self._settle({})

    def _rebuild(self, links: list[Gate]) -> None:
        spare = (n for n in count(self.chain.first_gate) if n not in self.chain.gates)
        signals = [self.signal, *(next(spare) for _ in links[1:])]
        for place, below in enumerate(signals[1:]):
            links[place] = links[place]._replace(last=2 * below + links[place].last + 2)
        self._settle(dict(zip(reversed(signals), reversed(links), strict=True)))

    def _settle(self, new: dict[int, Gate]) -> None:
        """The new gates go after every candidate. Those that nothing needs are dropped."""
        chain, old = self.chain, self.chain.gates
        chain.gates = {n: old[n] for n in self.others} | new | {n: old[n] for n in self.downstream}
        chain.gates = {signal: chain.gates[signal] for signal in chain.needed([])}
        chain.run(chain.values, [*new, *self.downstream])
