"""What a contender is, how the built-in ones and a user's are found, and how one is called."""

import importlib
import importlib.metadata
import inspect
import os
import pkgutil
import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from optidyno.core.backend import why_missing
from optidyno.core.errors import InvalidInput

Function = TypeVar("Function", bound=Callable[..., Any])

TASKS = {
    "de.minimize": "func bounds max_evals seed",
    "de.variant": "func bounds max_evals seed",
    "de.no_budget": "func bounds seed",
    "de.least_squares": "residuals bounds max_evals seed",
    "de.fit": "curves model x bounds p0 seed",
    "de.fit_one": "curve model x bounds p0 seed",
    "de.fit_mapped": "mapped model x bounds p0 seed",
    "de.intervals": "replicates model x bounds p0 sigma loss f_scale seed",
    "de.costly": "objective args bounds max_seconds seed",
    "de.rand1bin": "generations population dim dtype seed",
    "de.many_runs": "runs generations population dim seed",
    "de.scipy_function": "func bounds seed",
    "boolgp.evolve": "problem max_seconds seed",
    "boolgp.evaluate": "programs inputs cases answers repeats",
    "boolgp.count_errors": "circuit problem",
    "boolgp.minimize": "path max_seconds seed",
    "boolgp.anneal": "netlist chains max_evals max_seconds seed",
    "bayes.minimize": "func bounds max_evals seed",
    "bayes.study": "objectives func bounds max_evals seed",
    "bayes.variant": "objectives func bounds max_evals seed",
    "bayes.sampler": "seed",
    "bayes.other_sampler": "seed",
    "nemo.tune": "func space max_evals seed prefer allowed",
    "nemo.autotune": "kernel configs key seed folder",
    "nemo.replay": "table func space max_evals seed",
    "nemo.fastest": "configs func space max_evals seed prefer allowed",
    "nemo.prior": "prior func space max_evals seed prefer allowed configs",
    **dict.fromkeys(
        ("de.script", "de.fit_script", "boolgp.script", "bayes.script"), "preamble seed"
    ),
    **dict.fromkeys(("gate.peer", "gate.time", "gate.count"), "project head threshold"),
}
"""The kinds of job, and the arguments that each offers. A system's first is its main one."""

_OTHER_NAMES = {
    "func": "f fn fun function objective objective_function cost fitness evaluate measure",
    "bounds": "box limits domain",
    "max_evals": "budget evals max_evaluations maxevals maxfev maxfun max_nfev n_evals n_trials",
    "seed": "random_state random_seed rng s",
    "lower": "lb lo low lower_bounds",
    "upper": "ub hi high upper_bounds",
    "dim": "dimension dimensions dims n_dim n_dims ndim n_var",
}
_MEANINGS = {other: name for name, others in _OTHER_NAMES.items() for other in others.split()}
_FROM_BOUNDS = ("lower", "upper", "dim", "x0")


@dataclass(frozen=True)
class Contender:
    """A function that does one task, and what the runner must know of it."""

    function: Callable[..., Any] | str
    """A user's is named as MODULE:FUNCTION, and is only ever loaded in a worker."""
    task: str
    name: str
    _: KW_ONLY
    needs: tuple[str, ...] = ()
    """Modules, with the peer itself first."""
    check: Callable[[], str | None] | None = None
    """Gives any other reason that it cannot run here."""
    devices: tuple[str, ...] = ("cpu",)
    setup: str = ""
    is_peer: bool = True
    restarts: bool = False
    """The runner starts it again with a new seed, until the budget is spent."""
    compiles: bool = False
    """When timed it gets the bare objective, since it cannot compile one that counts."""
    build: Callable[[], None] | None = None
    """Builds the CPU kernels that it would put off until they pay, perhaps during a timing."""
    loops: bool = False
    """It fits curves one at a time, so a part of a stack gives its speed."""
    is_slow: bool = False
    """`--quick` leaves it out."""
    seed_share: float = 1
    """Of a tuning workload's seeds, the share that it runs."""
    ignores_budget: bool = False
    """The budget only stops it, so the start of a long run is a short one."""

    @property
    def is_the_user_s(self) -> bool:
        return isinstance(self.function, str)

    def why_not(self) -> str | None:
        """Why it cannot run here, with the remedy; None if it can."""
        missing = (why_missing(each, "peers") for each in self.needs)
        return (self.check and self.check()) or next(filter(None, missing), None)

    @property
    def version(self) -> str | None:
        """Of the library behind it."""
        try:
            package = next(iter(self.needs), None) if self.is_peer else "optidyno"
            return package and importlib.metadata.version(package)
        except importlib.metadata.PackageNotFoundError:
            return None

    def __call__(self, **offered: Any) -> Any:
        """Call the function with those arguments that it asks for."""
        function = load(self.function) if isinstance(self.function, str) else self.function
        positions, keywords = _matched(function, self.task, offered)
        values = {name: _value(name, given, offered) for name, given in keywords.items()}
        return function(*[values.pop(name) for name in positions], **values)


