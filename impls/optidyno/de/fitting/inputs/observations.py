"""y and sigma. They stay where they are, on disk perhaps, and are read a piece at a time."""

import math
import mmap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from optidyno.core.errors import InvalidInput
from optidyno.de.fitting.inputs.model import located, nan_refusal, on_host

PIECE_BYTES = 2**26


@dataclass(frozen=True)
class Observations:
    y: Any
    fits: tuple[int, ...]
    shape: tuple[int, ...]
    """Of one fit's points."""
    is_complex: bool
    may_omit: bool
    """A point may be NaN, and is then left out."""
    omitted: NDArray[np.bool_] | None = None
    """Points that are left out of every fit."""
    excluded: NDArray[np.bool_] | None = None
    """Fits that count as having bad data, whatever it is."""
    weights: NDArray[np.float64] | None = None
    """1 / sigma, of `layout`, if all the fits share it."""
    sigma: Any = None
    """If it differs from fit to fit. It has y's shape."""
    whitening: NDArray[np.float64] | None = None
    """If sigma is a covariance matrix, the inverse of its Cholesky factor."""

    @property
    def count(self) -> int:
        return math.prod(self.fits)

    @property
    def layout(self) -> tuple[int, ...]:
        """A fit's data has a last axis for the real part and any imaginary one."""
        return *self.shape, 1 + self.is_complex

    @property
    def width(self) -> int:
        """The numbers in a row of a `piece`."""
        return math.prod(self.layout) * (1 + (self.sigma is not None))

    @property
    def most_in_piece(self) -> int:
        return max(PIECE_BYTES // (8 * self.width), 1)

    @cached_property
    def table(self) -> NDArray[Any] | None:
        """A view of y that differs from a `piece` of all the fits only in type and strides."""
        changes = self.sigma, self.omitted, self.excluded, self.whitening
        if type(self.y) not in (np.ndarray, np.memmap) or any(n is not None for n in changes):
            return None
        axes, split = list(zip(self.y.shape, self.y.strides, strict=True)), len(self.fits)
        is_view = not self.is_complex and _can_merge(axes[:split]) and _can_merge(axes[split:])
        return np.asarray(self.y).reshape(self.count, -1) if is_view else None

    def spans(self) -> Iterator[tuple[int, int]]:
        for first in range(0, self.count, self.most_in_piece):
            yield first, min(first + self.most_in_piece, self.count)

    def values(self, first: int, end: int) -> NDArray[Any]:
        """Those fits' y, with NaN where a point is left out."""
        y = _rows(self.y, self.fits, first, end, complex if self.is_complex else float)
        return y if self.omitted is None else np.where(self.omitted, np.nan, y)

    def piece(self, first: int, end: int) -> NDArray[np.float64]:
        """A row for each of those fits: y, and then the weights if each fit has its own."""
        y = self.values(first, end)
        if self.is_complex and self.may_omit:
            y = np.where(np.isnan(y), complex(np.nan, np.nan), y)
        if self.whitening is not None:
            y = np.where(
                self.whitening.any(1), np.where(np.isnan(y), 0, y) @ self.whitening.T, np.nan
            )
        rows = np.ascontiguousarray(y).view(float).reshape(end - first, -1)
        if self.excluded is not None:
            rows = np.where(self.excluded[first:end, None], np.inf, rows)
        if self.sigma is None:
            return rows
        weights = self._weights_of(_rows(self.sigma, self.fits, first, end, None))
        return np.concatenate([rows, weights.reshape(rows.shape)], axis=1)

    def _weights_of(self, sigma: NDArray[Any]) -> NDArray[np.float64]:
        """A complex sigma has the real part's and the imaginary part's."""
        parts = (sigma.real, sigma.imag) if sigma.dtype.kind == "c" else [sigma] * self.layout[-1]
        with np.errstate(divide="ignore"):
            weights = 1 / np.stack(parts, -1, dtype=float)
        return np.where(weights == 0, np.nan, weights)

    def place_of(self, first: int, is_wrong: NDArray[np.bool_]) -> tuple[int, ...]:
        """In y, of the first point that is flagged in a piece."""
        fit, *point = np.unravel_index(is_wrong.argmax(), is_wrong.shape)
        return tuple(map(int, (*np.unravel_index(first + fit, self.fits), *point)))

    def refuse_nan(self) -> None:
        for first, end in () if self.may_omit else self.spans():
            y = self.values(first, end) if self.table is None else self.table[first:end]
            if (is_nan := np.isnan(y)).any():
                raise nan_refusal("y", self.place_of(first, is_nan.reshape(-1, *self.shape)))
            self.release_pages()

    def release_pages(self) -> None:
        """Lets the system take back the pages of a mapped file that have been read."""
        base = self.y
        while isinstance(base, np.ndarray) and not isinstance(base.base, mmap.mmap):
            base = base.base
        if isinstance(base, np.memmap) and base.mode != "c" and hasattr(mmap, "MADV_DONTNEED"):
            base.base.madvise(mmap.MADV_DONTNEED)  # type: ignore[union-attr]

    @classmethod
    def of(
        cls, y: Any, sigma: Any, curve: NDArray[Any], gaps: list[NDArray[np.bool_]], may_omit: bool
    ) -> "Observations":
        """`curve` is any that the model gives, and `gaps` are where its predictors are NaN."""
        whole = tuple(y.shape)
        shape = curve.shape or whole[-1:]
        if not whole or whole[len(whole) - len(shape) :] != shape:
            hint = "; move the points' axes to the end" * (whole[: len(shape)] == shape)
            if any(math.prod(whole[n:]) == curve.size for n in range(len(whole))):
                hint = "; reshape one of them"
            raise InvalidInput(
                f"the model returns shape {curve.shape}, but y has shape {whole}, "
                f"which must end with the same{hint}"
            )
        if 0 in whole:
            raise InvalidInput(f"y is empty: it has shape {whole}")
        if curve.dtype.kind == "c" and y.dtype.kind != "c":
            raise InvalidInput(
                "the model returns complex numbers, but y is real; return one part, or the modulus"
            )
        if curve.ndim and curve.dtype.kind != "c" and y.dtype.kind == "c":
            raise InvalidInput(
                "y is complex, but the model returns real numbers; fit one part of y"
            )
        may_omit |= np.ma.is_masked(y)
        found = cls(
            y, whole[: -len(shape)], shape, y.dtype.kind == "c", may_omit, _gaps(gaps, shape)
        )
        return found if sigma is None else found._with_sigma(as_data("sigma", sigma))

    def _with_sigma(self, sigma: Any) -> "Observations":
        given, whole = tuple(sigma.shape), self.fits + self.shape
        if sigma.dtype.kind == "c" and not self.is_complex:
            raise InvalidInput("sigma is complex, but y is real")
        if len(self.shape) == 1 and given == self.shape * 2:
            if not _broadcasts(given, whole):
                return self._with_covariance(np.asarray(sigma))
            if given[0] > 1 and _cholesky(np.asarray(sigma)) is not None:
                raise InvalidInput(
                    "sigma could be a covariance matrix, or a row for each fit; "
                    "give y another leading axis, of length 1, after the others"
                )
        if not _broadcasts(given, whole):
            if given != self.fits:
                raise InvalidInput(f"sigma has shape {given}, which does not match y's, {whole}")
            sigma = sigma[(..., *[None] * len(self.shape))]
        if np.ma.is_masked(sigma):
            sigma = sigma.astype(np.result_type(sigma, float)).filled(np.inf)
        is_shared = math.prod(sigma.shape[: -len(self.shape)]) == 1
        spread = sigma if sigma.shape == whole else np.broadcast_to(sigma, whole)
        found = replace(self, sigma=spread)
        for first, end in [(0, 1)] if is_shared and not self.may_omit else found.spans():
            rows = _rows(spread, self.fits, first, end, None)
            found = found._checked(first, rows)
        return replace(found, sigma=None, weights=self._weights_of(rows[0])) if is_shared else found

    def _checked(self, first: int, sigma: NDArray[Any]) -> "Observations":
        """An infinite sigma leaves its point out."""
        least = np.minimum(sigma.real, sigma.imag) if sigma.dtype.kind == "c" else sigma
        is_wrong = least <= 0
        if self.may_omit and is_wrong.any():
            is_wrong &= ~np.isnan(self.values(first, first + len(sigma)))
        if is_wrong.any():
            where, value = located("y", self.place_of(first, is_wrong)), sigma[is_wrong][0]
            raise InvalidInput(f"sigma must be above 0, but is {value} for {where}")
        if np.isfinite(sigma).all() or self.may_omit:
            return self
        if np.isnan(sigma).any():
            raise nan_refusal("sigma for y", self.place_of(first, np.isnan(sigma)))
        self.refuse_nan()
        return replace(self, may_omit=True)

    def _with_covariance(self, matrix: NDArray[Any]) -> "Observations":
        from scipy.linalg import solve_triangular

        is_missing = np.isnan(self.values(0, 1)[0]) & self.may_omit
        for span in self.spans() if self.may_omit else ():
            if (np.isnan(self.values(*span)) != is_missing).any():
                raise InvalidInput("with a covariance matrix, every fit must omit the same points")
        kept, whitening = np.ix_(~is_missing, ~is_missing), np.zeros(matrix.shape)
        if (factor := _cholesky(matrix[kept])) is None:
            raise InvalidInput(
                "sigma, as a covariance matrix, must be symmetric and positive definite"
            )
        whitening[kept] = solve_triangular(factor, np.eye(len(factor)), lower=True)
        return replace(self, whitening=whitening)


def as_data(name: str, given: Any) -> Any:
    """An array, or something such as an HDF5 dataset that can be sliced into arrays."""
    given = on_host(given)
    if isinstance(given, list | tuple) and any(map(np.ma.isMaskedArray, given)):
        given = np.ma.array(given)
    is_lazy = hasattr(given, "chunks") and isinstance(getattr(given, "dtype", None), np.dtype)
    with suppress(ValueError, TypeError):
        array = given if is_lazy or np.ma.isMaskedArray(given) else np.asarray(given)
        array = array.astype(float) if array.dtype.kind == "O" else array
        if array.dtype.kind in "biufc":
            return array
    raise InvalidInput(f"{name} must be an array of numbers, not {given!r:.80}")


def _rows(array: Any, fits: tuple[int, ...], first: int, end: int, dtype: Any) -> NDArray[Any]:
    """Some of the fits, in C's order, with no copy of the others. Masked entries are NaN."""
    shape, inner = array.shape[len(fits) :], math.prod(fits[1:])
    if not fits:
        rows = np.asanyarray(array[...])[None]
    elif isinstance(array, np.ndarray) and inner > 1 and not array.flags.c_contiguous:
        rows = array[np.unravel_index(np.arange(first, end), fits)]
    else:
        rows = np.asanyarray(array[first // inner : -(-end // inner)]).reshape(-1, *shape)
        rows = rows[first % inner :][: end - first]
    return np.asarray(np.ma.filled(np.asanyarray(rows, dtype), np.nan))


def _can_merge(axes: list[tuple[int, int]]) -> bool:
    """Whether axes of these lengths and strides can become one with no copy."""
    pairs = pairwise(each for each in axes if each[0] > 1)
    return all(outer == length * inner for (_, outer), (length, inner) in pairs)


def _broadcasts(given: tuple[int, ...], whole: tuple[int, ...]) -> bool:
    pairs = zip(reversed(given), reversed(whole), strict=False)
    return len(given) <= len(whole) and all(a in (1, b) for a, b in pairs)


def _cholesky(matrix: NDArray[Any]) -> NDArray[Any] | None:
    with suppress(np.linalg.LinAlgError):
        if matrix.dtype.kind != "c" and np.allclose(
            matrix, matrix.T, atol=1e-9 * abs(matrix).max(initial=0)
        ):
            return np.linalg.cholesky(matrix.astype(float))
    return None


def _gaps(gaps: list[NDArray[np.bool_]], shape: tuple[int, ...]) -> NDArray[np.bool_] | None:
    omitted = np.zeros(shape, bool)
    for each in gaps:
        if each.shape[: len(shape)] == shape != each.shape[-len(shape) :]:  # a column each
            each = each.T
        if not _broadcasts(each.shape[-len(shape) :], shape):
            raise InvalidInput(
                f"x has NaN, but its shape {each.shape} does not say for which points"
            )
        omitted |= each.any(tuple(range(each.ndim - len(shape))))
    return omitted if gaps else None
