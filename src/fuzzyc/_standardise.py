"""Standardised rows without a standardised copy."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.preprocessing import StandardScaler

from ._recipe import Recipe
from ._rows import Rows, Source
from ._survey import survey

T = TypeVar("T")

# Up to this size, scikit-learn's scaler is used as it is. Results then match a pipeline bit for
# bit, which matters because rounding can break a tie in seeding and lead to other clusters.
_SMALL_ELEMENTS = 1 << 19


class Scaling(NamedTuple):
    """z = (x - mean) / scale."""

    mean: np.ndarray
    scale: np.ndarray

    def apply(self, X: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        dtype = Rows(X).result_dtype
        Z = np.subtract(X, self.mean[columns].astype(dtype), dtype=dtype)
        Z /= self.scale[columns].astype(dtype)
        return Z


def standardise(source: Source) -> tuple[Scaling, Source]:
    """Learn what `StandardScaler` would, and return it with the standardised rows."""
    facts = survey(source)
    varying, extent = facts.high > facts.low, facts.high - facts.low
    squares_fit = np.abs(np.frexp(extent)[1]).max() < 400
    if isinstance(source, Rows) and source.X.size <= _SMALL_ELEMENTS and squares_fit:
        scaler = StandardScaler().fit(source.X, sample_weight=source.weights)
        scaling = Scaling(scaler.mean_, np.where(varying, scaler.scale_, 1))
        Z = scaling.apply(source.X)
        return scaling, Rows(Z, source.weights, source.n_threads, source.companion)

    # About the median and in units of the extent, squares neither cancel nor overflow.
    rough = Scaling(facts.median, np.where(varying, extent, 1))
    mean, square = source.reduce(lambda rows: _moments(rows, rough)) / source.total_weight
    deviation = np.sqrt(np.maximum(square - mean**2, 0)) * rough.scale
    scaling = Scaling(rough.mean + mean * rough.scale, np.where(deviation > 0, deviation, 1))
    if isinstance(source, Rows):
        return scaling, _ScaledRows(source, scaling)
    return scaling, _ScaledSource(source, scaling)


def _moments(rows: Rows, rough: Scaling) -> np.ndarray:
    def of_slab(span: slice) -> np.ndarray:
        Z = rough.apply(rows.X[span].astype(np.float64, copy=False))
        weighted = Z if rows.weights is None else Z * rows.weights[span, None]
        return np.array([np.einsum("nd->d", weighted), np.einsum("nd,nd->d", weighted, Z)])

    return rows.over_slabs(of_slab, 16)


class _ScaledArray:
    """Standardises the rows that are asked for."""

    def __init__(self, X: np.ndarray, scaling: Scaling) -> None:
        self.X, self.scaling = X, scaling
        self.shape, self.dtype = X.shape, np.dtype(Rows(X).result_dtype)

    def __len__(self) -> int:
        return len(self.X)

    def __getitem__(self, rows: Any) -> np.ndarray:
        X = self.X[rows]
        return self.scaling.apply(np.atleast_2d(X)).reshape(X.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


class _ScaledRows(Rows):
    def __init__(self, stored: Rows, scaling: Scaling) -> None:
        X = _ScaledArray(stored.X, scaling)
        super().__init__(X, stored.weights, stored.n_threads, stored.companion, stored.first_row)
        self.stored, self.scaling, self.is_sparse = stored, scaling, False

    def beside(self, values: Any) -> Rows:
        return _ScaledRows(self.stored.beside(values), self.scaling)

    def pick(self, indices: np.ndarray) -> np.ndarray:
        return self.X[indices]

    def as_stored(self, recipe: Recipe) -> tuple[Rows, Recipe]:
        if recipe.external is not None:  # a callable metric must be shown standardised rows
            return self, recipe
        # The kernels shift and scale each row anyway, so standardising comes free.
        (mean, scale), dtype = self.scaling, recipe.origin.dtype
        return self.stored, recipe._replace(
            origin=(mean + recipe.origin * scale).astype(dtype),
            scale=(recipe.scale / scale).astype(dtype),
        )


class _ScaledSource(Source):
    """Rows held elsewhere, whose parts are standardised where they lie."""

    def __init__(self, stored: Source, scaling: Scaling) -> None:
        self.stored, self.scaling = stored, scaling
        self.n_rows, self.n_features = stored.n_rows, stored.n_features
        self.dtype = np.dtype(stored.result_dtype)

    @property
    def total_weight(self) -> float:
        return self.stored.total_weight

    def reduce(self, task: Callable[[Rows], T], combine: Callable[[T, T], T] = operator.add) -> T:
        return self.stored.reduce(self._on_scaled(task), combine)

    def rowwise(
        self, task: Callable[[Rows], np.ndarray], shape: tuple[int, ...], dtype: Any
    ) -> Any:
        return self.stored.rowwise(self._on_scaled(task), shape, dtype)

    def take(self, positions: np.ndarray) -> np.ndarray:
        return self.scaling.apply(self.stored.take(positions))

    def beside(self, values: Any) -> Source:
        return _ScaledSource(self.stored.beside(values), self.scaling)

    def checked(self, check: Callable[[Rows], None]) -> Source:
        return _ScaledSource(self.stored.checked(self._on_scaled(check)), self.scaling)

    def _on_scaled(self, task: Callable[[Rows], T]) -> Callable[[Rows], T]:
        scaling = self.scaling  # so that the task does not carry the source with it
        return lambda rows: task(_ScaledRows(rows, scaling))
