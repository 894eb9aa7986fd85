"""The four published results, beside ours."""

from collections.abc import Iterator, Sequence

from optidyno.harness import units
from optidyno.harness.compare.measures import measure
from optidyno.harness.compare.store import Comparison
from optidyno.harness.history.readings import History, Reading
from optidyno.harness.report import charts
from optidyno.harness.report.cards import Card, Table, Topic, pivot
from optidyno.harness.report.charts import Axis, Mark
from optidyno.harness.report.sources import Evidence

_STEPWISE, _FUSED, _RATE = "pycuda-stepwise", "pycuda", "evaluations_per_second"
_LANGDON_RATES = {"2010": 57e9, "2010, at peak": 212e9, "later": 665e9}
_LANGDON_GAINS = {32: 24, 64: 60}
_IRIE_GAINS = {"published batching": (2.0, 2.5), "published processes": (1.5, 1.5)}
_STRATEGIES = ("greenlet", "stacked", "processes")
_NEMO_CONTENDERS = ("random", "parego", "simplex")
_NEMO = {
    "kno1": {"quality": (2.385, 2.950, 2.081), "efficiency": (11.665, 7.711, 6.800)},
    "oka1": {"quality": (1.605, 2.783, 0.833), "efficiency": (4.294, 5.124, 2.444)},
    "oka2": {"quality": (2.294, 2.978, 2.068), "efficiency": (5.903, 5.891, 3.391)},
    "vlmop2": {"quality": (0.119, 0.055, 0.377), "efficiency": (0.627, 0.637, 0.326)},
    "vlmop3": {"quality": (1.172, 1.371, 1.231), "efficiency": (7.808, 4.567, 2.378)},
    "dtlz1a": {"quality": (67.889, 3.368, 0.840), "efficiency": (220.07, 118.498, 30.346)},
    "dtlz2a": {"quality": (0.893, 0.935, 0.665), "efficiency": (0.963, 0.925, 0.651)},
    "dtlz4a": {"quality": (1.080, 0.678, 1.415), "efficiency": (1.792, 1.499, 1.451)},
    "dtlz7a": {"quality": (12.992, 8.351, 6.327), "efficiency": (12.721, 9.135, 11.646)},
}


def topics(evidence: Evidence) -> list[Topic]:
    """One for each system."""
    history = evidence.history
    return [
        _topic(
            "Differential evolution: stepwise against fused",
            list(fusing(evidence)),
            "The published PyCUDA design launches a kernel for each step. `pycuda-stepwise` is "
            "that design, run on the same card as our fused kernel.",
            "optidyno bench de --device cuda --json FILE",
        ),
        _topic(
            "Genetic programming: GPop/s against program size",
            [*program_sizes(history), *word_gains(history)],
            "W. B. Langdon (EuroGP 2010) interpreted 57 billion GP operations a second, 212 "
            "billion at peak and later 665 billion, on the GPUs of that time.",
            "optidyno record HEAD -b boolgp",
        ),
        _topic(
            "Bayesian optimisation: four batching strategies against dimension",
            list(strategies(history)),
            "Kaichi Irie (Optuna's pull request 6268) found batching 2.0–2.5× as fast as "
            "sequential search, and processes about 1.5×. Stacking was as fast at low D, but took "
            "about three times the iterations at D=40.",
            "optidyno record HEAD -b bayes.Strategies",
        ),
        Topic(
            "NEMO's table",
            [nemo_table(evidence.of("nemo"), key) for key in ("quality", "efficiency")],
            "After Chen and Hollingsworth; `simplex` is their algorithm. Their definitions and "
            "leeways are not known, so their figures, in brackets, are only a guide. Ours are from "
            "`optidyno bench nemo`.",
        ),
    ]


def _topic(title: str, cards: Sequence[Card], claim: str, command: str) -> Topic:
    return Topic(
        title, cards, claim if cards else f"{claim} Ours is not measured: run `{command}`."
    )


def fusing(evidence: Evidence) -> Iterator[Card]:
    """The fused kernel beside the published design, on each machine that ran both."""
    by_machine: dict[str, dict[str, dict[str, float]]] = {}
    for each in evidence.of("de"):
        rates = {n.name: n.figures[_RATE] for n in each.having(_RATE)}
        by_machine.setdefault(each.machine, {})[each.name] = rates
    if not any(map(_gains, by_machine.values())):  # no bench file has both, so try the suite
        latest = evidence.history.latest("de")
        for readings in (n for n in latest if n[0].benchmark.name.endswith(".track_time")):
            works = by_machine.setdefault(evidence.history.origin(readings[0]), {})
            works[readings[0].benchmark.title] = {each.label: 1 / each.value for each in readings}
    write = measure("de", _RATE).write
    for machine, works in by_machine.items():
        if gains := _gains(works):
            rows = [
                [name, write(works[name][_STEPWISE]), write(works[name][_FUSED]), units.times(gain)]
                for name, gain in gains.items()
            ]
            table = Table(["Evaluations a second", "Stepwise", "Fused", "Gain"], rows)
            chart = charts.bars({Mark(name): gain for name, gain in gains.items()}, units.times)
            yield Card("The fused kernel's speed over the stepwise design's", machine, table, chart)


