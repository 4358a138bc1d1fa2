"""Fuzzy c-medoids."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data.mixed import rows_of
from .._data.rows import dense
from .._data.validation import as_weights, naming_columns
from .._engine.dissimilarities import (
    Dissimilarity,
    Function,
    Gower,
    Named,
    Precomputed,
    kind_of,
    learn,
)
from .._engine.medoids import MedoidProblem, MedoidSolution, over_slabs
from .._engine.memberships import Fuzzy
from .._engine.passes import share_out
from .._utils.blas import one_blas_thread
from .._utils.estimator import all_or_nothing, warn
from .._utils.parameters import as_generator, check_integer, check_number
from .._utils.progress import Progress
from ._docs import documented
from .base import BaseFuzzyClustering


@documented
class FuzzyCMedoids(BaseFuzzyClustering):
    """Fuzzy c-medoids, which minimises ``sum_i sum_r u_ir^m d(x_i, v_r)`` over rows v_r.

    Each cluster's centre is one of the training rows, so it needs nothing but distances: a matrix
    of them, a table of mixed columns, or any objects with a function that compares two. Distances
    are not squared, and memberships are proportional to ``d ** (-1 / (m - 1))``.

    Parameters
    ----------
    $n_cluster
    fuzzy_index : float or "adaptive", default="adaptive"
        m > 1. "adaptive" is 1.5, or lower where that would leave the median row with less than
        3/4 of its membership in one cluster.
    dist : str or callable, default="euclidean"
        "precomputed": `fit` takes a square or condensed matrix, and the other methods take
        (new rows, training rows). "gower": X is a frame of numbers, times, text, booleans and
        ordered categories, and may have missing values. Otherwise a metric of `FuzzyCMeans`, or a
        symmetric function of two rows. For a function, X may be a list of any objects.
    dist_params : dict, default=None
        As in `FuzzyCMeans`. For "gower", ``weights``: one for each column, or a dict by name.
    tol_iter : int, default=100
        The most updates of the medoids. Running out gives a ``ConvergenceWarning``.
    $n_init
    $verbose
    $random_state
    $n_threads

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (R,)
        The medoids' positions among the training rows, in ascending order.
    cluster_centers_ : ndarray of shape (R, D)
        The medoids' values: objects, unless all are numbers. Absent with "precomputed".
    $fuzzy_index_
    labels_ : ndarray of shape (N,)
        Of the training rows; -1 for a row with nothing observed.
    objective_ : float
        The objective at the medoids.
    objective_history_ : ndarray of shape (n_iter,)
        The objective before each update.
    n_iter_ : int
        The updates, of which the last moved no medoid if the fit converged.
    converged_ : bool
        Whether the medoids stopped moving.
    n_features_in_ : int
        The number of columns. Absent if X is a list of objects.
    feature_names_in_ : ndarray of shape (D,)
        The names of the columns, if X had strings for them.

    See Also
    --------
    FuzzyCMeans : Faster, for rows of numbers.

    References
    ----------
    R. Krishnapuram, A. Joshi, O. Nasraoui and L. Yi, "Low-complexity fuzzy relational clustering
    algorithms for Web mining", IEEE Transactions on Fuzzy Systems 9 (2001) 595-607.

    J. C. Gower, "A general coefficient of similarity and some of its properties", Biometrics 27
    (1971) 857-871.

    Examples
    --------
    >>> X = [[20, "shop"], [22, "shop"], [27, "shop"], [61, "web"], [64, "web"], [70, None]]
    >>> model = FuzzyCMedoids(2, dist="gower", random_state=0).fit(X)
    >>> model.cluster_centers_.tolist()
    [[22, 'shop'], [64, 'web']]
    >>> model.predict([[40, None]]).round(2).tolist()
    [[0.64, 0.36]]
    """

    def __init__(
        self,
        n_cluster: int,
        fuzzy_index: float | str = "adaptive",
        *,
        dist: str | Callable[..., float] = "euclidean",
        dist_params: dict[str, Any] | None = None,
        tol_iter: int = 100,
        n_init: int = 1,
        verbose: int = 0,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_cluster = n_cluster
        self.fuzzy_index = fuzzy_index
        self.dist = dist
        self.dist_params = dist_params
        self.tol_iter = tol_iter
        self.n_init = n_init
        self.verbose = verbose
        self.random_state = random_state
        self.n_threads = n_threads

    @all_or_nothing
    @naming_columns
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. A weight of k acts as k copies of a row; y is ignored."""
        self._check_parameters()
        kind = kind_of(self.dist)
        table = self._validated(kind, X, training=True)
        measure, items, weights = learn(kind, table, sample_weight, self.dist, self.dist_params)
        present = np.flatnonzero(weights)
        if self.n_cluster > len(present):
            raise ValueError(
                f"n_cluster={self.n_cluster} exceeds the number of rows, n_samples={len(present)}."
            )
        weight_unit = weights.max()
        problem = MedoidProblem(
            measure, items, weights / weight_unit, self.n_cluster, self._threads(kind)
        )
        if len(present) < len(weights):
            problem = problem.on(present, problem.weights[present])
        solution = self._solve(problem.cached())

        self.medoid_indices_ = medoids = np.sort(present[solution.medoids])
        self._dist, self._state = self.dist, measure.state
        self._points = measure.points(items, medoids)
        self.__dict__.pop("cluster_centers_", None)
        if kind is not Precomputed:
            own: Any = rows_of(table, medoids) if kind is Gower else self._points.copy()
            self.cluster_centers_ = dense(own)
        self.labels_ = self._labels(measure, items)
        self.objective_ = self._objective(measure, items, weights)
        self.objective_history_ = np.array(solution.history) * weight_unit * measure.unit
        self.n_iter_, self.converged_ = len(solution.history), solution.converged
        if (n_distinct := len(np.unique(self.labels_[medoids]))) < self.n_cluster:
            warn(
                f"Only {n_distinct} of the {self.n_cluster} medoids are distinct, because X has "
                "fewer distinct rows than clusters: lower n_cluster."
            )
        elif not self.converged_:
            warn(f"No convergence in tol_iter={self.tol_iter} updates: raise tol_iter.")
        return self

    @naming_columns
    def predict(self, X: Any) -> np.ndarray:
        """Return the (N, R) memberships: NaN for a row with nothing observed."""
        rule = Fuzzy(self._fitted().fuzzy_index_)
        return self._rowwise(*self._new_items(X), lambda d: share_out(d, rule)[0])

    @naming_columns
    def predict_labels(self, X: Any) -> np.ndarray:
        """Return the (N,) nearest medoids, without holding the memberships."""
        return self._labels(*self._fitted()._new_items(X))

    @naming_columns
    def medoid_distances(self, X: Any) -> np.ndarray:
        """Return the (N, R) distances from the rows to the medoids."""
        measure, items = self._fitted()._new_items(X)
        return self._rowwise(measure, items, lambda d: d.T * measure.unit)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> np.ndarray:  # type: ignore[override]
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    @naming_columns
    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the objective on X, so that greater is better."""
        measure, items = self._fitted()._new_items(X)
        return -self._objective(measure, items, as_weights(sample_weight, items.shape[0]))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs, dist = tags.input_tags, self.dist if isinstance(self.dist, str) else None
        inputs.pairwise = inputs.positive_only = dist == "precomputed"
        inputs.allow_nan = inputs.string = inputs.categorical = dist in ("gower", "hamming")
        inputs.sparse = dist in ("euclidean", "cosine")
        return tags

    def _check_parameters(self) -> None:
        check_integer("n_cluster", self.n_cluster, 1)
        check_number("fuzzy_index", self.fuzzy_index, 1, words=("adaptive",))
        check_integer("tol_iter", self.tol_iter, 1)
        check_integer("n_init", self.n_init, 1)
        check_integer("verbose", self.verbose, 0)
        if self.n_threads is not None:
            check_integer("n_threads", self.n_threads, 1)

    def _solve(self, problem: MedoidProblem) -> MedoidSolution:
        rng = as_generator(self.random_state)
        starts = [problem.start(rng) for _ in range(self.n_init)]
        adaptive = isinstance(self.fuzzy_index, str)
        self.fuzzy_index_ = (
            problem.adaptive_index(starts[0]) if adaptive else float(self.fuzzy_index)
        )
        with one_blas_thread(), Progress(self.verbose > 0) as progress:
            solutions = [
                problem.solve(start, self.fuzzy_index_, self.tol_iter, progress) for start in starts
            ]
        return min(solutions, key=lambda solution: solution.history[-1])

    def _threads(self, kind: type[Dissimilarity]) -> int | None:
        # A user's function holds the GIL, and need not be safe to call from two threads.
        return 1 if kind is Function else self.n_threads

    def _fitted(self) -> Self:
        check_is_fitted(self, "medoid_indices_")
        return self

    def _validated(self, kind: type[Dissimilarity], X: Any, *, training: bool) -> Any:
        if training:
            self.__dict__.pop("n_features_in_", None)
            self.__dict__.pop("feature_names_in_", None)
        # Names first, so that a renamed column is not reported as something else.
        if named := hasattr(X, "columns"):
            validate_data(self, X, reset=training, skip_check_array=True)
        table = kind.validated(X, training=training)
        if kind is Precomputed and not training and table.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X has {table.shape[1]} features, but FuzzyCMedoids is expecting "
                f"{self.n_features_in_} features as input: a distance to each training row."
            )
        # A function may compare series of any lengths, even if those in training were equal.
        if not named and len(table.shape) == 2 and (training or kind is not Function):
            validate_data(self, table, reset=training, skip_check_array=True)
        return table

    def _new_items(self, X: Any) -> tuple[Dissimilarity, Any]:
        measure = (kind := kind_of(self._dist))(self._state)
        return measure, measure.items(self._validated(kind, X, training=False))

    def _rowwise(
        self, measure: Dissimilarity, items: Any, of_distances: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        def of_slab(span: slice) -> list[np.ndarray]:
            return [of_distances(measure.between(self._points, items[span]))]

        return np.concatenate(over_slabs(items, of_slab, self._threads(type(measure))))

    def _labels(self, measure: Dissimilarity, items: Any) -> np.ndarray:
        return self._rowwise(
            measure,
            items,
            lambda d: np.where(np.isnan(d[0]), -1, d.argmin(axis=0)).astype(np.int32),
        )

    def _objective(self, measure: Dissimilarity, items: Any, weights: np.ndarray | None) -> float:
        def of_slab(span: slice) -> float:
            d = measure.between(self._points, items[span])
            return share_out(
                d, Fuzzy(self.fuzzy_index_), None if weights is None else weights[span]
            )[1]

        return over_slabs(items, of_slab, self._threads(type(measure))) * measure.unit


def has_coordinates(model: Any) -> bool:
    """Whether a fitted clusterer's rows and centres are points in a space of numbers."""
    return not isinstance(model, FuzzyCMedoids) or kind_of(model._dist) is Named
