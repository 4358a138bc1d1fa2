"""Distances between rows and other rows, for medoids and silhouettes.

A `Dissimilarity` is what was learned from the training rows, such as their ranges. It is stored as
a plain dict, `state`. It reads X into items, which index as an array does, and measures from
points, which are a few of the training items, to any items.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from .._data import mixed
from .._data.distance_matrix import as_distances, as_square_distances
from .._data.features import scan, survey
from .._data.rows import Rows, dense
from .._data.validation import as_matrix, as_weights, unlabelled
from .._kernels.pairwise import ABSOLUTE, SQUARED, UNEQUAL, mean_terms
from .criterion import Criterion
from .metric_fitting import NAMES, fit_metric
from .metrics import Metric
from .passes import distances
from .scaling import Scaling

State = dict[str, Any]

_GAPLESS = 'Between rows, any dist but "gower"'
_FEW_FEATURES = 128  # up to which dense rows are the quicker, however few of their values count


class Dissimilarity(ABC):
    # How many pairs it measures in a fraction of a second.
    affordable_pairs = 1 << 24

    def __init__(self, state: State) -> None:
        self.state = state

    @property
    def unit(self) -> float:
        """A distance of 1 from `between`, in the user's terms."""
        return 1.0

    @staticmethod
    @abstractmethod
    def validated(X: Any, *, training: bool) -> Any:
        """X in a form that has a shape."""

    @classmethod
    @abstractmethod
    def learned(cls, X: Any, weights: np.ndarray, dist: Any, params: State) -> "Dissimilarity":
        """From a validated X."""

    def items(self, X: Any) -> Any:
        """Of a validated X."""
        return X

    def points(self, items: Any, numbers: np.ndarray) -> Any:
        return items[numbers]

    def subset(self, items: Any, numbers: np.ndarray) -> Any:
        """Some training items, as if they were all."""
        return items[numbers]

    def observed(self, items: Any) -> np.ndarray:
        """Which items are not blank."""
        return np.ones(items.shape[0], bool)

    @abstractmethod
    def between(self, points: Any, items: Any) -> np.ndarray:
        """(points, items) in float64, on one thread. NaN for a blank item."""

    def to_candidates(self, points: Any, items: Any) -> np.ndarray:
        """The distances by which points compete to be medoids."""
        return self.between(points, items)

    def among(self, items: Any) -> np.ndarray:
        """(items, items), as `to_candidates` gives them."""
        return self.to_candidates(self.points(items, np.arange(items.shape[0])), items).T


class Precomputed(Dissimilarity):
    """An item is its distances to the training rows, and a point is a training row's number."""

    affordable_pairs = 1 << 26

    @staticmethod
    def validated(X: Any, *, training: bool) -> np.ndarray:
        return as_square_distances(X) if training else as_distances(X)

    @classmethod
    def learned(cls, X: Any, weights: np.ndarray, dist: Any, params: State) -> Dissimilarity:
        _refuse_keywords(dist, params, set())
        return cls({})

    def points(self, items: Any, numbers: np.ndarray) -> np.ndarray:
        return numbers

    def subset(self, items: Any, numbers: np.ndarray) -> np.ndarray:
        return items[np.ix_(numbers, numbers)]

    def between(self, points: Any, items: Any) -> np.ndarray:
        if len(points) > 1 and (np.diff(points) == 1).all():
            points = slice(points[0], points[-1] + 1)  # which is read without a gather
        return np.maximum(items[:, points], 0, dtype=np.float64).T


