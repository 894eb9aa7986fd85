"""The manual's tables. Each function is named by a page, and reads only stored results."""

import json
import re
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

from optidyno.harness import machine, units
from optidyno.harness.compare import store
from optidyno.harness.compare.measures import measure
from optidyno.harness.compare.store import Comparison
from optidyno.harness.report import peers, published, sources
from optidyno.harness.report.cards import Card, Table, pivot

ROOT = Path(__file__).parents[1]
Cell = tuple[str, str, str]

RATE, FITS, GPOPS = "evaluations_per_second", "fits_per_second", "operations_per_second"
GP, TPE = "optuna GPSampler", "optuna TPESampler"
DEAP, STACK = "deap gp.compile", "numba stack machine"


@cache
def _evidence() -> sources.Evidence:
    return sources.gather([ROOT / sources.RESULTS])


def _stored(name: str) -> Any:
    (path,) = (ROOT / sources.RESULTS).glob(f"*/{name}.json5")
    return json.loads(path.read_bytes())


@cache
def _comparisons() -> list[Comparison]:
    """Oldest first. Each file is read apart, so that a workload's name is the same in all."""
    paths = sorted((ROOT / sources.RESULTS / sources.COMPARISONS).glob("*.json5"))
    parsed = (json.loads(each.read_bytes()) for each in paths)
    found = (n for each in parsed if each.get("format") == store.FORMAT for n in store.read(each))
    return sorted(found, key=lambda each: each.date)


def _with(system: str, key: str, part: str = "", peer: str = "") -> list[Comparison]:
    """The newest of each workload that has that figure, that part in its name, and that peer."""
    newest = {
        each.name: each
        for each in _comparisons()
        if each.system == system and each.having(key) and part in each.name
        if not peer or any(n.name == peer and not n.reasons.get("skipped") for n in each.scores)
    }
    return list(newest.values())


def lead(system: str, key: str, part: str, peer: str = "") -> peers.Lead | None:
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


def _of_the_suite(*names: str) -> Table:
    history = _evidence().history
    rows = [
        [
            n.benchmark.title,
            n.label,
            n.benchmark.write(n.value),
            n.benchmark.unit,
            history.origin(n),
        ]
        for name in names
        for readings in history.latest_of(name)[-1:]
        for n in readings
    ]
    return Table(["Benchmark", "Case", "Value", "Of", "Measured on"], rows)


def _transposed(cells: Iterable[Cell]) -> Table:
    return pivot("", ((column, row, text) for row, column, text in cells))


def files() -> Table:
    """Those that say how they were made."""
    rows = []
    for path in sorted((ROOT / sources.RESULTS / sources.COMPARISONS).glob("*.json5")):
        if "command" in (stored := json.loads(path.read_bytes())):
            ran = (n for each in stored["systems"].values() for work in each for n in work["rows"])
            versions = {
                n["contender"].split()[0]: n["version"] for n in ran if n["is_peer"] and n["runs"]
            }
            parts = ("gpu",) if "cuda" in stored["command"] else ("cpu",)
            libraries = ", ".join(f"{n} {each}" for n, each in versions.items())
            hardware = f"{machine.hardware(stored['machine'], parts)}; {libraries}".strip("; ")
            link = f"[{path.stem}](../{path.relative_to(ROOT)})"
            rows.append([link, hardware, f"`{stored['command']}`", f"`{stored['commit']!s:.7}`"])
    return Table(["File", "Hardware and peers", "Command", "Commit"], rows)


def _verdict(ours: float, theirs: float) -> str:
    """Where more is better."""
    return "level" if ours == theirs else "ahead" if ours > theirs else "**behind**"