_BUILT_IN: list[Contender] = []


def contender(task: str, name: str, **options: Any) -> Callable[[Function], Function]:
    """Enter a function of a module in `contenders/`. The options are `Contender`'s."""

    def enter(function: Function) -> Function:
        _BUILT_IN.append(Contender(function, task, name, **options))
        return function

    return enter


def built_in() -> list[Contender]:
    """Those of every module in `contenders/`, with ours first."""
    package = importlib.import_module(f"{__package__}.contenders")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return sorted(_BUILT_IN, key=lambda each: each.is_peer)


@cache
def load(spec: str) -> Any:
    """The function that MODULE:FUNCTION names. The module may be in this folder, or be a file."""
    module, _, name = spec.rpartition(":")
    if not (module and name):
        raise InvalidInput(f"--with needs MODULE:FUNCTION, such as mymodule:solve, not {spec!r}")
    sys.path.insert(0, os.getcwd())
    if module.endswith(".py") or os.sep in module:
        sys.path.insert(0, str(Path(module).parent.absolute()))
        module = Path(module).stem
    try:
        found = reduce(getattr, name.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        raise InvalidInput(f"cannot load {spec}: {type(error).__name__}: {error}") from None
    if not callable(found):
        raise InvalidInput(f"cannot load {spec}: {name} is not a function")
    return found


def task_of(spec: str, system: str) -> str:
    """The system's main task, unless the function requires the first argument of another."""
    function = load(spec)
    required = {each.name for each in _parameters(function) if each.default is each.empty}
    main, *others = (task for task in TASKS if task.startswith(f"{system}."))
    required -= set(TASKS[main].split())
    task = next((each for each in others if TASKS[each].split()[0] in required), main)
    try:
        _matched(function, task, [*TASKS[task].split(), "device"])
    except InvalidInput as error:
        raise InvalidInput(f"cannot call {spec}: {error}") from None
    return task


def _parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:  # compiled functions may have no signature
        return [inspect.Parameter("args", inspect.Parameter.VAR_POSITIONAL)]


def _matched(
    function: Callable[..., Any], task: str, offered: Collection[str]
) -> tuple[list[str], dict[str, str]]:
    """The parameters to pass by position, and the argument for each parameter that gets one.

    A parameter is matched by its name. Required ones that are left take the rest in order.
    """
    known = {*offered, *(_FROM_BOUNDS if "bounds" in offered else ())}
    parameters = _parameters(function)
    named = [n for n in parameters if n.kind not in (n.VAR_POSITIONAL, n.VAR_KEYWORD)]
    matched: dict[str, str] = {}
    for each in named:
        meaning = each.name if each.name in known else _MEANINGS.get(each.name.lower())
        is_wanted = meaning != "x0" or each.default is each.empty
        if meaning in known and is_wanted and meaning not in matched.values():
            matched[each.name] = str(meaning)
    taken = {*matched.values(), *(["bounds"] if "lower" in matched.values() else [])}
    rest = [each for each in TASKS[task].split() if each in offered and each not in taken]
    unknown = [n for n in named if n.name not in matched and n.default is n.empty]
    for each in unknown:
        # A lone `popsize` or `n` is no seed, and `max_evals` is no other kind of limit.
        is_guess = len(unknown) == 1 and rest[:1] == ["seed"] and "seed" not in each.name.lower()
        if not rest or is_guess or each.name in _OTHER_NAMES or each.kind is each.KEYWORD_ONLY:
            offers = ", ".join(TASKS[task].split())
            raise InvalidInput(f"it requires {each.name!r}, and the runner has only {offers}")
        matched[each.name] = rest.pop(0)
    kinds = {each.kind for each in parameters}
    leading = [n for n in named if n.name in matched and n.kind is not n.KEYWORD_ONLY]
    if inspect.Parameter.VAR_POSITIONAL in kinds:
        return [n.name for n in leading] + rest, matched | {each: each for each in rest}
    if inspect.Parameter.VAR_KEYWORD in kinds:
        matched |= {each: each for each in rest}
    return [n.name for n in leading if n.kind is n.POSITIONAL_ONLY], matched


def _value(parameter: str, argument: str, offered: Mapping[str, Any]) -> Any:
    if parameter == "rng" and argument == "seed":
        return np.random.default_rng(offered["seed"])
    if argument in offered:
        return offered[argument]
    lower, upper = np.array(offered["bounds"]).T
    x0 = np.random.default_rng(offered["seed"]).uniform(lower, upper)
    return {"lower": lower, "upper": upper, "dim": len(lower), "x0": x0}[argument]
