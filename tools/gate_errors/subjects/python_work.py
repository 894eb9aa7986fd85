"""Ten kinds of everyday work. A slowdown is planted by doing more rounds of one of them."""

import hashlib
import heapq
import json
import math
import random
import re
import zlib

from planted import FACTORS

_ROUNDS = 20
_chance = random.Random(0)
_numbers = [_chance.random() for _ in range(600)]
_words = [f"{_chance.getrandbits(32):x}" for _ in range(600)]
_text = " ".join(_words)
_records = [{"name": word, "size": len(word), "tags": [word] * 3} for word in _words[:50]]
_buffer = _chance.randbytes(4 << 20)


def _fibonacci(n: int) -> int:
    return n if n < 2 else _fibonacci(n - 1) + _fibonacci(n - 2)


WORK = {
    "allocate": lambda: [{"key": [word]} for word in _words],
    "arithmetic": lambda: sum(math.sin(x) * x for x in _numbers),
    "compress": lambda: zlib.compress(_text.encode()),
    "copy": lambda: bytearray(_buffer),
    "hash": lambda: hashlib.sha256(_buffer[:20_000]).digest(),
    "heap": lambda: heapq.nsmallest(10, _numbers),
    "json": lambda: json.loads(json.dumps(_records)),
    "recurse": lambda: _fibonacci(19),
    "regex": lambda: re.findall(r"[a-f]\d+", _text),
    "sort": lambda: sorted(_words),
}


def run(name: str) -> None:
    work = WORK[name]
    for _ in range(round(_ROUNDS * FACTORS.get(name, 1))):
        work()
