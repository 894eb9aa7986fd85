"""The manual's tables. Each function is named by a page, and reads only stored results."""

import json
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from optidyno.harness import machine, units
from optidyno.harness.compare import store
from optidyno.harness.compare.measures import Measure, measure
from optidyno.harness.compare.store import Comparison
from optidyno.harness.compare.workloads.fitting.further import SIMULATIONS
from optidyno.harness.compare.workloads.nemo.budgets import KERNEL_TUNER
from optidyno.harness.report import peers, published, sources
from optidyno.harness.report.cards import Card, Table, pivot
from tools import records

ROOT = Path(__file__).parents[1]
RESULTS = ROOT / "results"
Cell = tuple[str, str, str]

RATE, FITS, GPOPS = "evaluations_per_second", "fits_per_second", "operations_per_second"
GP, TPE = "optuna GPSampler", "optuna TPESampler"
MOVES = "moves_per_second"
DEAP, STACK = "deap gp.compile", "numba stack machine"

_HEADLINES = {
    "Differential evolution, one core": ("de", RATE, "core, default"),
    "A fit to 200,000 points, one core": ("de", RATE, "core, costly: two peaks"),
    "A fit to 200,000 points, {gpu}": ("de", RATE, "GPU, costly: two peaks"),
    "rand1bin, which is not the default, one core": ("de", RATE, "core, float64, 256 ×"),
    "rand1bin, 256 members, {gpu}": ("de", RATE, "GPU, float32, 256 ×"),
    "rand1bin, 2²⁰ members, {gpu}": ("de", RATE, "float32, 1048576"),
    "Damped waves with no starting guess, one core": (
        "de",
        FITS,
        "core, fitting 10,000 damped",
        "scipy curve_fit",
    ),
    "Ten further models with no starting guess, one core": ("de", FITS, "further models"),
    "100,000 decays with no starting guess, {gpu}": ("de", FITS, "GPU, fitting 100,000 decays"),
    "One small fit, one core": ("de", "seconds_per_fit", "fitting one decay"),
    "NIST's hard fits by de.fit, 40 runs from bounds alone": ("de", "solved", "Fitting NIST's"),
    "BBOB, 10 variables, 1,000 evaluations": ("de", "share", "D=10, 100D"),
    "BBOB, 10 variables, 10,000 evaluations": ("de", "share", "D=10, 1000D"),
    "BBOB, 10 variables, 100,000 evaluations": ("de", "share", "D=10, 10000D"),
    "NIST's hard fits, 40 runs of 100,000 evaluations": (
        "de",
        "solved",
        "NIST's hard fits, 40 runs of",
    ),
    "Genetic programming, one core": ("boolgp", GPOPS, "evaluating mux37", DEAP),
    "Genetic programming, beside an interpreter": ("boolgp", GPOPS, "evaluating mux37", STACK),
    "Truth tables, 15 s each on one core": ("boolgp", "size_ratio", "Truth tables"),
    "Netlists and covers, 60 s each on one core": ("boolgp", "size_ratio", "Netlists"),
    "A study of 300 trials and 20 parameters, one core": (
        "bayes",
        "seconds",
        "300 trials, D=20",
        GP,
    ),
    "That study, beside Optuna's default": ("bayes", "seconds", "300 trials, D=20", TPE),
}
"""The README's table and picture: a system, a figure, part of a workload's name, and any peer."""


@cache
def _evidence() -> sources.Evidence:
    return sources.gather([RESULTS])


def _stored(name: str) -> Any:
    (path,) = RESULTS.glob(f"*/{name}.json5")
    return json.loads(path.read_bytes())


@cache
def _files() -> list[tuple[Path, Any]]:
    """The bench files, oldest first."""
    paths = sorted((RESULTS / sources.COMPARISONS).glob("*.json5"))
    parsed = ((each, json.loads(each.read_bytes())) for each in paths)
    return sorted((n for n in parsed if "systems" in n[1]), key=lambda each: each[1]["date"])


@cache
def _comparisons() -> list[Comparison]:
    return [each for _, stored in _files() for each in store.read(stored)]


def _card(work: Comparison) -> str:
    """Such as H100."""
    return next(iter(re.findall(r"\b[A-Z]+\d\w*", work.machine)), work.machine)


