"""The Triton kernels that tuners are compared on, with their spaces, inputs and references."""

import math
from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl

from optidyno.nemo.autotuning.candidates import Candidates


@triton.jit
def matmul(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
    BLOCK_K: tl.constexpr,
    GROUP_M: tl.constexpr,
) -> None:
    """c = a @ b, row-major. Tiles go down GROUP_M rows before across, which shares b in L2."""
    in_a_group = GROUP_M * tl.cdiv(n, BLOCK_N)
    top, place = tl.program_id(0) // in_a_group * GROUP_M, tl.program_id(0) % in_a_group
    height = min(tl.cdiv(m, BLOCK_M) - top, GROUP_M)
    rows = (top + place % height) * BLOCK_M + tl.arange(0, BLOCK_M)
    columns = place // height * BLOCK_N + tl.arange(0, BLOCK_N)
    steps = tl.arange(0, BLOCK_K)
    left = a + (rows % m)[:, None] * k + steps[None, :]
    right = b + steps[:, None] * n + (columns % n)[None, :]
    total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
    for start in range(0, k, BLOCK_K):
        x = tl.load(left, mask=steps[None, :] < k - start, other=0.0)
        y = tl.load(right, mask=steps[:, None] < k - start, other=0.0)
        total = tl.dot(x, y, total)
        left += BLOCK_K
        right += BLOCK_K * n
    inside = (rows[:, None] < m) & (columns[None, :] < n)
    tl.store(c + rows[:, None] * n + columns[None, :], total.to(tl.float16), mask=inside)


@triton.jit
def attention(
    q: tl.tensor,
    k: tl.tensor,
    v: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    scale: tl.tensor,
    WIDTH: tl.constexpr,
    CAUSAL: tl.constexpr,
    BLOCK_M: tl.constexpr,
    BLOCK_N: tl.constexpr,
) -> None:
    """softmax(q kᵀ) v for each head, with a running maximum. Blocks must divide the length."""
    rows = tl.program_id(0) * BLOCK_M + tl.arange(0, BLOCK_M)
    head = tl.program_id(1) * length * WIDTH + tl.arange(0, WIDTH)[None, :]
    queries = tl.load(q + head + rows[:, None] * WIDTH)
    greatest = tl.full((BLOCK_M,), -1e30, tl.float32)
    weight = tl.zeros((BLOCK_M,), tl.float32)
    total = tl.zeros((BLOCK_M, WIDTH), tl.float32)
    end = (tl.program_id(0) + 1) * BLOCK_M if CAUSAL else length
    for start in range(0, end, BLOCK_N):
        columns = start + tl.arange(0, BLOCK_N)
        scores = tl.dot(queries, tl.trans(tl.load(k + head + columns[:, None] * WIDTH))) * scale
        if CAUSAL:
            scores = tl.where(rows[:, None] >= columns[None, :], scores, -1e30)
        raised = tl.maximum(greatest, tl.max(scores, 1))
        shares, shrink = tl.exp2(scores - raised[:, None]), tl.exp2(greatest - raised)
        values = tl.load(v + head + columns[:, None] * WIDTH)
        total = tl.dot(shares.to(tl.float16), values, total * shrink[:, None])
        greatest, weight = raised, weight * shrink + tl.sum(shares, 1)
    tl.store(out + head + rows[:, None] * WIDTH, (total / weight[:, None]).to(tl.float16))


class Call(NamedTuple):
    """A kernel's launch on one shape."""

    grid: Callable[[dict[str, Any]], tuple[int, ...]]
    arguments: tuple[Any, ...]
    output: Any
    expected: Any

    def is_right(self) -> bool:
        return bool(torch.allclose(self.output, self.expected, rtol=1e-2, atol=1e-2))


def _random(*shape: int) -> Any:
    return torch.randn(shape, dtype=torch.float16, device="cuda")


def matmul_call(shape: str) -> Call:
    """For a shape such as "256x4096x1024", which is m, n and k."""
    m, n, k = map(int, shape.split("x"))
    a, b = _random(m, k), _random(k, n) / math.sqrt(k)
    c = a.new_empty(m, n)

    def grid(meta: dict[str, Any]) -> tuple[int, ...]:
        return (triton.cdiv(m, meta["BLOCK_M"]) * triton.cdiv(n, meta["BLOCK_N"]),)

    return Call(grid, (a, b, c, m, n, k), c, a @ b)


def attention_call(shape: str) -> Call:
    """For a shape such as "32x4096x64 causal", which is the heads, the length and the width."""
    sizes, _, is_causal = shape.partition(" ")
    heads, length, width = map(int, sizes.split("x"))
    q, k, v, out = (_random(1, heads, length, width) for _ in range(4))
    expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=bool(is_causal))
    arguments = q, k, v, out, length, math.log2(math.e) / math.sqrt(width), width, bool(is_causal)
    return Call(lambda meta: (length // meta["BLOCK_M"], heads), arguments, out, expected)


class Subject(NamedTuple):
    """A kernel to tune."""

    kernel: Any
    space: dict[str, list[int]]
    key: list[str]
    call: Callable[[str], Call]
    shapes: tuple[str, ...]

    def configs(self) -> list[dict[str, int]]:
        """Every combination."""
        return [dict(zip(self.space, each, strict=True)) for each in product(*self.space.values())]

    def triton_configs(self) -> list[triton.Config]:
        """The same, as Triton's tuner takes them."""
        return Candidates.of_space(self.space, None, {}).configs()


_BLOCKS = [32, 64, 128, 256]
SUBJECTS = {
    "matmul": Subject(
        matmul,
        {"BLOCK_M": _BLOCKS, "BLOCK_N": _BLOCKS, "BLOCK_K": [32, 64, 128], "GROUP_M": [1, 8]}
        | {"num_warps": [4, 8], "num_stages": [2, 3, 4, 5]},
        ["m", "n", "k"],
        matmul_call,
        (
            "4096x4096x4096",
            "2048x2048x2048",
            "1024x1024x1024",
            "512x11008x4096",
            "64x8192x8192",
            "8192x3072x768",
            "256x4096x4096",
            "3072x1536x6144",
        ),
    ),
    "attention": Subject(
        attention,
        {"BLOCK_M": _BLOCKS, "BLOCK_N": [16, 32, 64, 128]}
        | {"num_warps": [4, 8, 16], "num_stages": [1, 2, 3, 4, 5]},
        ["length", "WIDTH", "CAUSAL"],
        attention_call,
        (
            "32x4096x64",
            "128x1024x64",
            "16x512x64",
            "32x4096x128 causal",
            "64x1024x128 causal",
            "8x2048x128 causal",
        ),
    ),
}