def _headline_row(label: str, found: peers.Lead | None) -> list[list[str]]:
    if not found:
        return []
    sign = 1 if found.measure.higher_is_better else -1
    verdict = _verdict(sign * found.ours, sign * found.theirs)
    verdict += f", {units.times(found.speed)}" if found.speed else ""
    card = re.search(r"[A-Z]\d+", found.workload.machine)
    label = label.replace("{gpu}", card[0] if card else "GPU")
    ours, theirs = (
        score.written(found.measure)
        + f", {score.written(measure('de', 'right'))} right" * ("right" in score.figures)
        for score in (found.workload.ours, found.workload.best_peer)
    )
    return [[label, ours, f"{found.peer}: {theirs}", verdict]]


def headline() -> Table:
    """In words that stand without the rest of the manual. What was not measured has no row."""
    of_de = {
        "Differential evolution, one core: evaluations a second": (RATE, "core, default"),
        "Differential evolution as `rand1bin`, which is not the default": (
            RATE,
            "core, float64, 256 ×",
        ),
        "`rand1bin` on an {gpu}, with 2²⁰ members × 128 variables": (RATE, "float32, 1048576"),
        "Curve fits a second, one core": (FITS, "core"),
        "The same, beside `curve_fit` in a loop": (FITS, "core", "scipy curve_fit"),
        "Curve fits a second, 100,000 at once on an {gpu}": (FITS, "GPU"),
        **{
            f"BBOB's targets reached, 10 variables, {10 * n:,} evaluations": (
                "share",
                f"BBOB, D=10, {n}D",
            )
            for n in (100, 1000, 10_000)
        },
        "NIST's hard fits solved, of 40 runs of 100,000 evaluations": ("solved", "NIST"),
    }
    leads = {label: lead("de", *each) for label, each in of_de.items()}
    for each in _with("boolgp", GPOPS, "evaluating mux37", DEAP):
        label = (
            f"Genetic programming, one core: GPop/s. Compiling is {_compiling(each)} of DEAP's time"
        )
        leads[label] = lead("boolgp", GPOPS, each.name, DEAP)
    leads["The same, beside an interpreter"] = lead("boolgp", GPOPS, "evaluating mux37", STACK)
    study = "bayes", "seconds", "300 trials, D=20"
    leads["An Optuna study of 300 trials and 20 parameters, one core"] = lead(*study, GP)
    leads["The same, beside Optuna's default sampler"] = lead(*study, TPE)
    rows = [row for label, each in leads.items() for row in _headline_row(label, each)]
    for peer in (GP, TPE):
        found = _with("bayes", "regret_ratio", "after 100 trials", peer)
        if ratios := [
            n.ours.figures["regret_ratio"] for n in found if n.ours and "all" not in n.name
        ]:
            label = f"Regret after 100 trials, over {5 * len(ratios)} problems"
            mean = statistics.geometric_mean(ratios)
            rows.append([label, f"{mean:.2f}×", f"{peer}: 1×", _verdict(1, mean)])
    tuned = list(peers.leads(_with("nemo", "hit_rate")))
    ours, theirs = (
        statistics.fmean(each) for each in zip(*((n.ours, n.theirs) for n in tuned), strict=True)
    )
    label = f"Tuning runs that find the best trade-off, over {len(tuned)} tables"
    rows.append(
        [label, f"{ours:.0%}", f"the best for each table: {theirs:.0%}", _verdict(ours, theirs)]
    )
    gate = gate_on_a_cpu()
    for row, size in ((gate.rows[1], "10%"), (gate.rows[2], "5%")):
        caught = [
            dict(zip(gate.headings, row, strict=True))[f"{n}, loaded"] for n in ("gate", "asv")
        ]
        shares = [Fraction(each.replace(" of ", "/")) for each in caught]
        label = f"{size} slowdowns that the gate catches, on a busy machine"
        rows.append([label, caught[0], f"asv: {caught[1]}", _verdict(*shares)])
    return Table(["Work", "optidyno", "The peer", ""], rows)


def behind() -> Table:
    """Every workload on which a peer is ahead."""
    found = peers.leads(_evidence().workloads)
    return peers.beside_the_best_peer(each for each in found if not each.is_level)