class Named(Dissimilarity):
    """A metric of the fused pass, on complete rows of numbers."""

    def __init__(self, state: State) -> None:
        super().__init__(state)
        metric = Metric(state["dist"], state["keywords"], whitening=state["whitening"])
        self.criterion = Criterion(Scaling(state["origin"], state["scale"], state["unit"]), metric)
        if metric.traits.kernel == "precomputed":
            self.affordable_pairs = 1 << 21

    @property
    def unit(self) -> float:
        return self.criterion.scaling.unit

    @staticmethod
    def validated(X: Any, *, training: bool) -> Any:
        return as_matrix("X", X, accept_sparse="csr", ensure_all_finite=False)

    @classmethod
    def learned(cls, X: Any, weights: np.ndarray, dist: Any, params: State) -> Dissimilarity:
        rows, features = survey(Rows(X, weights), _GAPLESS)
        scaling, metric, _ = fit_metric(dist, params, rows, features, np.float64)
        parameters = {"dist": metric.dist, "keywords": metric.keywords}
        return cls(scaling._asdict() | parameters | {"whitening": metric.whitening})

    def items(self, X: Any) -> Any:
        scan(rows := Rows(X), _GAPLESS)
        self.criterion.metric.check_domain(rows)
        return X

    def points(self, items: Any, numbers: np.ndarray) -> Any:
        return items[numbers].astype(np.float64)

    def between(self, points: Any, items: Any) -> np.ndarray:
        if items.shape[1] <= _FEW_FEATURES:
            items = dense(items)
        if sparse.issparse(points) and sparse.issparse(items):
            return self._between_sparse(points, items)
        rows = Rows(items, None, 1)
        criterion = self.criterion.for_rows_like(rows)
        squares = distances(rows, criterion, criterion.scaling.apply(dense(points)))
        return np.sqrt(squares, out=squares)

    def _between_sparse(self, points: Any, items: Any) -> np.ndarray:
        """By dot products, since the pass would make every point dense."""
        angular, scale = self.criterion.metric.traits.angular, self.criterion.scaling.scale

        def prepared(X: Any) -> tuple[Any, np.ndarray]:
            X = sparse.csr_array((X.data * scale[X.indices], X.indices, X.indptr), X.shape)
            return (normalize(X), np.ones(X.shape[0])) if angular else (X, X.power(2).sum(axis=1))

        (V, v_squared), (X, x_squared) = prepared(points), prepared(items)
        V = V.T.toarray() if V.shape[1] <= X.shape[0] else V.T  # no larger than the result
        both, squares = x_squared[:, None] + v_squared, dense(X @ (-2 * V))
        squares += both
        both *= 2.0**-46
        squares *= squares >= both  # rounding, between equal rows
        return (
            np.multiply(squares, 0.5, out=squares) if angular else np.sqrt(squares, out=squares)
        ).T


class Function(Dissimilarity):
    """A user's function of two rows, or of two objects such as strings or series of any length."""

    affordable_pairs = 1 << 18

    @staticmethod
    def validated(X: Any, *, training: bool) -> np.ndarray:
        X = unlabelled(X)
        if isinstance(X, list | tuple) and not _are_rows(X):
            X = np.fromiter(X, object, len(X))
        elif len(getattr(X, "shape", (0, 0))) == 2:
            X = mixed.as_table(X)
        X = np.asarray(X)
        if X.ndim == 0 or not len(X):
            raise ValueError("X must be a sequence of rows or other objects, and not be empty.")
        return X.astype(np.float64) if X.ndim == 2 and X.dtype.kind in "biu" else X

    @classmethod
    def learned(cls, X: Any, weights: np.ndarray, dist: Any, params: State) -> Dissimilarity:
        return cls({"function": dist, "keywords": params})

    def between(self, points: Any, items: Any) -> np.ndarray:
        function, keywords = self.state["function"], self.state["keywords"]
        values = np.array([[function(x, v, **keywords) for x in items] for v in points], float)
        if not (values.min(initial=0) >= -1e-8 and values.max(initial=0) < np.inf):
            raise ValueError("dist returned a distance that is negative, NaN or infinite.")
        return values.clip(0)

    def among(self, items: Any) -> np.ndarray:
        matrix = np.zeros((len(items), len(items)))
        for number in range(1, len(items)):
            line = self.between(items[number : number + 1], items[:number])[0]
            matrix[number, :number] = matrix[:number, number] = line
        return matrix


class ColumnMean(Dissimilarity):
    """The weighted mean of one term for each column that both rows have."""

    def observed(self, items: Any) -> np.ndarray:
        return (~np.isnan(items) & (self.state["weights"] > 0)).any(axis=1)

    def between(self, points: Any, items: Any) -> np.ndarray:
        return self._mean(points, items, charge_gaps=False)

    def to_candidates(self, points: Any, items: Any) -> np.ndarray:
        # Otherwise a row with few values would be the best medoid: little about it can differ.
        return self._mean(points, items, charge_gaps=True)

    def _mean(self, points: Any, items: Any, *, charge_gaps: bool) -> np.ndarray:
        columns = self.state["terms"], self.state["weights"], self.state["expected"]
        return mean_terms(points, items, *columns, charge_gaps)


class Gower(ColumnMean):
    """Gower (1971): |x - v| / range for numbers and ranks, and 0 or 1 for the rest."""

    @staticmethod
    def validated(X: Any, *, training: bool) -> Any:
        return mixed.as_table(X)

    @classmethod
    def learned(cls, X: Any, weights: np.ndarray, dist: Any, params: State) -> Dissimilarity:
        _refuse_keywords(dist, params, {"weights"})
        codings = mixed.find_codings(X)
        codes = mixed.encode(X, codings)
        features = survey(Rows(codes, weights))[1]
        nominal = np.array([dist == "hamming" or c["kind"] == "nominal" for c in codings])
        counted = _column_weights(params.get("weights"), X)
        if (counted * features.varying).any():
            counted = counted * features.varying
        spans = np.where(nominal | ~features.varying, 1, features.high - features.low)
        state = {"codings": codings, "low": np.where(nominal, 0, features.low), "spans": spans}
        terms = np.where(nominal, UNEQUAL, ABSOLUTE)
        columns = ((codes - state["low"]) / spans).T
        expected = np.array(
            [_expected_term(*column, weights) for column in zip(terms, columns, strict=True)]
        )
        return cls(state | {"terms": terms, "weights": counted, "expected": expected})

    def items(self, X: Any) -> np.ndarray:
        return (mixed.encode(X, self.state["codings"]) - self.state["low"]) / self.state["spans"]


