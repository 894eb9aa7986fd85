"""Every figure on which a peer is ahead, and every target that is missed."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from optidyno.harness import units
from optidyno.harness.compare.measures import Measure
from optidyno.harness.compare.store import Score, Target
from optidyno.harness.compare.workloads.fitting.further import SIMULATIONS
from optidyno.harness.report.cards import Table
from tools.figures import gate, objectives
from tools.figures.stored import Results, Run, best, newest

# These are not better for being higher or lower than a peer's, or they repeat another figure. A
# prior's `share_` and `extra_` are relative to the same contender's runs without it.
_NOT_CONTESTS = (
    "evaluations",
    "least_covered",
    "most_covered",
    "ratio_to_best_peer",
    "speed_ratio",
)
_OF_A_PRIOR = ("share_", "extra_")
_MOST_NAMED = 2
_LEAST_ERROR = 1e-12


def _each_model(results: Results) -> Iterator[Run]:
    """The further models as workloads of their own, since they differ too much to average."""
    keys = "fits_per_second", "good"
    for file, work in results.of("de", "further models"):
        for place, model in enumerate(SIMULATIONS if work.having(keys[0]) else ()):
            scores = [
                Score(each.name, each.is_peer, {key: each.runs[key][place] for key in keys})
                for each in work.having(keys[0])
            ]
            yield Run(file, replace(work, name=f"further models: {model}", scores=scores))


def _contests(results: Results) -> Iterator[tuple[Run, Measure, Score, Score]]:
    for run in (*results.runs, *_each_model(results)):
        if run.work.system != "gate" and (ours := run.work.ours):
            for each in run.work.measures:
                is_contest = each.key not in _NOT_CONTESTS and not each.key.startswith(_OF_A_PRIOR)
                peer = best((n for n in run.work.scores if n.is_peer), each)
                if is_contest and peer and each.key in ours.figures:
                    yield run, each, ours, peer


def behind(results: Results) -> Table:
    """For each figure: on how many workloads a peer is ahead, by any margin, and the worst."""
    names, losses = defaultdict(set), defaultdict(list)
    for run, shown, ours, peer in _contests(results):
        kind = run.work.system, shown.meaning
        names[kind].add(run.name)
        less, more = sorted(each.figures[shown.key] for each in (ours, peer))
        is_rounding = shown.key == "error" and more < _LEAST_ERROR
        if less < more and not is_rounding and best((ours, peer), shown) is peer:
            cells = run.name, ours.written(shown), f"{peer.name}: {peer.written(shown)}"
            losses[kind].append((less / more if more else 0, cells))
    rows = [
        [
            f"`{system}`: {meaning if meaning[:2].isupper() else meaning.lower()}",
            f"{len({n[0] for _, n in lost})} of {len(names[system, meaning])}",
            *min(lost)[1],
        ]
        for (system, meaning), lost in sorted(losses.items())
    ]
    return Table(["Figure", "Workloads lost", "The worst loss", "optidyno", "The peer"], rows)


def _annealing(results: Results) -> Iterator[tuple[str, Target]]:
    """These compare separate workloads, so the bench cannot judge them."""
    rates = {
        each.work.name.lower(): each.work.ours.figures["moves_per_second"]
        for each in newest(results.of("boolgp", "annealing"))
        if each.work.ours
    }
    for more, fewer, least in (("all cpu cores", "1 cpu core", 12), ("gpu", "all cpu cores", 5)):
        for name, rate in rates.items():
            place, _, circuit = name.partition(", ")
            if place == more and (base := rates.get(f"{fewer}, {circuit}")):
                goal = f"{more} ≥ {least}× {fewer}".replace("cpu ", "").replace("gpu", "GPU")
                yield circuit, Target(goal, rate / base, rate / base >= least)


def _targets(results: Results) -> dict[tuple[str, str], dict[str, Target]]:
    """By system and goal, and then by workload. The newest verdict counts."""
    found: dict[tuple[str, str], dict[str, Target]] = defaultdict(dict)
    judged = [(n.work.system, n.name, each) for n in results.runs for each in n.work.targets]
    for system, others in (
        ("boolgp", _annealing),
        ("de", objectives.targets),
        ("gate", gate.targets),
    ):
        judged += [(system, *each) for each in others(results)]
    for system, name, target in judged:
        found[system, target.goal][name] = target
    return found


def _measured(misses: dict[str, float]) -> str:
    """Each workload's figure; or of many, the words that their names share, and the range."""
    if len(misses) <= _MOST_NAMED:
        return "; ".join(f"{name}: {units.plain(value)}" for name, value in misses.items())
    first, *rest = (name.split() for name in misses)
    shared = " ".join(takewhile(lambda word: all(word in each for each in rest), first))
    ends = " to ".join(units.plain(end(misses.values())) for end in (min, max))
    return f"{shared.rstrip(',')}: {ends}".removeprefix(": ")


def missed(results: Results) -> Table:
    """A row for each goal that any workload misses."""
    rows, targets = [], _targets(results)
    for (system, goal), judged in sorted(targets.items()):
        if misses := {name: n.measured or 0 for name, n in judged.items() if not n.is_met}:
            rows.append(
                [f"`{system}`: {goal}", f"{len(misses)} of {len(judged)}", _measured(misses)]
            )
    verdicts = [each.is_met for judged in targets.values() for each in judged.values()]
    total = [["All targets", f"{verdicts.count(False)} of {len(verdicts)}", ""]] if verdicts else []
    return Table(["Target", "Missed on", "Measured"], rows + total)
