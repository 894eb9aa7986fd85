"""The tables whose shape is their own."""

import statistics

from optidyno.harness import units
from optidyno.harness.compare.measures import measure
from optidyno.harness.report.cards import Table, pivot
from tools import records
from tools.figures.stored import Results, newest


def fit_coverage(results: Results) -> Table:
    """The least and the greatest coverage, over all the parameters of all the workloads."""
    write, spans = measure("de", "least_covered").write, dict[str, list[float]]()
    for run in newest(results.of("de", "intervals")):
        for each in run.work.having("least_covered"):
            ends = each.figures["least_covered"], each.figures["most_covered"]
            spans.setdefault(each.name, []).extend(ends)
    row = "How often a 95% interval holds the true value"
    return pivot(
        "", ((row, name, f"{write(min(n))} to {write(max(n))}") for name, n in spans.items())
    )


def boolgp_circuits(results: Results) -> Table:
    """What the means hide: each circuit's size and depth, ours over ABC's and the reference's."""
    cells = []
    for run in newest(results.of("boolgp", "Truth|Netlists")):
        if (ours := run.work.ours) and (theirs := run.work.best_peer):
            ratios = {"Size over the record's or input's": ours.runs["size_ratio"]}
            for heading, key in (("Size over ABC's", "ands"), ("Depth over ABC's", "depth")):
                pairs = zip(ours.runs[key], theirs.runs[key], strict=True)
                ratios[heading] = [mine / other for mine, other in pairs]
            for heading, values in ratios.items():
                texts = (f"{each(values):.2f}" for each in (min, statistics.median, max))
                cells.append((run.name.partition(",")[0], heading, ", ".join(texts)))
    return pivot("Least, median, greatest", cells)


def bayes_large(results: Results) -> Table:
    """A suggestion's time on each device, by the number of trials so far."""
    cells = []
    for run in newest(results.of("bayes", "a suggestion after")):
        if ours := run.work.ours:
            trials = run.name.partition("after ")[2].removesuffix(", D=20")
            device = "One core" if "core" in run.name else "GPU"
            times = (
                units.with_prefix(ours.figures.get(n), "s") for n in ("seconds", "cold_seconds")
            )
            cells.append((device, trials, ", ".join(times)))
    return pivot("", sorted(cells, key=lambda cell: (len(cell[1]), cell[1])))


def boolgp_records(results: Results) -> Table:
    """How many of the contests' records `tools.records` has beaten, and by how much."""
    runs = {run["name"]: run for run in records.rows_of(records.KEPT / "runs.csv")}.values()
    gains = [1 - int(run["ands"]) / int(run["record"]) for run in runs]
    row = [f"{len(gains)} of 100", f"{statistics.median(gains):.1%}", f"{max(gains):.1%}"]
    return Table(["Records beaten", "Median saving", "Greatest saving"], [row])


def own_kernels(results: Results) -> Table:
    """What `tools.tune_kernels` gained on each system's GPU kernel."""
    cells = (
        (
            name,
            metric.title(),
            f"{run['metrics'][metric] / run['start']['metrics'][metric] - 1:+.1%}",
        )
        for name, run in results.documents.items()
        if "-kernels-" in name
        for metric in ("time", "energy")
    )
    return pivot("File", cells)
