"""EvoX under `torch.compile`. On a GPU it is also tried in a CUDA graph, and the faster is used."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from optidyno.core.backend import DEVICES, why_missing
from optidyno.core.errors import BackendUnavailable
from optidyno.harness.compare.contender import contender
from optidyno.harness.compare.counting import Answer
from optidyno.harness.compare.workload import timed
from optidyno.harness.compare.workloads.throughput import MUTATION, PROBLEM, RECOMBINATION

_STRIDE = 20  # generations in a graph, and in each step below
_LAUNCH_BOUND_GENES = 2**24  # with more, a graph saves nothing and would only hold memory


def _why_not() -> str | None:
    """EvoX is under the GPL, so no extra installs it."""
    return why_missing("evox", "peers") and "evox is not installed; run pip install evox"


@cache
def _compiled(population: int, dim: int, dtype: str, device: str) -> tuple[Any, Callable[[], None]]:
    """Its state, and the fastest way to advance that by a stride."""
    import torch
    from evox.algorithms import DE
    from evox.problems.numerical import Rastrigin
    from evox.workflows import StdWorkflow

    if device == "cuda" and not torch.cuda.is_available():
        raise BackendUnavailable("torch is installed without CUDA support")
    torch.set_default_device(device)
    torch.set_default_dtype(getattr(torch, dtype))
    torch.set_grad_enabled(False)
    lower, upper = (torch.full((dim,), edge) for edge in (PROBLEM.low, PROBLEM.high))
    settings = {"differential_weight": MUTATION, "cross_probability": RECOMBINATION}
    workflow = StdWorkflow(DE(population, lower, upper, **settings), Rastrigin())
    workflow.init_step()
    state, step = workflow.algorithm, torch.compile(workflow.step)
    torch.set_default_device(None)  # while set, it slows every torch call

    def stride() -> None:
        for _ in range(_STRIDE):
            step()

    def to_the_end(way: Callable[[], None]) -> None:
        way()
        state.fit.min().item()  # waits for the device

    stride()
    ways: list[Callable[[], None]] = [stride]
    if device == "cuda" and population * dim < _LAUNCH_BOUND_GENES:
        ways.append(_as_graph(stride, state))
    fastest = min(ways, key=lambda way: min(timed(partial(to_the_end, way))[0] for _ in range(3)))
    fastest()  # a graph puts its own tensors back in place
    return state, fastest


def _as_graph(stride: Callable[[], None], state: Any) -> Callable[[], None]:
    """A graph replays fixed addresses, so it ends by copying the state back to where it began."""
    import torch

    points, costs = state.pop, state.fit
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        stride()
        points.copy_(state.pop)
        costs.copy_(state.fit)

    def replay() -> None:
        state.pop, state.fit = points, costs
        graph.replay()

    return replay


@contender(
    "de.rand1bin",
    "evox",
    needs=("evox",),
    check=_why_not,
    devices=DEVICES,
    is_slow=True,
    setup="torch.compile",
)
def rand1bin(
    generations: int, population: int, dim: int, dtype: str, seed: int, device: str
) -> Any:
    import torch

    state, advance = _compiled(population, dim, dtype, device)
    torch.manual_seed(seed)
    state.pop.uniform_(PROBLEM.low, PROBLEM.high)
    state.fit.copy_(PROBLEM(state.pop))
    for _ in range(strides := generations // _STRIDE):
        advance()
    best = state.pop[state.fit.argmin()].cpu().numpy().copy()
    return Answer(best, None, (strides * _STRIDE + 1) * population)