def de_defaults() -> Table:
    return _by_measure(_with("de", RATE, "default settings"), RATE, "error", "first_seconds")


def de_speed() -> Table:
    keys = "seconds_per_generation", "gpu_joules_per_evaluation"
    works = (replace(n, name=n.name.removesuffix(", rand1bin")) for n in _with("de", keys[0]))
    return _transposed(_cells([each for each in works if "runs" not in each.name], *keys))


def de_targets() -> Table | None:
    keys = RATE, FITS, "seconds_each", "share", "solved"
    return peers.targets([each for key in keys for each in _with("de", key)])


def de_errors() -> Table:
    return pivot("", _cells(_with("de", "error", "GPU, float32, 256 × 30"), "error"))


def de_fusing() -> Table:
    return next(published.fusing(_evidence())).table


def de_answers() -> Table:
    bbob = sorted(_with("de", "share", "BBOB"), key=lambda each: (each.name[:10], len(each.name)))
    return pivot("", [*_cells(bbob, "share"), *_cells(_with("de", "solved"), "solved")])


def de_fits() -> Table:
    return _by_measure(_with("de", FITS), FITS, "right", "first_seconds")


def de_calls() -> Table:
    works = [*_with("de", RATE, "runs of"), *_with("de", "seconds_each")]
    return peers.beside_the_best_peer(peers.leads(works))


def de_alone() -> Table:
    stored = _stored("de-answers-h100")
    (cluster,), (runs,) = stored["cluster"], stored["runs"]
    times = " to ".join(units.with_prefix(pick(cluster["seconds"]), "s") for pick in (min, max))
    rate = measure("de", RATE).write(runs[RATE]["optidyno"])
    found = f"{sum(cluster['found'])} of {len(cluster['found'])} seeds, in {times}"
    rows = [
        ["4,096 runs of 256 × 30, float32, `rand1bin`: evaluations a second", rate],
        ["The least energy of 13 Lennard-Jones atoms in [−2, 2]³⁹", found],
    ]
    return Table(["On an H100", "optidyno"], rows)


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
    return Table([*headings, "then shrinking"], [[*n, units.with_prefix(t, "s")] for n, t in cells])


def boolgp_targets() -> Table | None:
    return peers.targets([*_with("boolgp", GPOPS, "evaluating"), *_with("boolgp", "seconds")])


def boolgp_sizes() -> Table:
    (card,) = published.program_sizes(_evidence().history)
    return card.table


def boolgp_words() -> Table:
    (card,) = published.word_gains(_evidence().history)
    return _of(card)


def boolgp_suite() -> Table:
    return _of_the_suite(
        *(f"boolgp.{place}Interpreters.track_time" for place in ("Gpu", "Cpu")),
        *(
            f"boolgp.Success{n}.track_{m}"
            for n in (11, 20)
            for m in ("runs_per_success", "generations")
        ),
    )


def boolgp_circuits() -> Table:
    def spread(counts: list[int]) -> str:
        ends = f" ({min(counts)}–{max(counts)})" if len(set(counts)) > 1 else ""
        return f"{statistics.median(counts):g}{ends}"

    rows = [
        [
            n["table"],
            spread(n["ours"]),
            f"{n['seconds']:.1f} s",
            str(n["dc2"]),
            spread(n["deepsyn"]),
        ]
        for n in _stored("boolgp-abc-epyc")["tables"]
    ]
    return Table(
        ["Table", "optidyno", "Its time", "ABC `dc2`, ten times", "ABC `&deepsyn`, 5 s"], rows
    )


def bayes_speed() -> Table:
    return _judged(_with("bayes", "seconds", peer=GP), "seconds", "speed_ratio")


def bayes_regret() -> Table:
    return _judged(_with("bayes", "regret_ratio", peer=GP), "regret_ratio")