def _with(system: str, key: str, part: str = "", peer: str = "") -> list[Comparison]:
    """The newest of each workload that has that figure, that part in its name, and that peer."""
    newest = {
        each.name: replace(each, name=each.name.replace("GPU", _card(each)))
        for each in _comparisons()
        if each.system == system and each.having(key) and part in each.name
        if not peer or any(n.name == peer and not n.reasons.get("skipped") for n in each.scores)
    }
    return list(newest.values())


def _lead(system: str, key: str, part: str, peer: str = "") -> peers.Lead | None:
    """Over that peer, or else over the best."""
    found = (
        replace(each, scores=[n for n in each.scores if not (peer and n.is_peer) or n.name == peer])
        for each in _with(system, key, part, peer)
    )
    return next(peers.leads(list(found)), None)


def _verdicts(workloads: Sequence[Comparison]) -> Iterable[Cell]:
    for each in workloads:
        verdicts = (f"{n.goal}: {'met' if n.is_met else 'missed'}" for n in each.targets)
        yield each.name, "Target", "; ".join(verdicts)


def _cells(workloads: Sequence[Comparison], *keys: str) -> Iterable[Cell]:
    """A row for each workload, and a column for each contender."""
    for each in workloads:
        for score in each.having(keys[0]):
            figures = (score.written(measure(each.system, n)) for n in keys if n in score.figures)
            yield each.name, score.name, ", ".join(figures)


def _judged(workloads: Sequence[Comparison], *keys: str) -> Table:
    return pivot("", [*_cells(workloads, *keys), *_verdicts(workloads)])


def _by_measure(workloads: Sequence[Comparison], *keys: str) -> Table:
    cells = [
        (f"{each.name}: {score.name}", figure.heading, score.written(figure))
        for each in workloads
        for figure in each.measures
        if figure.key in keys
        for score in each.having(figure.key)
    ]
    return pivot("", cells)


def _of(card: Card) -> Table:
    return Table([f"{card.title}; {card.subtitle}", *card.table.headings[1:]], card.table.rows)


def _transposed(cells: Iterable[Cell]) -> Table:
    return pivot("", ((column, row, text) for row, column, text in cells))


def files() -> Table:
    """Those that say how they were made."""
    rows = []
    for path, stored in _files():
        if "command" in stored:
            ran = (n for each in stored["systems"].values() for work in each for n in work["rows"])
            versions = {
                n["contender"].removeprefix("plain ").split()[0].rstrip(","): n["version"]
                for n in ran
                if n["is_peer"] and n["runs"]
            }
            works = [work for each in stored["systems"].values() for work in each]
            devices = {"gpu" if work.get("device") == "cuda" else "cpu" for work in works}
            parts = " and ".join(machine.hardware(stored["machine"], (n,)) for n in sorted(devices))
            libraries = ", ".join(f"{n} {each}" for n, each in versions.items())
            hardware = f"{parts}; {libraries}".strip("; ")
            link = f"[{path.stem}](../{path.relative_to(ROOT)})"
            rows.append([link, hardware, f"`{stored['command']}`", f"`{stored['commit']!s:.7}`"])
    return Table(["File", "Hardware and peers", "Command", "Commit"], rows)


def _verdict(ours: float, theirs: float) -> str:
    """Where more is better. Within 1% counts as level."""
    is_level = abs(ours - theirs) <= 0.01 * abs(theirs)
    return "level" if is_level else "ahead" if ours > theirs else "**behind**"


def leads() -> dict[str, peers.Lead]:
    """Those of the README that have been measured."""
    found = ((label, _lead(*each)) for label, each in _HEADLINES.items())
    return {label.format(gpu=_card(each.workload)): each for label, each in found if each}


def _headline_row(label: str, found: peers.Lead) -> list[str]:
    sign = 1 if found.measure.higher_is_better else -1
    verdict = _verdict(sign * found.ours, sign * found.theirs)
    verdict += f", {units.times(found.speed)}" if found.speed else ""
    ours, theirs = (
        score.written(found.measure)
        + "".join(
            f", {score.written(measure('de', n))} {n}"
            for n in ("right", "good")
            if n in score.figures
        )
        for score in (found.workload.ours, found.workload.best_peer)
    )
    if found.peer == DEAP:
        theirs += (
            f"; compiling is {_compiling(_with('boolgp', GPOPS, 'mux37', DEAP)[0])} of its time"
        )
    return [label, found.measure.meaning, ours, f"{found.peer}: {theirs}", verdict]


