"""For an objective on batched tensors: it maps (members, dim) to (members,), on any device."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from optidyno.compiler.objective import Objective
from optidyno.core import rng
from optidyno.core.errors import BackendUnavailable, InvalidInput, ObjectiveError
from optidyno.de.backends import choices
from optidyno.de.backends.contract import Engine, Run
from optidyno.de.backends.numpy.adaptive import NumpyEngine
from optidyno.de.job import AdaptiveJob, Costs, Job, Task
from optidyno.de.methods.strategies import BEST, mutant

# The choices do not depend on the population, so many generations can share each small kernel.
_GENES_DRAWN_AT_ONCE = 2**22


class _Caller:
    """Calls the objective on its device."""

    def __init__(self, job: Task, objective: Objective) -> None:
        self._func, self._dtype = objective.require_python(), job.dtype
        self.device = _device_for(job)
        self.tensor = partial(torch.tensor, device=self.device)
        self._args = [self._as_argument(arg) for arg in objective.args]

    def _as_argument(self, arg: Any) -> Any:
        """NumPy arrays become tensors beside the population."""
        if type(arg) is not np.ndarray or arg.dtype.kind not in "biuf":
            return arg
        return self.tensor(arg.astype(self._dtype if arg.dtype.kind == "f" else arg.dtype))

    def of_tensor(self, trials: Any) -> Any:
        costs = self._func(trials.clone(), *self._args)
        if not torch.is_tensor(costs) or costs.numel() != len(trials) or costs.is_complex():
            got = (
                f"a {costs.dtype} tensor of shape {tuple(costs.shape)}"
                if torch.is_tensor(costs)
                else f"a {type(costs).__name__}"
            )
            raise ObjectiveError(
                f"the objective gets a tensor of shape {tuple(trials.shape)} and must return "
                f"a tensor with one real number for each row, not {got}"
            )
        costs = costs.detach().to(trials).reshape(-1)
        return costs.nan_to_num(torch.inf, torch.inf, -torch.inf)

    def of_array(self, points: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.of_tensor(self.tensor(points)).cpu().numpy())


class TorchRun(Run):
    def __init__(self, job: Job) -> None:
        self._job, self._caller = job, _Caller(job, job.problem.plain)
        if self._caller.device.type == "cpu":
            job.check_host_memory(copies=8)
        self._arange = partial(torch.arange, device=self._caller.device)
        self._tensor = self._caller.tensor
        self._lower, self._upper = map(self._tensor, (job.objective.lower, job.objective.upper))
        self._chances = self._tensor(choices.run_chances(job))
        self._points = self._lower.new_zeros((job.population, job.dim))
        self._costs = self._lower.new_full((job.population,), torch.inf)

    def advance(self, generations: int) -> None:
        target = self._job.target
        for trials in self._trials(self.generations + generations):
            costs = self._evaluate(trials)
            wins = costs <= self._costs
            self._points = torch.where(wins[:, None], trials, self._points)
            self._costs = torch.where(wins, costs, self._costs)
            self.generations += 1
            if target is not None and self._costs.min().item() <= target:
                break
        self.best_cost = self._costs.min().item()

    def _trials(self, end: int) -> Iterator[Any]:
        job, arange = self._job, self._arange
        if self.generations == 0:
            yield self._starting_points()
        at_once = max(_GENES_DRAWN_AT_ONCE // (job.population * job.dim), 1)
        for first in range(self.generations, end, at_once):
            keys = choices.member_keys(job, arange(first, min(first + at_once, end)), arange)
            donors = choices.donors(job, keys, arange)
            crossing = choices.crossing(job, keys, arange, self._chances, torch.int16)
            for crosses, *picks in zip(crossing, *donors, strict=True):
                yield torch.where(crosses, self._mutants(picks), self._points)

    def _starting_points(self) -> Any:
        job = self._job
        (keys,) = choices.member_keys(job, self._arange(1), self._arange)
        shares = rng.top_bits(rng.draw(keys, self._arange(job.dim)), 53).double() * 2.0**-53
        points = rng.between(shares, self._lower, self._upper)
        points = self._clip(points.to(self._lower.dtype))
        points[: len(job.x0)] = self._tensor(job.x0)
        return points

    def _mutants(self, picks: list[Any]) -> Any:
        rows = (
            self._costs.argmin()[None] if role == BEST else picks[role]
            for role in self._job.strategy.roles
        )
        terms = [self._points.index_select(0, each) for each in rows]
        return self._clip(mutant(terms, self._job.mutation))

    def _clip(self, points: Any) -> Any:
        return torch.fmin(torch.fmax(points, self._lower), self._upper)

    def _evaluate(self, trials: Any) -> Any:
        if not (problem := self._job.problem):
            return self._caller.of_tensor(trials)
        return self._tensor(problem.ranked(trials.cpu().numpy(), self._caller.of_array))

    def best_point(self) -> NDArray[Any]:
        point: NDArray[Any] = self._points[self._costs.argmin()].cpu().numpy().copy()
        return point

    def members(self, count: int) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._points[:count].cpu().numpy(), self._costs[:count].cpu().numpy()

    def restore(self, points: NDArray[Any], costs: NDArray[Any], generations: int) -> None:
        self._points, self._costs = self._tensor(points), self._tensor(costs)
        self.generations = generations


def _device_for(job: Task) -> Any:
    """As asked; or else where the objective's own tensors are; or else torch's default."""
    if job.device is None:
        for thing in (*job.objective.args, *job.problem.given.surroundings()):
            tensor = next(thing.parameters(), None) if isinstance(thing, torch.nn.Module) else thing
            if isinstance(tensor, torch.Tensor):
                return tensor.device
        return torch.get_default_device()
    device = torch.device(job.device)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise BackendUnavailable(
            f"torch has no device {job.device}; it needs a GPU and a CUDA build of torch"
        )
    return device


@contextmanager
def _in_torch(job: Task) -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(job.threads or threads)
    try:
        with torch.no_grad():
            yield
    except torch.OutOfMemoryError as error:
        raise InvalidInput(
            "the GPU ran out of memory; use a smaller population, or float32"
        ) from error
    finally:
        torch.set_num_threads(threads)


@contextmanager
def start(name: str, job: Job) -> Iterator[Run]:
    with _in_torch(job):
        yield TorchRun(job)


@contextmanager
def start_adaptive(name: str, job: AdaptiveJob) -> Iterator[Engine]:
    """Adaptive populations are small, so they stay in NumPy, and only the trials travel."""

    def caller_of(objective: Objective) -> Costs:
        return _Caller(job, objective).of_array

    with _in_torch(job):
        yield NumpyEngine(replace(job, call=caller_of(job.problem.plain)), caller_of)
