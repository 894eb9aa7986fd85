import math
from itertools import product

PREFER = [("time", 0.2), "power"]
GRID = {"a": list(range(12)), "b": [1, 2, 4, 8, 16, 32], "kind": ["plain", "fused"]}


def kernel_like(config):
    """Fastest at a=8, b=8 and fused, where it also draws the most."""
    a, b = config["a"], math.log2(config["b"])
    time = 1 + 0.04 * (a - 8) ** 2 + 0.15 * (b - 3) ** 2 + 0.5 * (config["kind"] == "plain")
    return {"time": time, "power": 100 + 10 * a + b}


ANSWER = {"a": 6, "b": 8, "kind": "fused"}


def every(space):
    return [dict(zip(space, each, strict=True)) for each in product(*space.values())]


class Counted:
    def __init__(self, objective):
        self.objective, self.calls = objective, []

    def __call__(self, config):
        self.calls.append(tuple(config.values()))
        return self.objective(config)


def tried(found):
    return [each.config for each in found.trials]