def _ranked_row(label: str, system: str, key: str, part: str = "") -> list[str]:
    """By a figure of which less is better."""
    (work,), shown = _with(system, key, part), measure(system, key)
    ranked = sorted(work.having(key), key=lambda score: score.figures[key])
    mine, best = (next(n for n in ranked if n.is_peer == is_peer) for is_peer in (False, True))
    cells = mine.written(shown), f"{best.name}: {best.written(shown)}"
    return [label, shown.meaning, *cells, _verdict(best.figures[key], mine.figures[key])]


def headline() -> Table:
    """In words that stand without the rest of the manual. What was not measured has no row."""
    rows = [_headline_row(*each) for each in leads().items()]
    for peer in (GP, TPE):
        for each in _with("bayes", "regret_ratio", "D=all", peer):
            ratios = {score.name: score.figures.get("regret_ratio", 1) for score in each.scores}
            ratio = ratios["numba"] / ratios[peer]
            cells = f"{ratio:.2f}×", f"{peer}: 1×", _verdict(1, ratio)
            rows.append(["Studies of 100 trials, on 15 problems", "Regret", *cells])
    for kind in ("conditional", "pruned", "widened"):
        work = _with("bayes", "baseline_ratio", f"{kind} studies")[0]
        ratio = next(n.figures["baseline_ratio"] for n in work.scores if n.name == "numba")
        cells = f"{ratio:.2g}×", "the better TPESampler: 1×", _verdict(1, ratio)
        rows.append([f"{kind.title()} studies", "Regret", *cells])
    rows.append(_ranked_row("Tuning scikit-learn's models, 50 trials", "bayes", "mean_rank"))
    tuned = list(peers.leads(_with("nemo", "hit_rate")))
    ours, theirs = (
        statistics.fmean(each) for each in zip(*((n.ours, n.theirs) for n in tuned), strict=True)
    )
    cells = f"{ours:.0%}", f"the best for each table: {theirs:.0%}", _verdict(ours, theirs)
    rows.append([f"Tuning, on {len(tuned)} tables", "Runs that find the best trade-off", *cells])
    for label, key, part in (
        ("Tuning Triton attention from a cold cache, H200", "tuning_seconds", "Triton attention"),
        ("Tuning a Triton matrix product, 30 evaluations", "after_30", "budgets, Triton matmul"),
    ):
        rows.append(_ranked_row(label, "nemo", key, part))
    for label, figure, work, count, total, sign in (
        ("by time", "7% slowdowns caught", "7% slowdowns by time", "caught", "planted", 1),
        ("by count", "3% slowdowns caught", "3% slowdowns by count", "caught", "planted", 1),
        ("by time", "Red runs on identical code", "identical code by time", "red", "gates", -1),
    ):
        shares = {
            who: (sign * n[count] / n[total], f"{n[count]:.0f} of {n[total]:.0f}")
            for (name, who), n in _gate_totals().items()
            if name == f"{work}, idle"
        }
        own, peer = shares.pop("optidyno"), max(shares, key=shares.__getitem__)
        cells = own[1], f"{peer}: {shares[peer][1]}", _verdict(own[0], shares[peer][0])
        rows.append([f"The gate, {label}", figure, *cells])
    return Table(["Work", "Figure", "optidyno", "The peer", ""], rows)


def behind() -> Table:
    """Every workload on which a peer is ahead, unless a later run has all the same peers."""

    def rivals(work: Comparison) -> set[str]:
        return {each.name for each in work.scores if each.is_peer}

    works = [each for each in _comparisons() if each.system != "gate"]
    found = peers.leads(
        [
            replace(each, name=each.name.replace("GPU", _card(each)))
            for place, each in enumerate(works, 1)
            if not any(n.name == each.name and rivals(n) >= rivals(each) for n in works[place:])
        ]
    )
    return peers.beside_the_best_peer(each for each in found if not each.is_level)


def de_defaults() -> Table:
    return _by_measure(_with("de", RATE, "default settings"), RATE, "error", "compile_seconds")