def _gains(works: dict[str, dict[str, float]]) -> dict[str, float]:
    both = {name: n for name, n in works.items() if n.get(_STEPWISE) and n.get(_FUSED)}
    return {name: rates[_FUSED] / rates[_STEPWISE] for name, rates in both.items()}


def _by_size(readings: Sequence[Reading]) -> dict[tuple[str, int], float]:
    """Of a benchmark whose parameters are a backend and a number."""
    pairs = (each for each in readings if len(each.parameters) == 2)
    sized = (
        each for each in pairs if each.parameters[1].isdecimal() and len(each.parameters[1]) < 9
    )
    return {(each.parameters[0], int(each.parameters[1])): each.value for each in sized}


def program_sizes(history: History) -> Iterator[Card]:
    """GPop/s against the number of nodes."""
    lines = {}
    for kind, prefix in (("Gpu", ""), ("Cpu", "1 core, ")):
        for readings in history.latest_of(f"boolgp.{kind}Sizes.track_time")[-1:]:
            if line := [(nodes, 1 / each) for (_, nodes), each in _by_size(readings).items()]:
                lines[prefix + history.origin(readings[0])] = line
    if lines:
        sizes: dict[float, str] = {n: f"{n:,}" for line in lines.values() for n, _ in line}
        cells = ((sizes[n], name, units.scientific(y)) for name in lines for n, y in lines[name])
        chart = charts.plot(
            {Mark(name): line for name, line in lines.items()},
            Axis("Nodes", units.plain, sizes),
            Axis("GPop/s", units.scientific),
            levels={f"published, {name}": (n, n) for name, n in _LANGDON_RATES.items()},
        )
        yield Card("Random programs on 8,192 cases", "More is better", pivot("Nodes", cells), chart)


def word_gains(history: History) -> Iterator[Card]:
    """What running a word of cases at once gains."""
    for readings in history.latest_of("boolgp.CpuWords.track_share_of_time")[-1:]:
        gains = {}
        for (_, bits), share in _by_size(readings).items():
            gains[Mark(f"{bits} bits")] = 1 / share
            if bits in _LANGDON_GAINS:
                gains[Mark(f"{bits} bits, published", True)] = _LANGDON_GAINS[bits]
        if gains:
            table = Table(["Word", "Gain"], [[n.name, units.times(gains[n])] for n in gains])
            title = "The gain of words over one case at a time"
            yield Card(title, history.origin(readings[0]), table, charts.bars(gains, units.times))


def strategies(history: History) -> Iterator[Card]:
    """The batching strategies' speed, and then their iterations."""
    for kind, title in (("time", "Speed"), ("iterations", "L-BFGS-B iterations")):
        for readings in history.latest_of(f"bayes.Strategies.track_{kind}")[-1:]:
            values, is_time = _by_size(readings), kind == "time"
            ratios = {
                (name, dim): (each / values["sequential", dim]) ** (-1 if is_time else 1)
                for (name, dim), each in values.items()
                if ("sequential", dim) in values
            }
            lines = {
                Mark(wanted): line
                for wanted in ("sequential", *_STRATEGIES)
                if (line := [(dim, n) for (name, dim), n in ratios.items() if name == wanted])
            }
            if not lines:
                continue
            write = readings[0].benchmark.write
            cells = (
                (name, f"D={dim}", f"{write(values[name, dim])}, {units.times(ratio)}")
                for (name, dim), ratio in ratios.items()
            )
            chart = charts.plot(
                lines,
                Axis("Parameters, D", units.plain, {dim: str(dim) for _, dim in ratios}),
                Axis("", units.times, is_log=False),
                levels=_IRIE_GAINS if is_time else {"published stacking at D=40": (3, 3)},
            )
            origin = history.origin(readings[0])
            yield Card(f"{title} over sequential search", origin, pivot(title, cells), chart)


def nemo_table(workloads: Sequence[Comparison], key: str) -> Card:
    """One figure on the nine problems, with the published values in brackets."""
    figure, cells, machines = measure("nemo", key), [], set()
    for problem, published in _NEMO.items():
        ours = {}
        for each in (each for each in workloads if each.name.startswith(f"{problem},")):
            ours = {score.name: score.written(figure) for score in each.having(key)}
            machines.add(each.machine)
        for name, theirs in zip(_NEMO_CONTENDERS, published[key], strict=True):
            cells.append((problem, name, f"{ours.pop(name, units.ABSENT)} [{theirs:g}]"))
        cells += [(problem, name, text) for name, text in ours.items()]
    subtitle = f"{figure.meaning}; less is better. {', '.join(sorted(machines))}"
    return Card(key.capitalize(), subtitle, pivot("Problem", cells))
