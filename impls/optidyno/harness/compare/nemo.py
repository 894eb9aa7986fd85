"""What `optidyno bench nemo` runs, with its targets."""

import statistics
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from optidyno import nemo
from optidyno.core.backend import benched, why_missing
from optidyno.harness.bench import nemo_runs as runs
from optidyno.harness.bench.findings import Entry, Findings, Request, Step, Target
from optidyno.harness.bench.nemo_runs import KERNEL_TUNER, OPTUNA
from optidyno.harness.bench.nemo_tables import MATMUL, Source, public_sources, truth_of
from optidyno.harness.bench.peers import kernel_tuner, optuna
from optidyno.harness.bench.pools import one_thread_each

_DEFAULT, _BASELINES = "model", ("random", "parego")
_TABLE_SEEDS, _PUBLISHED_SEEDS, _TIMED_SEEDS, _QUICK_SEEDS = 40, 30, 3, 5
_HEAT_SEEDS, _FINALISTS = 8, 2
_LEAST_HITS, _MOST_SECONDS = 0.85, 0.02


@dataclass(frozen=True, kw_only=True)
class Row(Entry):
    """Means over the seeds."""

    setup: str = ""
    runs: dict[str, list[Any]] = field(default_factory=dict)
    """Each figure, by seed."""
    hit_rate: float | None = None
    slowdown: float | None = None
    """The answer's time over the table's best."""
    quality: float | None = None
    efficiency: float | None = None
    seconds: float | None = None


Comparison = Findings[Row]


def _row(contender: str, done: Sequence[dict[str, Any]], **others: Any) -> Row:
    by_name = {name: [run[name] for run in done] for name in done[0]}
    known = {name: [n for n in values if n is not None] for name, values in by_name.items()}
    means: dict[str, Any] = {
        name: statistics.fmean(values) for name, values in known.items() if values
    }
    return Row(contender=contender, runs=by_name, **means, **others)


def _best_of(
    pool: Executor, source: Source, peer: str, settings: Sequence[tuple[str, ...]], seeds: int
) -> Row:
    """Every setting runs the first seeds, and the best few run the rest."""
    if reason := why_missing(peer, "peers"):
        return Row(contender=peer, is_peer=True, skipped=reason)
    done: dict[tuple[str, ...], list[dict[str, Any]]] = {each: [] for each in settings}

    def row(setting: tuple[str, ...]) -> Row:
        return _row(peer, done[setting], is_peer=True, setup=", ".join(setting))

    def rank(setting: tuple[str, ...]) -> tuple[float, float]:
        return -(row(setting).hit_rate or 0), row(setting).slowdown or 0

    for chosen in (range(seeds)[:_HEAT_SEEDS], range(seeds)[_HEAT_SEEDS:]):
        started = [pool.map(partial(runs.on_table, source, peer, n), chosen) for n in settings]
        for setting, results in zip(settings, started, strict=True):
            done[setting] += results
        settings = sorted(settings, key=rank)[:_FINALISTS]
    return row(settings[0])


def _table(pool: Executor, source: Source, is_quick: bool) -> Comparison:
    truth, seeds = truth_of(source), _QUICK_SEEDS if is_quick else _TABLE_SEEDS
    rows = [
        _row(each, list(pool.map(partial(runs.on_table, source, each, ()), range(seeds))))
        for each in benched("nemo", "cpu")
        if each != "parego"  # its starting design alone would spend most of these budgets
    ]
    if len(source.metrics) > 1:
        rows += [_best_of(pool, source, OPTUNA, [(each,)], seeds) for each in optuna.SAMPLERS]
    hits, targets = rows[0].hit_rate or 0, []
    if not is_quick:
        settings = kernel_tuner.settings(len(source.metrics))
        rows.append(_best_of(pool, source, KERNEL_TUNER, settings, seeds))
        targets.append(Target(f"hit rate ≥ {_LEAST_HITS}", hits, hits >= _LEAST_HITS))
    return Comparison(f"{source.name}, {truth.budget} of {len(truth.costs):,}", rows, targets)


def _published(pool: Executor, name: str) -> Comparison:
    started = {
        each: pool.map(partial(runs.on_published, name, each), range(_PUBLISHED_SEEDS))
        for each in benched("nemo", "cpu")
    }
    rows = {each: _row(each, list(done)) for each, done in started.items()}
    ratios = {n: (rows[_DEFAULT].quality or 0) / (rows[n].quality or 1e-300) for n in _BASELINES}
    targets = [Target(f"quality over {n}'s < 1", each, each < 1) for n, each in ratios.items()]
    evaluations = nemo.problems.PUBLISHED[name].max_evals
    return Comparison(f"{name}, {evaluations} evaluations", list(rows.values()), targets)


def _own_time(work: Source | str, seeds: int) -> list[Comparison]:
    row = _row(_DEFAULT, [{"seconds": runs.seconds_each(work, seed)} for seed in range(seeds)])
    seconds = row.seconds or 0
    target = Target(f"≤ {_MOST_SECONDS} s an evaluation", seconds, seconds <= _MOST_SECONDS)
    return [Comparison(f"own time, {getattr(work, 'name', work)}", [row], [target])]


def _in_a_pool(work: Callable[..., Comparison], *args: object) -> list[Comparison]:
    with one_thread_each() as pool:
        return [work(pool, *args)]


def plan(request: Request) -> list[Step]:
    if request.device == "cuda":
        return []
    sources = [MATMUL, *(public_sources(request.data) if request.data else ())]
    for source in sources:  # so that a missing one is reported before any work is done
        truth_of(source)
    steps: list[Callable[[], list[Comparison]]]
    if request.is_quick:
        steps = [partial(_own_time, MATMUL, 1), partial(_in_a_pool, _table, MATMUL, True)]
    else:
        timed: list[Source | str] = [*sources[:2], runs.VAST, "dtlz2a"]
        steps = [partial(_own_time, each, _TIMED_SEEDS) for each in timed]
        steps += [partial(_in_a_pool, _table, each, False) for each in sources]
        steps += [partial(_in_a_pool, _published, each) for each in nemo.problems.PUBLISHED]
    return [Step("cpu", each) for each in steps]