def de_costly() -> Table:
    cells = []
    for work in _with("de", RATE, "costly"):
        place, _, objective = work.name.partition(", costly: ")
        for _, name, text in _cells([work], RATE, "gpu_joules_per_evaluation"):
            cells.append((f"{place}: {name}", objective, text))
    return pivot("", cells)


def de_speed() -> Table:
    keys = "seconds_per_generation", "gpu_joules_per_evaluation"
    works = (replace(n, name=n.name.removesuffix(store.RAND1BIN)) for n in _with("de", keys[0]))
    return _transposed(_cells([each for each in works if "runs" not in each.name], *keys))


def de_targets() -> Table | None:
    keys = RATE, FITS, "seconds_each", "share", "solved"
    works = (each for key in keys for each in _with("de", key))
    return peers.targets([each for each in works if "fitting" not in each.name.lower()])


def de_errors() -> Table:
    return pivot("", _cells(_with("de", "error", "GPU, float32, 256 × 30"), "error"))


def de_fusing() -> Table:
    return _of(next(published.fusing(_evidence())))


def de_answers() -> Table:
    bbob = sorted(_with("de", "share", "BBOB"), key=lambda each: (each.name[:10], len(each.name)))
    return pivot("", [*_cells(bbob, "share"), *_cells(_with("de", "solved", " of "), "solved")])


def de_no_budget() -> Table:
    return _by_measure(
        _with("de", "solved", "no budget"), "solved", "usual_evaluations", "evaluations"
    )


def fit_stacks() -> Table:
    """Fits a second and the share that is good, with a column for each model."""
    cells = []
    for work in _with("de", FITS, "fitting"):
        if found := re.fullmatch(r"(.*), fitting [\d,]+ ([a-z ]+)", work.name):
            for _, name, text in _cells([work], FITS, "good", "gpu_joules_per_fit"):
                cells.append((f"{found[1]}: {name}", found[2], text))
    return pivot("", cells)


def fit_further() -> Table:
    """Fits a second and the share that is good, with a row for each model."""
    rate, good = measure("de", FITS), measure("de", "good")
    cells = (
        (name, score.name, f"{rate.write(fits)}, {good.write(share)}")
        for work in _with("de", FITS, "further models")
        for score in work.having(FITS)
        for name, fits, share in zip(SIMULATIONS, score.runs[FITS], score.runs["good"], strict=True)
    )
    return pivot("", cells)


def fit_singles() -> Table:
    return pivot("", _cells(_with("de", "seconds_per_fit"), "seconds_per_fit", "good"))


def fit_answers() -> Table:
    works = _with("de", "solved", "from bounds alone")
    return _by_measure(works, "solved", "certified", "usual_evaluations", "evaluations")


def fit_coverage() -> Table:
    """The least and the greatest, over the parameters."""
    works = _with("de", "least_covered")
    works = [replace(each, name=each.name.partition("fitting ")[2]) for each in works]
    return pivot("", _cells(works, "least_covered", "most_covered"))


def fit_memory() -> Table:
    return _by_measure(_with("de", "peak_bytes"), "peak_bytes", "good")


def fit_targets() -> Table | None:
    keys = FITS, "solved", "least_covered", "peak_bytes"
    return peers.targets([each for key in keys for each in _with("de", key, "itting")])


def de_calls() -> Table:
    works = [*_with("de", RATE, "runs of"), *_with("de", "seconds_each")]
    return peers.beside_the_best_peer(peers.leads(works))


