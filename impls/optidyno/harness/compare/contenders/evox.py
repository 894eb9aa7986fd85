"""EvoX under `torch.compile`. On a GPU it is also tried in a CUDA graph, and the faster is used."""

import time
from collections.abc import Callable
from typing import Any

import torch
from evox.algorithms import DE
from evox.problems.numerical import Rastrigin
from evox.workflows import StdWorkflow

from optidyno.core.errors import BackendUnavailable
from optidyno.harness.bench.de_contenders import Outcome, Prepared
from optidyno.harness.bench.de_workloads import MUTATION, PROBLEM, RECOMBINATION, Workload

_STRIDE = 20  # generations in a graph, and in each step below
_LAUNCH_BOUND_BYTES = 2**26  # with more, a graph saves nothing and would only hold memory


def prepare(workload: Workload) -> Prepared:
    if workload.device == "cuda" and not torch.cuda.is_available():
        raise BackendUnavailable("torch is installed without CUDA support")
    torch.set_default_device(workload.device)
    torch.set_default_dtype(getattr(torch, workload.dtype))
    torch.set_grad_enabled(False)
    lower, upper = (torch.full((workload.dim,), edge) for edge in (PROBLEM.low, PROBLEM.high))
    settings = {"differential_weight": MUTATION, "cross_probability": RECOMBINATION}
    workflow = StdWorkflow(DE(workload.population, lower, upper, **settings), Rastrigin())
    workflow.init_step()
    state, step = workflow.algorithm, torch.compile(workflow.step)
    torch.set_default_device(None)  # while set, it slows every torch call

    def stride() -> None:
        for _ in range(_STRIDE):
            step()

    def timed(advance: Callable[[], None], strides: int) -> tuple[float, float]:
        state.fit.min().item()  # waits for the device
        started = time.perf_counter()
        for _ in range(strides):
            advance()
        best = state.fit.min().item()
        return time.perf_counter() - started, best

    stride()
    ways = {"torch.compile": stride}
    if workload.device == "cuda" and workload.population_bytes < _LAUNCH_BOUND_BYTES:
        ways["torch.compile in a CUDA graph"] = _as_graph(stride, state)
    fastest = min(ways, key=lambda way: min(timed(ways[way], 1)[0] for _ in range(3)))
    ways[fastest]()  # a graph puts its own tensors back in place

    def run(seed: int) -> Outcome:
        torch.manual_seed(seed)
        state.pop.uniform_(PROBLEM.low, PROBLEM.high)
        state.fit.copy_(PROBLEM(state.pop))
        strides = max(workload.generations // _STRIDE, 1)
        seconds, best = timed(ways[fastest], strides)
        return Outcome(seconds, strides * _STRIDE * workload.population, best)

    return Prepared(run, fastest)


def _as_graph(stride: Callable[[], None], state: Any) -> Callable[[], None]:
    """A graph replays fixed addresses, so it ends by copying the state back to where it began."""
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
