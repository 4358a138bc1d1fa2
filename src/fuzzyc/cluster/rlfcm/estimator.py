"""Robust-learning fuzzy c-means."""

from typing import Any

import numpy as np

from ..._data.features import FeatureStatistics
from ..._data.rows import Source
from ..._engine.criterion import Criterion
from ..._engine.memberships import PooledSoftmax, Rule
from ..._engine.scaling import Scaling
from ..._kernels.statistics import MEANS, SQUARES, Statistics
from ..._utils.estimator import warn
from ..._utils.parameters import check_choice, check_integer, check_number
from ..._utils.progress import Progress
from .._centroids import CentroidClustering, known_variances
from .._docs import documented
from ._auto import fit_auto
from ._mixture import History, Mixture
from ._paper import ROW_LIMIT, fit_paper
from ._support import count_support

# A mixture, and the evidence for each border that was weighed.
Fitted = tuple[Mixture, np.ndarray]


@documented
class RLFCM(CentroidClustering):
    """Robust-learning fuzzy c-means, which finds the number of clusters.

    A cluster is a union of round pieces, and its membership is the sum of theirs. So it may be
    long, bent, or lie around another.

    Parameters
    ----------
    schedule : {"auto", "paper"}, default="auto"
        "auto" learns its rates from the data, needs no seed and has no units. "paper" is the
        algorithm of Yang and Nataliani (2017): its result depends on the units of X, and it takes
        at most 100,000 rows.
    min_clusters : int, default=1
        "auto" only: the fewest clusters. If X holds fewer, the widest are cut by k-means.
    max_clusters : int, default=200
        "auto" only: the most clusters. If X seems to hold more, the nearest are joined and `fit`
        warns.
    r1_decay : float, default=10
        "paper" only: iteration t weighs the proportions by ``r1 = exp(-t / r1_decay)``.
    r2_decay : float, default=100
        "paper" only: iteration t weighs the memberships' entropy by ``r2 = exp(-t / r2_decay)``.
    error : float, default=1e-3
        "paper" only: stop when no centre moves this far, in the units of X.
    tol_iter : int, default=1000
        "paper" only: the most iterations.
    $sigma_scale
    $order
    $antecedent
    $verbose
    $n_threads

    Attributes
    ----------
    n_clusters_ : int
        The number of clusters found, R.
    weights_ : ndarray of shape (R,)
        The mixing proportions.
    variances_ : ndarray of shape (R,)
        The mean of `piece_variances_` over each cluster's pieces, by weight.
    piece_centers_ : ndarray of shape (P, D)
        The centres of the pieces. A cluster's centre is their mean, and may lie outside it.
    piece_labels_ : ndarray of shape (P,)
        The cluster of each piece. A round cluster is one piece, as are all with "paper".
    piece_weights_ : ndarray of shape (P,)
        The pieces' mixing proportions.
    piece_variances_ : ndarray of shape (P,)
        Each piece's variance per feature in the membership rule.
    support_ : dict of ndarrays
        "n_clusters" and "support": the counts that would result if borders needed from 2/3 to 3/2
        of the usual evidence, and the share of that range for each. The bounds play no part.
    history_ : dict of ndarrays of shape (n_iter,)
        "n_clusters", "r1", "r2", "r3" and "objective" for each iteration. With "auto", the count
        is of pieces, except in the last entry.
    $attributes

    References
    ----------
    M.-S. Yang and Y. Nataliani, "Robust-learning fuzzy c-means clustering algorithm with unknown
    number of clusters", Pattern Recognition 71 (2017) 45-59.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(1000, n_features=5, centers=7, random_state=0)
    >>> RLFCM().fit(X).n_clusters_
    7
    """

    _accepts_sparse = True
    _width_statistics = MEANS | SQUARES

    def __init__(
        self,
        *,
        schedule: str = "auto",
        min_clusters: int = 1,
        max_clusters: int = 200,
        r1_decay: float = 10,
        r2_decay: float = 100,
        error: float = 1e-3,
        tol_iter: int = 1000,
        sigma_scale: float | str = "auto",
        order: int = 1,
        antecedent: str = "gaussian",
        verbose: int = 0,
        n_threads: int | None = None,
    ) -> None:
        self.schedule = schedule
        self.min_clusters = min_clusters
        self.max_clusters = max_clusters
        self.r1_decay = r1_decay
        self.r2_decay = r2_decay
        self.error = error
        self.tol_iter = tol_iter
        self.sigma_scale = sigma_scale
        self.order = order
        self.antecedent = antecedent
        self.verbose = verbose
        self.n_threads = n_threads

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("schedule", self.schedule, ("auto", "paper"))
        check_integer("min_clusters", self.min_clusters, 1)
        check_integer("max_clusters", self.max_clusters, 1)
        if self.min_clusters > self.max_clusters:
            raise ValueError(
                f"min_clusters={self.min_clusters} is more than max_clusters={self.max_clusters}."
            )
        check_number("r1_decay", self.r1_decay, 0)
        check_number("r2_decay", self.r2_decay, 0)
        check_number("error", self.error, 0, inclusive=True)
        check_integer("tol_iter", self.tol_iter, 1)

    def _fit(self, source: Source, features: FeatureStatistics) -> None:
        fit = self._fit_auto if self.schedule == "auto" else self._fit_paper
        with Progress(self.verbose > 0) as progress:
            mixture, evidence = fit(source, features, history := History(progress))
        self._store_mixture(source, features, mixture)
        self.support_ = count_support(evidence)
        self.history_ = history.columns()
        self.objective_history_ = self.history_["objective"]
        self.n_iter_, self.converged_ = len(self.objective_history_), mixture.converged
        if self.error > 0 and not self.converged_:
            warn(f"No convergence in tol_iter={self.tol_iter} iterations: raise it or error.")

    def _fit_auto(self, source: Source, features: FeatureStatistics, history: History) -> Fitted:
        dtype = np.float64 if source.is_sparse else source.result_dtype
        return fit_auto(
            source,
            Scaling.isotropic(features, dtype, centred=not source.is_sparse),
            history,
            min_clusters=self.min_clusters,
            max_clusters=self.max_clusters,
            n_threads=self.n_threads,
        )

    def _fit_paper(self, source: Source, features: FeatureStatistics, history: History) -> Fitted:
        if source.n_rows > ROW_LIMIT:
            raise ValueError(
                f'schedule="paper" takes time quadratic in the rows, and at most {ROW_LIMIT:,} of '
                f'them; X has {source.n_rows:,}. Use the default, schedule="auto".'
            )
        mixture = fit_paper(
            source,
            Scaling.isotropic(features, np.float64),
            history,
            r1_decay=self.r1_decay,
            r2_decay=self.r2_decay,
            error=self.error,
            max_iterations=self.tol_iter,
            n_threads=self.n_threads,
        )
        return mixture, np.full(len(mixture.centres) - 1, np.inf)

    def _store_mixture(self, source: Source, features: FeatureStatistics, mixture: Mixture) -> None:
        scaling, owners, a = mixture.scaling, mixture.owners, mixture.proportions
        self._origin, self._scale, self._unit = scaling
        self._temperatures, self._log_priors = mixture.temperatures, mixture.log_priors
        self._r2, self.piece_labels_, self.piece_weights_ = mixture.r2, owners, a
        self.piece_centers_ = scaling.invert(mixture.centres).astype(source.result_dtype)
        self.piece_variances_ = scaling.unit * (mixture.temperatures / 2) * scaling.unit

        self.n_clusters_, self.weights_ = int(owners.max()) + 1, np.bincount(owners, a)
        centres = mixture.pool(mixture.centres, a)
        self.cluster_centers_ = scaling.invert(centres).astype(source.result_dtype)
        self.variances_ = mixture.pool(self.piece_variances_[:, None], a).ravel()
        sums = self._store_labels(source)
        self._store_widths(self._spreads(mixture, sums), scaling.scale, features)

    def _spreads(self, mixture: Mixture, sums: Statistics) -> np.ndarray:
        """The scaled variances about the clusters' centres, from the sums about their pieces'."""
        pieces = mixture.scaling.apply(self.piece_centers_).astype(np.float64)
        shifts = pieces - mixture.scaling.apply(self.cluster_centers_)[mixture.owners]
        moved = known_variances(sums) + shifts * (shifts + 2 * (sums.means(pieces) - pieces))
        return mixture.pool(moved.clip(0), sums.mass)

    def _prototypes(self, criterion: Criterion) -> np.ndarray:
        pooled = isinstance(criterion.rule, PooledSoftmax)
        return self.piece_centers_ if pooled else self.cluster_centers_

    def _rule(self) -> Rule:
        return PooledSoftmax(self._temperatures, self._log_priors, self.piece_labels_)

    def _unscaled(self, objective: Any, unit: float) -> Any:
        return self._r2 * objective