def _of_objectives(name: str) -> Iterable[Cell]:
    column = "Held out" if "held-out" in name else "The corpus"
    stored, (gpu,) = _stored(f"{name}-epyc"), _stored(f"{name}-h100")["gpu"]
    (staging,), (speed,), (calls,) = (stored[part] for part in ("staging", "speed", "calls"))
    gains, cold = speed["median_speedup"], calls["with_no_kernel"]
    rows = {
        "Stage (target: 85%)": f"{staging['staged']} of {staging['objectives']}",
        "Of those, run on the GPU (all)": f"{gpu['ran']} of {gpu['staged']}",
        "Median speed over plain Python (20×)": f"{gains['default']:.1f}×",
        "The same under `rand1bin`": f"{gains['rand1bin']:.1f}×",
        "A 4 s call that stages: median gain": f"{calls['median_speedup']:.1f}×",
        "Those that gain 3× (all)": f"{calls['fast_enough']} of {calls['staged']}",
        "Any 4 s call: least gain (0.83×)": f"{calls['least_speedup']:.2f}×",
        "Before the CPU kernel is built: median and least gain": (
            f"{cold['median_speedup']:.1f}×, {cold['least_speedup']:.2f}×"
        ),
    }
    if ode := speed.get("ode_speedup"):
        rows["Three ODEs through `solve_ivp`: speed (200×)"] = f"{ode['default']:,.0f}×"
    for each in stored.get("scalars", []):
        rows["Set-up with new numbers in `args`"] = units.with_prefix(each["setup_seconds"], "s")
    return ((row, column, text) for row, text in rows.items())


def de_objectives() -> Table:
    return pivot("", [*_of_objectives("objectives"), *_of_objectives("objectives-held-out")])


def _compiling(work: Comparison) -> str:
    """The share of DEAP's time that goes when the trees are compiled beforehand."""
    rates = {each.name: each.figures[GPOPS] for each in work.having(GPOPS)}
    return f"{1 - rates[DEAP] / rates['deap (compiling not timed)']:.0%}"


def boolgp_evaluating() -> Table:
    works = _with("boolgp", GPOPS, "evaluating", DEAP)
    shares = (
        (each.name, "`gp.compile`'s share of DEAP's time", _compiling(each)) for each in works
    )
    return _transposed([*_cells(works, GPOPS), *shares])


def boolgp_speed() -> Table:
    works = _with("boolgp", "seconds")
    headings, rows = _by_measure(works, GPOPS, "seconds", "gpu_joules_per_operation", "gpu_bytes")
    runs = [score.runs for each in works for score in each.having("seconds")]
    shrinking = (
        statistics.median(n["shrink_seconds"]) if "shrink_seconds" in n else None for n in runs
    )
    cells = zip(rows, shrinking, strict=True)
    return Table(
        [*headings, "of it, shrinking"], [[*n, units.with_prefix(t, "s")] for n, t in cells]
    )


def boolgp_targets() -> Table | None:
    works = [*_with("boolgp", GPOPS, "evaluating"), *_with("boolgp", "seconds")]
    return peers.targets([*works, *_with("boolgp", "size_ratio")])


def boolgp_sizes() -> Table:
    (card,) = published.program_sizes(_evidence().history)
    return card.table


def boolgp_words() -> Table:
    (card,) = published.word_gains(_evidence().history)
    return _of(card)


def _by_file(part: str) -> list[tuple[dict[str, Any], dict[str, Any]]]:
    """Our run and ABC's on each file, in the newest workload with that part in its name."""
    records = [each for _, stored in _files() for each in stored["systems"].get("boolgp", [])]
    ours, theirs = [each for each in records if part in each["name"]][-1]["rows"]
    return list(zip(ours["runs"], theirs["runs"], strict=True))


def boolgp_circuits() -> Table:
    works = _with("boolgp", "size_ratio")
    return _by_measure(works, "size_ratio", "right", "smaller")


def boolgp_tables() -> Table:
    cells = [
        (heading, ours["name"].removeprefix("ex"), str(count))
        for ours, theirs in _by_file("Truth tables")
        for heading, count in (
            ("Record", ours["reference"]),
            ("optidyno", ours["ands"]),
            ("ABC", theirs["ands"]),
        )
    ]
    return pivot("ex", cells)


def boolgp_netlists() -> Table:
    rows = [
        [ours["name"], f"{ours['reference']:,}"]
        + [
            text
            for n in (ours, theirs)
            for text in (f"{n['ands']:,}", f"{n['depth']}, {n['taken']:.0f} s")
        ]
        for ours, theirs in _by_file("Netlists")
    ]
    return Table(["AND gates", "Given", "optidyno", "Depth, time", "ABC", "Depth, time"], rows)


def boolgp_records() -> Table:
    runs = records.rows_of(records.KEPT / "runs.csv")
    best = sorted({run["name"]: run for run in runs}.items())
    gains = ", ".join(f"{name} {run['record']} → {run['ands']}" for name, run in best)
    return Table(["Of the 100 records", "AND gates"], [[f"{len(best)} beaten", gains]])


