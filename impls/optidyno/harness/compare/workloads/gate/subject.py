"""The package that slowdowns are planted in. `FACTORS` multiplies each kind's rounds."""

import difflib
import pickle
import sqlite3
import tomllib
from collections.abc import Callable
from fractions import Fraction
from xml.etree import ElementTree

FACTORS: dict[str, float] = {}

_ROUNDS = 100
_ORDERS = [(number, f"item {number % 7}", number * 1.5) for number in range(60)]
_XML = "".join(f'<order id="{n}"><name>{name}</name></order>' for n, name, _ in _ORDERS[:15])
_database = sqlite3.connect(":memory:")
_database.execute("create table orders (id, name, price)")
_database.executemany("insert into orders values (?, ?, ?)", _ORDERS)

WORK: dict[str, Callable[[], object]] = {
    "diff": lambda: difflib.SequenceMatcher(None, "a slow commit", "a slower comet").ratio(),
    "fractions": lambda: sum(Fraction(1, n) for n in range(1, 14)),
    "pickle": lambda: pickle.loads(pickle.dumps(_ORDERS)),
    "sqlite": lambda: list(_database.execute("select name, sum(price) from orders group by name")),
    "toml": lambda: tomllib.loads('[server]\nname = "one"\nports = [80, 443]\n'),
    "xml": lambda: [each.text for each in ElementTree.fromstring(f"<a>{_XML}</a>").iter("name")],
}


def run(name: str) -> None:
    work = WORK[name]
    for _ in range(round(_ROUNDS * FACTORS.get(name, 1))):
        work()
