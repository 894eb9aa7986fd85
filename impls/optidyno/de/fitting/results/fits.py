"""The result of one fit, and of many."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import optidyno
from optidyno.core import plots
from optidyno.core.errors import InvalidInput
from optidyno.core.result import Stop, summary
from optidyno.de.fitting import job as layout
from optidyno.de.fitting.results.estimates import Estimates

_VERSION = 1
_SHARED = "seconds", "compile_seconds", "backend", "seed", "names"
_STOPS = {
    layout.CONVERGED: Stop.CONVERGED,
    layout.ON_TARGET: Stop.TARGET,
    layout.SPENT: Stop.MAX_EVALS,
    layout.STALLED: Stop.STALLED,
    layout.NOT_FINITE: Stop.NOT_FINITE,
    layout.BAD_DATA: Stop.NOT_FINITE,
}


def stop_of(ending: float, unfinished: Stop) -> Stop:
    return _STOPS.get(int(ending), unfinished)


def falls_short(answers: NDArray[np.float64], dim: int, target: float | None) -> Any:
    """A search that was cut short counts only if nothing casts doubt on its minimum.

    None counts if it determined no parameter, as where the model is flat all round its start.
    """
    is_missed = target is not None and ~(answers[..., layout.VALUE] <= target)
    is_whole = np.isin(answers[..., layout.ENDING], (layout.CONVERGED, layout.ON_TARGET))
    is_empty = np.isinf(layout.variances_of(answers, dim)).all(-1) & (
        answers[..., layout.FREEDOM] > 0
    )
    return (
        is_missed
        | is_empty
        | (answers[..., layout.IS_MINIMUM] < np.where(is_whole, 1, layout.PLAUSIBLE))
    )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fit(Estimates, optidyno.Result):
    """One fit. `value` is the sum of the squared residuals over sigma, or else of the loss."""

    names: tuple[str, ...]
    """The parameters' names, in the order of `solution`."""
    _answers: NDArray[np.float64]
    _free: list[int]
    _is_absolute: bool
    _curves: Any
    _model: Any
    """Gives the curve between the points, unless the result has been pickled."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": None, "version": _VERSION}

    @property
    def residuals(self) -> NDArray[Any]:
        """y less the fitted curve, with NaN where a point was left out."""
        return _read(self._curves, 0, 1).residuals[0]  # type: ignore[no-any-return]

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A Matplotlib figure of the data, the curve and the residuals, saved too if named."""
        from optidyno.de.fitting.results.plots import one_fit

        curves = _read(self._curves, 0, 1)
        finer = self._model() if self._model and curves.x is not None else None
        return plots.drawn(lambda figure: one_fit(figure, curves, finer), path)

    def _summary(self) -> dict[str, object]:
        message, success, value, _, *rest = super()._summary().items()
        freedom = f"with {self.degrees_of_freedom:,} degrees of freedom"
        chi_square = "reduced chi-square", f"{self.reduced_chi_square:.6g}, {freedom}"
        return dict([message, success, value, chi_square, *rest])

    def __repr__(self) -> str:
        rows = [("parameter", "value", "stderr", "")]
        for place, (name, value) in enumerate(self.params.items()):
            error, remark = self.stderr[place], "" if place in self._free else "fixed"
            remark = "on a bound" if self.on_bound[place] else remark
            remark = "cannot be determined" if self.undetermined[place] else remark
            has_error = math.isfinite(error) and not remark
            digits = 3 + math.log10(abs(value) / error) if has_error and error and value else 6
            shown = f"{value:.{min(max(int(digits), 6), 15)}g}"
            rows.append((name, shown, f"{error:.3g}" if has_error else "-", remark))
        return f"{_table(rows)}\n\n{super().__repr__()}"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fits(Estimates):
    """Many fits. Each of `Fit`'s fields gains y's leading axes, and `fits[i, j]` is one of them."""

    names: tuple[str, ...]
    """The parameters' names, in the order of `solution`'s last axis."""
    solution: NDArray[np.float64]
    """Each fit's parameters. They are NaN if its data was bad, or it was never started."""
    seed: int
    """Pass it back as `seed=` to repeat the call."""
    seconds: float
    """Wall time of all the fits, with compilation left out."""
    compile_seconds: float
    """Wall time spent before the search on imports, compilation and allocation."""
    backend: str
    """The name of the one that ran."""
    _answers: NDArray[np.float64]
    _free: list[int]
    _is_absolute: bool
    _curves: Any
    _notes: tuple[str, ...]
    _target: float | None
    _stop: Stop
    """The call's, which is that of any fit that it left unfinished."""

    def __getstate__(self) -> dict[str, Any]:
        own = {name: vars(self)[name] for name in self.__dataclass_fields__}
        return own | {"_curves": self._kept(0, self.value.size), "version": _VERSION}

    def _kept(self, first: int, end: int) -> Any:
        """Those fits' curves, or None. The estimates must not be lost for lack of them."""
        with suppress(InvalidInput):
            return self._curves and self._curves.kept(first, end)
        return None

    @property
    def shape(self) -> tuple[int, ...]:
        """y's leading axes."""
        return self.solution.shape[:-1]

    @property
    def value(self) -> NDArray[np.float64]:
        """Each fit's sum of squares, or of the loss. It is infinite where there is no solution."""
        return self._answers[..., layout.VALUE]

    @property
    def evaluations(self) -> NDArray[np.int64]:
        """Of the model with its derivatives."""
        return self._answers[..., layout.EVALUATIONS].astype(np.int64)

    @cached_property
    def stop(self) -> NDArray[np.str_]:
        """Why each ended. It is "not_finite" for one whose data was bad."""
        stops = np.array([stop_of(n, self._stop).value for n in range(layout.NEEDS_PYTHON + 1)])
        return stops[self._answers[..., layout.ENDING].astype(np.int8)]

    @property
    def success(self) -> NDArray[np.bool_]:
        """Whether each search ended at a minimum, and met any `target`."""
        is_finished = self._answers[..., layout.ENDING] != layout.UNFINISHED
        return np.asarray(is_finished & ~falls_short(self._answers, len(self._free), self._target))

    @property
    def message(self) -> str:
        """How many ended for each reason."""
        counts, endings = dict[Stop, int](), self._column(layout.ENDING).astype(int).ravel()
        for ending, count in enumerate(np.bincount(endings)):
            stop = stop_of(ending, self._stop)
            counts[stop] = counts.get(stop, 0) + count
        return ", ".join(f"{count:,} {stop}" for stop, count in counts.items() if count)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """Anything else worth knowing, such as how many fits had bad data."""
        endings, found = self._column(layout.ENDING), list(self._notes)
        flags = {
            "had bad data, NaN bounds or too few points": endings == layout.BAD_DATA,
            "found no point at which the model is finite": endings == layout.NOT_FINITE,
            "were never started": (endings == layout.UNFINISHED) & (self.evaluations == 0),
        }
        for what, is_so in flags.items():
            if count := np.count_nonzero(is_so):
                first = [int(n) for n in np.unravel_index(is_so.argmax(), self.shape)]
                found.append(f"{count:,} of the fits {what}; the first is {first}.")
        return tuple(found)

    @cached_property
    def residuals(self) -> NDArray[Any]:
        """They are made on first use, from the model and y, which must not have changed."""
        found = _read(self._curves, 0, math.prod(self.shape)).residuals
        return found.reshape(*self.shape, *found.shape[1:])  # type: ignore[no-any-return]

    x = property(lambda self: self.solution, doc="SciPy's name for `solution`.")
    fun = property(lambda self: self.value, doc="SciPy's name for `value`.")
    nfev = property(lambda self: self.evaluations, doc="SciPy's name for `evaluations`.")

    def plot(self, path: str | os.PathLike[str] | None = None) -> Any:
        """A Matplotlib figure with a map of each parameter, saved too if a file is named."""
        from optidyno.de.fitting.results.plots import panels

        maps = {self.names[n]: self.solution[..., n] for n in self._free}
        maps["reduced chi-square"] = self.reduced_chi_square
        return plots.drawn(lambda figure: panels(figure, maps), path)

    def __len__(self) -> int:
        """The length of y's first axis."""
        return self.shape[0]

    def __iter__(self) -> Iterator[Fit]:
        """Every fit, with the last axis changing fastest."""
        return (self[index] for index in np.ndindex(self.shape))

    def __getitem__(self, index: int | tuple[int, ...]) -> Fit:
        """One fit. Its times are those of the whole call."""
        places = index if isinstance(index, tuple) else (index,)
        if len(places) != len(self.shape) or not all(hasattr(n, "__index__") for n in places):
            raise IndexError(f"give an integer for each of the fits' axes, {self.shape}")
        answer, place = self._answers[places], int(np.ravel_multi_index(places, self.shape, "wrap"))
        curves = self._curves
        return Fit(
            solution=self.solution[places].copy(),
            value=float(answer[layout.VALUE]),
            evaluations=int(answer[layout.EVALUATIONS]),
            stop=stop_of(answer[layout.ENDING], self._stop),
            fell_short=bool(falls_short(answer, len(self._free), self._target)),
            **{name: vars(self)[name] for name in _SHARED},
            _answers=answer.copy(),
            _free=self._free,
            _is_absolute=self._is_absolute,
            _curves=self._kept(place, place + 1),
            _model=lambda: curves.between(place),
        )

    def __repr__(self) -> str:
        rows = [("parameter", "median", "median stderr", "")]
        flags = {"on a bound": self.on_bound, "undetermined": self.undetermined}
        for place, name in enumerate(self.names):
            value, error = (_median(each[..., place]) for each in (self.solution, self.stderr))
            counts = {what: np.count_nonzero(each[..., place]) for what, each in flags.items()}
            remark = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
            remark = remark if place in self._free else "fixed"
            rows.append((name, f"{value:.6g}", f"{error:.3g}", remark))
        lines: list[tuple[str, object]] = [
            ("message", self.message),
            ("success", f"{np.count_nonzero(self.success):,} of {self.value.size:,}"),
            ("evaluations", f"{self.evaluations.sum():,} in {self.seconds:.3g} s"),
            ("backend", self.backend),
            ("seed", self.seed),
        ]
        return f"{_table(rows)}\n\n{summary([*lines, *(('note', each) for each in self.notes)])}"


def _read(curves: Any, first: int, end: int) -> Any:
    if curves is None:
        raise InvalidInput(
            "the data had changed, or was too large to keep, so there are no residuals"
        )
    return curves.read(first, end)


def _median(values: NDArray[np.float64]) -> float:
    known = values[np.isfinite(values)]
    return float(np.median(known)) if len(known) else math.nan


def _table(rows: list[tuple[str, str, str, str]]) -> str:
    a, b, c, _ = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(f"{n[0]:<{a}}  {n[1]:>{b}}  {n[2]:>{c}}  {n[3]}".rstrip() for n in rows)
