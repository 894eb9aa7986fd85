"""They use only Triton's built-ins, so that the interpreter can be turned on after its import."""

import pytest

triton = pytest.importorskip("triton")
torch = pytest.importorskip("torch")
tl = triton.language

SIZE = 256


def double(out, x, n, BLOCK: tl.constexpr, HOW: tl.constexpr = 0, EVEN: tl.constexpr = False):
    """HOW=1 writes only half, 2 is a little wrong, and 3 does not compile."""
    tl.static_assert(HOW != 3, "on purpose")
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = places < (n // 2 if HOW == 1 else n)
    value = tl.load(x + places) if EVEN else tl.load(x + places, mask=inside)
    tl.store(out + places, value * (2.1 if HOW == 2 else 2.0), mask=inside)


def add_to(out, x, n, BLOCK: tl.constexpr, HOW: tl.constexpr = 0):
    places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out + places, tl.load(x + places, mask=places < n) + HOW, mask=places < n)


def configs(*blocks, **options):
    return [triton.Config({"BLOCK": each}, **options) for each in blocks]


def launch(kernel, device, n=SIZE, out=None, dtype=torch.float32, **keywords):
    """Returns the output, and the input."""
    x = torch.arange(1, n + 1, device=device).to(dtype)
    out = torch.zeros_like(x) if out is None else out
    kernel[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](out, x, n, **keywords)
    return out, x


class Bench:
    """A `do_bench` that takes its times from a function of what was launched."""

    def __init__(self, milliseconds=lambda named: 1 + abs(named["BLOCK"] - 64)):
        self._milliseconds, self.timed = milliseconds, []

    def watch(self, kernel):
        kernel.add_pre_run_hook(lambda *args, **named: setattr(self, "_named", named))
        return kernel

    def __call__(self, call, quantiles):
        call()
        self.timed.append(self._named)
        return [self._milliseconds(self._named)] * len(quantiles)