def bayes_beside_tpe() -> Table:
    times, regrets = (_with("bayes", key, peer=TPE) for key in ("seconds", "regret_ratio"))
    return pivot("", [*_cells(times, "seconds"), *_cells(regrets, "regret_ratio")])


def bayes_large() -> Table:
    return _judged(
        _with("bayes", "cold_seconds"), "seconds", "cold_seconds", "gpu_joules", "gpu_bytes"
    )


def bayes_strategy_times() -> Table:
    return _of(next(published.strategies(_evidence().history)))


def bayes_strategy_iterations() -> Table:
    return _of(list(published.strategies(_evidence().history))[1])


def bayes_strategy_regrets() -> Table:
    readings = _evidence().history.latest_of("bayes.Strategies.track_error")[-1]
    cells = ((n.parameters[0], f"D={n.parameters[1]}", units.plain(n.value)) for n in readings)
    return pivot("Regret", cells)


def nemo_hits() -> Table:
    return _judged(_with("nemo", "hit_rate"), "hit_rate")


def nemo_slowdown() -> Table:
    return pivot("", _cells(_with("nemo", "slowdown", "A100"), "slowdown"))


def nemo_quality() -> Table:
    return published.nemo_table(_evidence().of("nemo"), "quality").table


def nemo_efficiency() -> Table:
    return published.nemo_table(_evidence().of("nemo"), "efficiency").table


def nemo_own_time() -> Table:
    return _judged(_with("nemo", "seconds"), "seconds")


def nemo_energy() -> Table:
    return _of_the_suite("nemo.GpuRun.track_gpu_energy")


def nemo_own_kernels() -> Table:
    runs = {system: _stored(f"{system}-kernels-h100") for system in ("de", "boolgp")}
    cells = (
        (system, metric, f"{run['metrics'][metric] / run['start']['metrics'][metric] - 1:+.1%}")
        for system, run in runs.items()
        for metric in ("time", "energy")
    )
    return pivot("Against the start", cells)


def gate_on_a_cpu() -> Table:
    runs, cells = _stored("gate-epyc")["runs"], []
    for tool, condition in dict.fromkeys((each["tool"], each["condition"]) for each in runs):
        column = f"{tool}, {condition}"
        own = [each for each in runs if (each["tool"], each["condition"]) == (tool, condition)]
        for size in (1.25, 1.1, 1.05):
            planted = [
                (n, name) for n in own for name in n["planted"] if n["planted"][name] == size
            ]
            caught = sum(n["verdicts"].get(name) == "regression" for n, name in planted)
            cells.append(
                (f"{size - 1:.0%} slowdowns caught", column, f"{caught} of {len(planted)}")
            )
        same = [each for each in own if not each["planted"]]
        red = sum(each["status"] == 1 for each in same)
        cells.append(("Red runs on identical code", column, f"{red} of {len(same)}"))
        changed = [each for each in own if each["planted"]]
        for name, some in (("identical code", same), ("with slowdowns", changed)):
            cells.append((f"Mean time, {name}", column, _mean_time(some)))
    return pivot("", cells)


def _mean_time(runs: Sequence[dict[str, Any]]) -> str:
    return f"{statistics.fmean(each['seconds'] for each in runs):.1f} s"


def gate_on_a_gpu() -> Table:
    runs, rows = _stored("gate-h100")["runs"], []
    for condition in dict.fromkeys(each["condition"] for each in runs):
        own = [each for each in runs if each["condition"] == condition]
        right = sum(n["verdicts"] == dict.fromkeys(n["planted"], "regression") for n in own)
        ratios = sorted(ratio for each in own for ratio in each["ratios"].values())
        measured = f"{ratios[0]:.3f} to {ratios[-1]:.3f}" if ratios else ""
        rows.append([condition, f"{right} of {len(own)}", measured, _mean_time(own)])
    return Table(["Planted", "Right verdicts", "Measured ratio", "Mean time"], rows)
