"""Classes of nodes that no simulated case tells apart, up to inversion."""

import random
from collections.abc import Callable

_BATCH = 64
"""How many counterexamples are simulated together."""
_NEIGHBOURS = 16
_WIDTH = _BATCH * _NEIGHBOURS
_RANDOM_ROUNDS = 3


class Candidates:
    """It only guesses, and every merge is proved elsewhere.

    A counterexample splits its own class at once, by evaluating only the nodes that are asked
    about. It splits the other classes when its batch is full.
    """

    def __init__(
        self,
        inputs: int,
        fanins: list[tuple[int, int]],
        pairs: list[tuple[int, int]],
        pause: Callable[[], None],
    ) -> None:
        self.refutation: int | None = None
        """A simulated case on which a pair of outputs differ."""
        self._inputs, self._fanins, self._pairs, self._pause = inputs, fanins, pairs, pause
        self._random = random.Random(0)
        self._flips = [self._sparse_word() for _ in range(inputs)]
        self._phases = [0] * (inputs + 1)  # the values when every input is 0
        for a, b in fanins[inputs + 1 :]:
            self._phases.append((self._phases[a >> 1] ^ a) & (self._phases[b >> 1] ^ b) & 1)
        self._classes = [0] * len(fanins)
        self._members = list(range(len(fanins)))
        self._heads: dict[int, int] = {}
        self._splits: dict[int, tuple[dict[int, int], int]] = {}
        self._pending: list[int] = []
        for _ in range(_RANDOM_ROUNDS):
            self._simulate([self._random.getrandbits(_WIDTH) for _ in range(inputs)])
        self._pending = [0, 2**inputs - 1]  # wide ANDs and long carries hardly show at random
        self.refine()

    def restart(self, nodes: list[int]) -> None:
        """Begins a pass over these nodes."""
        self.refine()
        self._members, self._heads = [*range(self._inputs + 1), *nodes], {}
        for node in range(self._inputs + 1):
            self.match(node)

    def match(self, node: int) -> int:
        """The literal that it seems to equal, of the first node of its class to be asked about."""
        head = self._heads.setdefault(self._class_of(node), node)
        return 2 * head + (self._phases[head] ^ self._phases[node])

    def split(self, node: int, case: int) -> None:
        """Takes in a case on which the node differs from its match."""
        key = self._class_of(node)
        values = {0: 0} | {place + 1: case >> place & 1 for place in range(self._inputs)}
        self._splits[key] = values, len(self._fanins) + 2 * len(self._splits)
        self.match(self._heads.pop(key))
        self._pending.append(case)
        if len(self._pending) >= _BATCH:
            self.refine()

    def refine(self) -> bool:
        """Simulates the waiting counterexamples and cases near them. False if there are none."""
        if not self._pending:
            return False
        share = _BATCH // len(self._pending) * _NEIGHBOURS
        self._random.shuffle(self._flips)
        rows = self._flips.copy()
        for place, case in enumerate(self._pending):
            block = (1 << share) - 1 << share * place
            rows = [row ^ block if case >> n & 1 else row for n, row in enumerate(rows)]
        self._simulate(rows)
        heads = sorted(self._heads.values())
        self._pending, self._splits, self._heads = [], {}, {}
        for node in heads:
            self._heads.setdefault(self._classes[node], node)
        return True

    def _sparse_word(self) -> int:
        """A bit is set with a chance of 1/8 to 1/128, but never a counterexample's own bit."""
        firsts = ((1 << _WIDTH) - 1) // ((1 << _NEIGHBOURS) - 1)
        word = ~firsts
        for spared in (0, 0, 0, 4, 8, 12, 14):
            word &= self._random.getrandbits(_WIDTH) | firsts * ((1 << spared) - 1)
        return word

    def _simulate(self, rows: list[int]) -> None:
        self._pause()
        ones = (1 << _WIDTH) - 1
        values = [0, *rows]
        for a, b in self._fanins[len(values) :]:
            x, y = values[a >> 1], values[b >> 1]
            values.append((x ^ ones if a & 1 else x) & (y ^ ones if b & 1 else y))
        for a, b in self._pairs:
            if wrong := values[a >> 1] ^ values[b >> 1] ^ ones * ((a ^ b) & 1):
                bit = wrong.bit_length() - 1
                self.refutation = sum((row >> bit & 1) << n for n, row in enumerate(rows))
                break
        classes, phases = self._classes, self._phases
        numbers: dict[tuple[int, int], int] = {}
        for node in self._members:
            key = classes[node], values[node] ^ ones if phases[node] else values[node]
            classes[node] = numbers.setdefault(key, node)
        shared = {classes[node] for node in self._members if classes[node] != node}
        self._members = [node for node in self._members if classes[node] in shared]

    def _class_of(self, node: int) -> int:
        key = self._classes[node]
        while key in self._splits:
            values, first = self._splits[key]
            key = first + (self._evaluate(node, values) ^ self._phases[node])
        return key

    def _evaluate(self, root: int, values: dict[int, int]) -> int:
        """Adds to `values` only the nodes that decide the root."""
        stack = [] if root in values else [root]
        while stack:
            for literal in reversed(self._fanins[stack[-1]]):
                if (value := values.get(literal >> 1)) is None:
                    stack.append(literal >> 1)
                    break
                if value == literal & 1:
                    values[stack.pop()] = 0
                    break
            else:
                values[stack.pop()] = 1
        return values[root]