def boolgp_annealing() -> Table:
    rates: dict[str, dict[str, float]] = defaultdict(dict)
    for each in sorted(_with("boolgp", MOVES), key=lambda each: each.name):  # 1, All, then a card
        where, _, name = each.name.partition(", annealing ")
        rates[name][where] = each.having(MOVES)[0].figures[MOVES]
    write, cells = measure("boolgp", MOVES).write, list[Cell]()
    for name, row in rates.items():
        gains = ["", *(f", {b / a:.1f}×" for a, b in pairwise(row.values()))]
        cells += [(name, where, write(row[where]) + n) for where, n in zip(row, gains, strict=True)]
    return pivot("Moves a second", cells)


def _by_size(work: Comparison) -> list[int]:
    return [int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", work.name)]


def bayes_speed() -> Table:
    works = sorted(_with("bayes", "seconds", peer=GP), key=_by_size)
    return _judged(works, "seconds", "speed_ratio")


def bayes_regret() -> Table:
    return _judged(_with("bayes", "regret_ratio", "regret after", GP), "regret_ratio")


def bayes_beside_tpe() -> Table:
    times = _with("bayes", "seconds", peer=TPE)
    regrets = _with("bayes", "regret_ratio", "regret after", TPE)
    return pivot("", [*_cells(times, "seconds"), *_cells(regrets, "regret_ratio")])


def bayes_studies() -> Table:
    """Each kind's ratio to its baseline, and under it each problem's median and mean regret."""
    cells: list[Cell] = []
    kinds = [n for n in _with("bayes", "baseline_ratio", " studies") if not n.having("mean_regret")]
    for kind in kinds:
        cells += _cells([kind], "baseline_ratio")
        cells += _cells(_parts(kind, "mean_regret"), "regret", "mean_regret")
    return pivot("", [*cells, *_verdicts(kinds)])


def bayes_tasks() -> Table:
    """The mean ranks, and then each task's mean error, with our standard errors behind TPE."""
    whole = _with("bayes", "mean_rank")
    tasks = [task for each in whole for task in _parts(each, "error")]
    cells = *_cells(whole, "mean_rank"), *_cells(tasks, "error", "behind_tpe")
    return pivot("", [*cells, *_verdicts([*whole, *tasks])])


def _parts(whole: Comparison, key: str) -> list[Comparison]:
    """Each under its own name alone."""
    found = _with(whole.system, key, f"{whole.name}: ")
    return [replace(each, name=each.name.partition(": ")[2]) for each in found]


def bayes_large() -> Table:
    works = [
        replace(each, name=each.name.removeprefix("1 CPU core, "))
        for each in _with("bayes", "cold_seconds")
    ]
    cells = _cells(
        sorted(works, key=_by_size), "seconds", "cold_seconds", "gpu_joules", "gpu_bytes"
    )
    return pivot("", [*cells, *_verdicts([each for each in works if each.targets])])


def bayes_strategy_times() -> Table:
    return _of(next(published.strategies(_evidence().history)))


def bayes_strategy_iterations() -> Table:
    return _of(list(published.strategies(_evidence().history))[1])


def nemo_hits() -> Table:
    return _judged(_with("nemo", "hit_rate"), "hit_rate")


def _after(work: Comparison) -> list[Measure]:
    return [each for each in work.measures if each.key.startswith("after_")]


def _tuning(kind: str) -> list[Comparison]:
    """The workloads whose names begin with that, without it."""
    works = _with("nemo", "slowdown", f"{kind}, ")
    return [replace(each, name=each.name.removeprefix(f"{kind}, ")) for each in works]


def _at_each_budget(works: Iterable[Comparison]) -> Table:
    """Of Kernel Tuner's strategies, only the one with the least mean."""
    cells: list[Cell] = []
    judged: list[Cell] = []
    for work in works:
        for figure in _after(work):
            budget, scores = figure.key.removeprefix("after_"), work.having(figure.key)
            row, theirs = f"{work.name}, {budget}", [n for n in scores if KERNEL_TUNER in n.name]
            cells += [(row, n.name, n.written(figure)) for n in scores if n not in theirs]
            if best := min(theirs, key=lambda n: n.figures[figure.key], default=None):
                strategy = best.name.removeprefix(KERNEL_TUNER)
                cells.append((row, "Kernel Tuner's best", f"{best.written(figure)}, `{strategy}`"))
            goals = (n for n in work.targets if f" {budget}, " in n.goal)
            verdicts = (
                f"{n.goal.partition(', ')[2]}: {'met' if n.is_met else 'missed'}" for n in goals
            )
            judged.append((row, "Target", "; ".join(verdicts)))
    return pivot("Table, evaluations", cells + judged)


def nemo_budgets() -> Table:
    return _at_each_budget(each for each in _tuning("budgets") if "Triton" not in each.name)


def nemo_triton_tables() -> Table:
    works = [*_tuning("budgets"), *_tuning("priors")]
    return _at_each_budget(each for each in works if "Triton" in each.name)


def nemo_cold_cache() -> Table:
    works = _with("nemo", "tuning_seconds")
    return _judged(works, "tuning_seconds", "over_best", "launch_seconds")


def nemo_prior_answers() -> Table:
    """The slowdown with the prior, beside the peers' with it."""
    works = (each for each in _tuning("priors") if "Triton" not in each.name)
    headings, rows = _at_each_budget(works)
    return Table(headings[:-1], [row[:-1] for row in rows])


def _prior_effects(figure: str) -> Table:
    works = [each for each in _tuning("priors") if each.having(f"{figure}_50")]
    return _judged(works, f"{figure}_50", f"{figure}_100")


def nemo_priors() -> Table:
    return _prior_effects("share")


def nemo_misleading_priors() -> Table:
    return _prior_effects("extra")


def nemo_quality() -> Table:
    return published.nemo_table(_evidence().of("nemo"), "quality").table


def nemo_efficiency() -> Table:
    return published.nemo_table(_evidence().of("nemo"), "efficiency").table


def nemo_own_time() -> Table:
    return _judged(_with("nemo", "seconds"), "seconds")


def nemo_own_kernels() -> Table:
    runs = {system: _stored(f"{system}-kernels-h100") for system in ("de", "boolgp")}
    cells = (
        (system, metric, f"{run['metrics'][metric] / run['start']['metrics'][metric] - 1:+.1%}")
        for system, run in runs.items()
        for metric in ("time", "energy")
    )
    return pivot("Against the start", cells)


def _gate_totals() -> dict[tuple[str, str], Counter[str]]:
    """The batches of `optidyno bench gate` in all the files, added up."""
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for each in (each for each in _comparisons() if each.system == "gate"):
        for score in each.having("gates"):
            seconds = score.figures["gate_time"] * score.figures["gates"]
            key = each.name.rpartition(", batch")[0], score.name
            totals[key].update(score.figures | {"seconds": seconds})
    return totals


def gate_beside_its_peers() -> Table:
    rows = [
        [
            *key,
            f"{n['caught']:.0f} of {n['planted']:.0f}" if n["planted"] else "",
            *(f"{n[count]:.0f} of {n['gates']:.0f}" for count in ("red", "inconclusive")),
            f"{n['seconds'] / n['gates']:.0f} s",
        ]
        for key, n in sorted(_gate_totals().items())
    ]
    return Table(["HEAD has", "Gate", "Caught", "Falsely red", "Inconclusive", "Mean time"], rows)


def _mean_time(runs: Sequence[dict[str, Any]]) -> str:
    return f"{statistics.fmean(each['seconds'] for each in runs):.1f} s"


def gate_on_a_gpu() -> Table:
    runs, rows = _stored("gate-h200")["runs"], []
    for condition in dict.fromkeys(each["condition"] for each in runs):
        own = [each for each in runs if each["condition"] == condition]
        right = sum(n["verdicts"] == dict.fromkeys(n["planted"], "regression") for n in own)
        ratios = sorted(ratio for each in own for ratio in each["ratios"].values())
        measured = " to ".join(dict.fromkeys(f"{n:.3f}" for n in ratios[:1] + ratios[-1:]))
        rows.append([condition, f"{right} of {len(own)}", measured, _mean_time(own)])
    return Table(["Planted", "Right verdicts", "Measured ratio", "Mean time"], rows)
