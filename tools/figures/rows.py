"""Which workloads each row of the summaries covers."""

from tools.figures.summary import Row

RATE, FITS, GPOPS = "evaluations_per_second", "fits_per_second", "operations_per_second"
GP, TPE = "optuna GPSampler", "optuna TPESampler"
_ENERGY, _GOOD, _SPENT = ("gpu_joules_per_evaluation",), ("good",), ("usual_evaluations",)
_STACKS = "fitting [0-9,]+ (spots|decays|damped waves)$"

_SCRIPTS = (
    ("A script on `de.minimize`", "de", "a function", "scipy"),
    ("A script on `de.fit`", "de", "one decay", "scipy"),
    ("A script on the sampler", "bayes", "a study", GP),
    ("A script beside TPE", "bayes", "a study", TPE),
    ("A script that evolves `mux11`", "boolgp", "mux11", ""),
)

SUMMARIES = {
    "startup": tuple(
        Row(f"{label}, {when} run: time", system, "process_seconds", f"{cache}: {problem}", rival)
        for label, system, problem, rival in _SCRIPTS
        for when, cache in (("first", "first run"), ("later", "warm cache"))
    ),
    "de_speed": (
        Row("Default search, one core", "de", RATE, "core, default", also=("error",)),
        Row("Default search, {gpu}", "de", RATE, "GPU, default", also=("error",)),
        Row("{n} costly objectives, one core", "de", RATE, "core, costly"),
        Row("{n} costly objectives, all cores", "de", RATE, "cores, costly", "plain NumPy"),
        Row("{n} costly objectives, {gpu}", "de", RATE, "GPU, costly", also=_ENERGY),
        Row("`rand1bin`, 256 × 30, one core", "de", RATE, "core, float64, 256 ×"),
        Row("`rand1bin`, 256 × 30, {gpu}", "de", RATE, "GPU, float32, 256 ×", also=_ENERGY),
        Row("`rand1bin`, 2²⁰ × 128, {gpu}", "de", RATE, "float32, 1048576", also=_ENERGY),
        Row("`rand1bin`, 256 runs at once, {gpu}", "de", RATE, "GPU, float32, 256 runs"),
        Row("SciPy's function, compiled: time each", "de", "seconds_each", "function, compiled"),
        Row("SciPy's function, overhead: time each", "de", "seconds_each", "function, overhead"),
    ),
    "de_answers": (
        *(
            Row(
                f"BBOB, {n:,} evaluations a variable: targets",
                "de",
                "share",
                f" {n}D",
            )
            for n in (100, 1000, 10_000)
        ),
        Row("NIST, 100,000 evaluations: solved, of 40", "de", "solved", "^NIST.* runs of"),
        Row(
            "NIST, no budget: solved, of 40",
            "de",
            "solved",
            "^NIST.*no budget",
            also=(*_SPENT, "evaluations"),
        ),
        Row(
            "Easier fits, no budget: solved, of 95",
            "de",
            "solved",
            "^Easier",
            also=(*_SPENT, "evaluations"),
        ),
    ),
    "fits": (
        Row("{n} stacks of fits, one core: fits/s", "de", FITS, f"core, {_STACKS}", also=_GOOD),
        Row(
            "{n} stacks of fits, beside a loop: fits/s",
            "de",
            FITS,
            f"core, {_STACKS}",
            "scipy curve_fit",
            _GOOD,
        ),
        Row(
            "{n} stacks of fits, {gpu}: fits/s",
            "de",
            FITS,
            f"GPU, {_STACKS}",
            also=(*_GOOD, "gpu_joules_per_fit"),
        ),
        Row(
            "Fits of ten further models, one core: fits/s", "de", FITS, "further models", also=_GOOD
        ),
        Row("One fit of 32 points: time", "de", "seconds_per_fit", "one decay"),
        Row(
            "One fit of 10⁶ points, one core: time",
            "de",
            "seconds_per_fit",
            "core, fitting one curve",
        ),
        Row(
            "One fit of 10⁶ points, all cores: time",
            "de",
            "seconds_per_fit",
            "cores, fitting one curve",
        ),
        Row("NIST from bounds alone: solved, of 40", "de", "solved", "Fitting NIST"),
        Row("Easier fits from bounds alone: solved, of 95", "de", "solved", "Fitting 19"),
        Row("Further models from bounds alone: solved, of 100", "de", "solved", "Fitting 10"),
        Row("10⁷ memory-mapped fits: peak memory", "de", "peak_bytes", "memory-mapped", also=_GOOD),
    ),
    "boolgp_speed": (
        Row("Evaluating programs, one core: GPop/s", "boolgp", GPOPS, "evaluating mux"),
        Row(
            "Evaluating programs, beside DEAP: GPop/s",
            "boolgp",
            GPOPS,
            "evaluating mux",
            "deap gp.compile",
        ),
        Row(
            "Beside DEAP, its compiling not timed: GPop/s",
            "boolgp",
            GPOPS,
            "evaluating mux",
            "deap (compiling",
        ),
        *(
            Row(
                f"Solving `mux{n}`, {{gpu}}: time",
                "boolgp",
                "seconds",
                f"GPU, solving mux{n}$",
                also=(GPOPS, "gpu_joules_per_operation"),
            )
            for n in (20, 37, 70)
        ),
        *(
            Row(
                f"Annealing {{n}} circuits, {place}: moves/s",
                "boolgp",
                "moves_per_second",
                f"{word}, annealing",
            )
            for place, word in (("one core", "core"), ("all cores", "cores"), ("{gpu}", "GPU"))
        ),
    ),
    "boolgp_sizes": (
        Row(
            "Truth tables, 15 s each: AND gates over the record's",
            "boolgp",
            "size_ratio",
            "Truth",
            also=("right",),
        ),
        Row(
            "Netlists, 60 s each: AND gates over the input's",
            "boolgp",
            "size_ratio",
            "Netlists",
            also=("right",),
        ),
    ),
    "bayes": (
        Row("300 trials, 5 to 40 parameters: time", "bayes", "seconds", "300 trials", GP),
        Row(
            "300 trials, 20 parameters, beside TPE: time",
            "bayes",
            "seconds",
            "300 trials, D=20",
            TPE,
        ),
        Row(
            "100 trials, integers or several objectives: time",
            "bayes",
            "seconds",
            "core, 100 trials",
            GP,
        ),
        *(
            Row("15 BBOB problems, 100 trials: regret", "bayes", "regret_ratio", "D=all", n)
            for n in (GP, TPE)
        ),
        *(
            Row(f"{kind.title()} studies: regret", "bayes", "baseline_ratio", f"^{kind} studies$")
            for kind in ("conditional", "pruned", "widened", "noisy")
        ),
        Row("{n} scikit-learn tasks, 50 trials: error", "bayes", "error", "scikit-learn studies:"),
    ),
    "nemo": (
        *(
            Row(
                f"{{n}} tables, {n} evaluations: slowdown",
                "nemo",
                f"after_{n}",
                "^budgets",
            )
            for n in (20, 50, 100, 200)
        ),
        Row(
            "{n} priors from another GPU, 50 evaluations: slowdown",
            "nemo",
            "after_50",
            "^priors, (?!Triton|mis)",
        ),
        Row(
            "{n} misleading priors, 50 evaluations: slowdown",
            "nemo",
            "after_50",
            "^priors, misleading",
        ),
        Row(
            "{n} priors from another shape, 10 evaluations: slowdown",
            "nemo",
            "after_10",
            "^priors, Triton",
        ),
        Row("{n} tables, time and then power: hit rate", "nemo", "hit_rate", ""),
        Row("{n} published problems: distance from the ideal", "nemo", "quality", "", "parego"),
        Row(
            "Tuning Triton attention, cold cache: time",
            "nemo",
            "tuning_seconds",
            "attention",
            also=("over_best", "launch_seconds"),
        ),
        Row(
            "Tuning Triton matmul, cold cache: time",
            "nemo",
            "tuning_seconds",
            "matmul",
            also=("over_best", "launch_seconds"),
        ),
        Row("The tuner's own time for an evaluation, {n} spaces", "nemo", "seconds", "^own time"),
    ),
}

HEADLINES = (
    Row("`de.minimize`, one core: evaluations a second", "de", RATE, "core, default"),
    Row(
        "`de.minimize`, BBOB, 10 to 40 variables, three budgets: share of targets reached",
        "de",
        "share",
        "BBOB",
    ),
    Row(
        "`de.minimize`, {n} costly objectives, {gpu}: evaluations a second",
        "de",
        RATE,
        "GPU, costly",
    ),
    Row("`de.fit`, {n} stacks of curves, one core: fits a second", "de", FITS, f"core, {_STACKS}"),
    Row("`de.fit`, one small curve: time", "de", "seconds_per_fit", "one decay"),
    Row("`boolgp`, 24 truth tables: AND gates over the record's", "boolgp", "size_ratio", "Truth"),
    Row("`bayes`, studies of 300 trials: time", "bayes", "seconds", "300 trials", GP),
    Row("`bayes`, {n} scikit-learn tasks: error", "bayes", "error", "scikit-learn studies:"),
    Row(
        "`nemo`, {n} kernel tables, 50 evaluations: time over the best",
        "nemo",
        "after_50",
        "^budgets",
    ),
)
"""The README's."""