class PartialEuclidean(ColumnMean):
    """Hathaway and Bezdek's partial distance, between two rows that both may have gaps."""

    @staticmethod
    def validated(X: Any, *, training: bool) -> Any:
        return as_matrix("X", X, ensure_all_finite=False)

    @classmethod
    def learned(cls, X: Any, weights: np.ndarray, dist: Any, params: State) -> Dissimilarity:
        features = survey(Rows(X, weights))[1]
        scaling = Scaling.isotropic(features, np.float64)
        counted = features.varying if features.varying.any() else ~features.varying
        expected = np.array([_expected_term(SQUARED, x, weights) for x in scaling.apply(X).T])
        columns = {"terms": np.full(len(counted), SQUARED), "weights": counted}
        return cls(scaling._asdict() | columns | {"expected": expected})

    @property
    def unit(self) -> float:
        return float(self.state["unit"] * np.sqrt(self.state["weights"].sum()))

    def items(self, X: Any) -> np.ndarray:
        return Scaling(self.state["origin"], self.state["scale"]).apply(X)

    def _mean(self, points: Any, items: Any, *, charge_gaps: bool) -> np.ndarray:
        squares = super()._mean(points, items, charge_gaps=charge_gaps)
        return np.sqrt(squares, out=squares)


def kind_of(dist: str | Callable[..., float]) -> type[Dissimilarity]:
    if callable(dist):
        return Function
    if not isinstance(dist, str) or dist not in (*NAMES, "gower", "precomputed"):
        raise ValueError(
            f'dist must be "precomputed", "gower", a callable or one of {NAMES}; got {dist!r}.'
        )
    # Between rows, Hamming's distance needs no bits: any values are equal or not.
    return {"precomputed": Precomputed, "gower": Gower, "hamming": Gower}.get(dist, Named)


def learn(
    kind: type[Dissimilarity], X: Any, sample_weight: Any, dist: Any, params: Any
) -> tuple[Dissimilarity, Any, np.ndarray]:
    """From a validated X: the dissimilarity, the items, and weights that are 0 for blank ones."""
    if not isinstance(params, Mapping | None):
        raise ValueError(f"dist_params must be a dict or None; got {params!r}.")
    weights = as_weights(sample_weight, X.shape[0])
    weights = np.ones(X.shape[0]) if weights is None else weights
    if not weights.any():
        raise ValueError("sample_weight is zero for every row.")
    measure = kind.learned(X, weights, dist, dict(params or {}))
    items = measure.items(X)
    return measure, items, weights * measure.observed(items)


def _are_rows(X: Any) -> bool:
    """Whether a list holds flat sequences of one length."""
    rows = all(isinstance(x, list | tuple | np.ndarray) and len(x) == len(X[0]) > 0 for x in X)
    return rows and len(X) > 0 and not isinstance(X[0][0], list | tuple | np.ndarray)


def _refuse_keywords(dist: str, params: State, known: set[str]) -> None:
    if unknown := set(params) - known:
        raise ValueError(f"dist={dist!r} takes no {sorted(unknown)} in dist_params.")


def _column_weights(given: Any, table: Any) -> np.ndarray:
    n_columns = table.shape[1]
    if given is None:
        return np.ones(n_columns)
    if isinstance(given, Mapping):
        names = list(getattr(table, "columns", range(n_columns)))
        if unknown := [name for name in given if name not in names]:
            raise ValueError(f"weights in dist_params names columns that X lacks: {unknown}.")
        given = [given.get(name, 1) for name in names]
    weights = as_matrix("weights", given, ensure_2d=False, dtype=np.float64)
    if weights.shape != (n_columns,) or weights.min() < 0 or not weights.any():
        raise ValueError(
            f"weights in dist_params must be {n_columns} numbers, none negative and not all 0."
        )
    return weights


def _expected_term(term: int, column: np.ndarray, weights: np.ndarray) -> float:
    """The mean term between two of a column's values."""
    seen = ~np.isnan(column) & (weights > 0)
    values, places = np.unique(column[seen], return_inverse=True)
    shares = np.bincount(places, weights[seen] / weights[seen].sum())
    if term == UNEQUAL:
        return float(1 - np.square(shares).sum())
    if term == SQUARED:
        return float(2 * (shares * np.square(values - (shares * values).sum())).sum())
    below = np.cumsum(shares)[:-1]
    return float(2 * (np.diff(values) * below * (1 - below)).sum())
