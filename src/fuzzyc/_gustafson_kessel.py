"""Gustafson-Kessel clustering.

The solver's state stacks the R centres on the Cholesky roots of the R covariances. So all of it is
in units of length, and any extrapolation of it is a valid model.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg.lapack import dtrtri

from ._cmeans import CMeans, Run
from ._metrics import moments
from ._recipe import MEANS, SCATTER, Recipe, Sums
from ._rows import Source
from ._seeding import seed, summarise, summary_size
from ._solve import solve
from ._survey import Survey
from ._sweep import gather

# Each variance gains the larger of these shares, of its feature's squared spread and of the
# cluster's total variance, which bounds the condition number.
_RIDGE = 1e-10
_RELATIVE_RIDGE = 1e-12

# Above this m, other clusters' rows dominate each fuzzy covariance and the clusters merge.
_LARGEST_SHAPE_INDEX = 3.0

_N_TRIALS = 12
_TRIAL_PASSES = 25
# Trials often reach one optimum in different orders, and rounding must not choose among them.
_CLEARLY_LOWER = 0.999


class GustafsonKessel(CMeans):
    """Fuzzy c-means in which each cluster learns its own ellipsoid, at a fixed volume.

    It minimises ``sum_i sum_r u_ir^m (x_i - v_r)' A_r (x_i - v_r)`` with
    ``A_r = det(F_r)^(1/D) inv(F_r)``, where F_r is the cluster's fuzzy covariance.

    Directions in which no cluster varies, as from constant or collinear columns, do not count
    towards the volume. A cluster of fewer than 2 (D + 1) rows borrows shape from the others.

    Parameters
    ----------
    n_cluster : int
        The number of clusters.
    fuzzy_index : float or "auto"
        m > 1. "auto" is ``1 + 1 / D``. For m > 3, shapes are learned at "auto" and then held.
    error : float
        As in `FuzzyCMeans`, but for the clusters' axes as well as their centres, and with each
        feature measured in its own spread.
    n_init : int
        Random starts, each the best of several short trials on a sample.

    The other parameters are those of `FuzzyCMeans`.

    Attributes
    ----------
    covariances_ : ndarray of shape (R, D, D)
        The F_r in use, in the units of X. Always float64 and positive definite.
    fuzzy_index_ : float
        The m in use. See `BaseFuzzyClustering` for the other attributes.

    Examples
    --------
    >>> X = [[x, y + x % 2 / 10] for y in (0, 2) for x in range(20)]
    >>> labels = GustafsonKessel(2, random_state=0).fit_predict(X)
    >>> len(set(labels[:20])), len(set(labels[20:]))
    (1, 1)
    """

    def __init__(
        self,
        n_cluster: int,
        fuzzy_index: float | str = "auto",
        sigma_scale: float | str = "auto",
        init: Any = "random",
        tol_iter: int = 100,
        error: float = 1e-6,
        *,
        verbose: int = 0,
        order: int = 1,
        n_init: int = 1,
        initial_centers: Any = None,
        antecedent: str = "gaussian",
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_cluster = n_cluster
        self.fuzzy_index = fuzzy_index
        self.sigma_scale = sigma_scale
        self.init = init
        self.tol_iter = tol_iter
        self.error = error
        self.verbose = verbose
        self.order = order
        self.n_init = n_init
        self.initial_centers = initial_centers
        self.antecedent = antecedent
        self.random_state = random_state
        self.n_threads = n_threads

    def _resolve_fuzzy_index(self, n_samples: float, n_features: int) -> float:
        if isinstance(self.fuzzy_index, str):
            return _sharp_index(n_features)
        return super()._resolve_fuzzy_index(n_samples, n_features)

    def _first_recipe(self, source: Source, facts: Survey, dtype: type[np.floating]) -> Recipe:
        # Each feature in its own spread, so that the bounds on shape have no units. In float64,
        # because a covariance squares the ratio of the axes.
        extent = facts.high - facts.low
        spread = np.where(facts.spread, np.maximum(facts.spread, 1e-50 * extent), extent)
        varying = spread > 0
        unit = float(np.exp(np.log(spread[varying]).mean())) if varying.any() else 1.0
        return Recipe(facts.median, 1 / np.where(varying, spread, np.inf), unit, "elliptic")

    def _starts(
        self, source: Source, facts: Survey, recipe: Recipe, rng: np.random.Generator
    ) -> Iterable[np.ndarray]:
        return (self._search(source, facts, _for_shapes(recipe), rng) for _ in range(self.n_init))

    def _search(
        self, source: Source, facts: Survey, recipe: Recipe, rng: np.random.Generator
    ) -> np.ndarray:
        """Euclidean seeds cut across long clusters, and often stay so: try other metrics too."""
        euclidean = _euclidean(recipe)
        plain = _hard_start(
            source, facts, euclidean, seed(source, facts, euclidean, self.n_cluster, rng)
        )
        rows_for_shapes = 2 * self.n_cluster * (source.n_features + 1)
        if self.n_cluster == 1 or facts.n_samples < rows_for_shapes:
            return plain
        points = summarise(source, facts, max(summary_size(self.n_cluster), rows_for_shapes), rng)
        run_trial = partial(
            solve,
            partial(_update, points, facts, recipe),
            tolerance=1e-3 * facts.radius(recipe),
            max_passes=_TRIAL_PASSES,
            precision=recipe.origin.dtype,
            accelerate=True,
        )
        best = run_trial(plain)
        overall = _split(_state(moments(points, euclidean, MEANS | SCATTER), facts))[1][0]
        for trial in range(_N_TRIALS):
            roots = _split(best.state)[1]
            pooled = _roots(_squared(roots).mean(axis=0, keepdims=True))[0]
            root = (overall, pooled, rng.choice(roots))[trial % 3]
            metric = recipe._replace(metric="mahalanobis", coefficients=_norms(root[None])[0])
            centres = seed(points, facts, metric, self.n_cluster, rng)
            solution = run_trial(_hard_start(points, facts, metric, centres))
            if solution.history[-1] < _CLEARLY_LOWER * best.history[-1]:
                best = solution
        # The sample may have missed distant rows that the plain start has given a centre.
        searched, unsearched = (_update(source, facts, recipe, s)[0] for s in (best.state, plain))
        return best.state if searched < _CLEARLY_LOWER * unsearched else plain

    def _start_from_memberships(self, source: Source, facts: Survey, given: Recipe) -> np.ndarray:
        centres = super()._start_from_memberships(source, facts, given)
        return _state(gather(source, given, centres, MEANS | SCATTER), facts)

    def _run(self, source: Source, facts: Survey, recipe: Recipe, centres: np.ndarray) -> Run:
        state = centres
        if len(state) == self.n_cluster:  # initial_centers, which come without shapes
            state = _hard_start(source, facts, _euclidean(recipe), centres)
        shaping = _for_shapes(recipe)
        solution = self._solve(partial(_update, source, facts, shaping), state, facts, shaping)
        centres, roots = _split(solution.state)
        run = Run(recipe._replace(coefficients=_norms(roots)), solution._replace(state=centres))
        if shaping is not recipe:
            run = super()._run(source, facts, run.recipe, centres)
        lengths = (
            _conditioned(roots) / np.where(recipe.scale, recipe.scale, 1 / recipe.unit)[:, None]
        )
        with np.errstate(over="ignore"):
            return run._replace(attributes=(("covariances_", _squared(lengths)),))

    def _places_and_variances(self, sums: Sums, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
        # Clusters that cross at their centres are distinct, so a place includes the shape.
        assert recipe.coefficients is not None
        shapes = np.linalg.inv(recipe.coefficients.swapaxes(1, 2) @ recipe.coefficients)
        shapes = shapes.reshape(len(shapes), -1) / np.trace(shapes, axis1=1, axis2=2)[:, None]
        radius = np.sqrt(sums.variances.sum(axis=1).min())
        places = np.hstack([sums.centres, 0.1 * radius * shapes])
        return places, np.hstack([sums.variances, np.zeros_like(shapes)])


def _sharp_index(n_features: int) -> float:
    # Every direction counts in full, even one of pure noise, so FCM's "auto" merges clusters.
    return 1 + 1 / n_features


def _for_shapes(recipe: Recipe) -> Recipe:
    if recipe.fuzzy_index <= _LARGEST_SHAPE_INDEX:
        return recipe
    return recipe._replace(fuzzy_index=_sharp_index(len(recipe.origin)))


def _update(
    source: Source, facts: Survey, recipe: Recipe, state: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    centres, roots = _split(state)
    sums = gather(source, recipe._replace(coefficients=_norms(roots)), centres, MEANS | SCATTER)
    masses = np.concatenate([sums.mass, np.repeat(sums.mass, source.n_features)])
    return sums.objective, _state(sums, facts), masses


def _hard_start(source: Source, facts: Survey, recipe: Recipe, centres: np.ndarray) -> np.ndarray:
    """The state of the partition that gives each row to its nearest centre."""
    hard = recipe._replace(membership="hard")
    return _state(gather(source, hard, centres, MEANS | SCATTER), facts)


def _euclidean(recipe: Recipe) -> Recipe:
    """The same frame, with distances proportional to those in the units of X."""
    spreads = 1 / np.where(recipe.scale, recipe.scale, np.inf)
    return recipe._replace(
        metric="mahalanobis", coefficients=np.diag(spreads / (spreads.max() or 1))
    )


def _split(state: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n_features = state.shape[1]
    n_clusters = len(state) // (n_features + 1)
    return state[:n_clusters], state[n_clusters:].reshape(n_clusters, n_features, n_features)


def _state(sums: Sums, facts: Survey) -> np.ndarray:
    # F = sum w (x - v)(x - v)' / sum w, moved from the pass's centres to the new means
    means, mass = sums.means, sums.mass
    shift = means - sums.centres
    covariances = sums.scatter / np.where(mass, mass, np.inf)[:, None, None]
    # A trace of the shift is left in, lest rounding after a long move make a variance negative.
    covariances -= shift[:, :, None] * shift[:, None]
    covariances += _RELATIVE_RIDGE * np.square(shift)[:, None] * np.eye(means.shape[1])
    covariances = _shrink(covariances, facts.n_samples * (mass / mass.sum()))
    return np.concatenate([means, *_roots(covariances)])


def _shrink(covariances: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Replace what too few rows cannot tell by the pooled covariance, and that by its diagonal."""

    def blend(own: np.ndarray, other: np.ndarray, n_rows: Any) -> np.ndarray:
        # From 0 at the D + 1 rows that just span the space, to 1 at twice as many.
        trust = np.clip(n_rows / (len(other) + 1) - 1, 0, 1)
        return trust * own + (1 - trust) * other

    if counts.min() >= 2 * (covariances.shape[1] + 1):
        return covariances
    pooled = np.average(covariances, axis=0, weights=counts)
    pooled = blend(pooled, np.diag(pooled.diagonal()), counts.sum() - len(counts))
    return blend(covariances, pooled, counts[:, None, None])


def _squared(roots: np.ndarray) -> np.ndarray:
    return roots @ roots.swapaxes(1, 2)


def _ridges(variances: np.ndarray) -> np.ndarray:
    return np.maximum(_RIDGE, _RELATIVE_RIDGE * variances.sum(axis=1, keepdims=True))


def _roots(covariances: np.ndarray) -> np.ndarray:
    ridges = _ridges(covariances.diagonal(axis1=1, axis2=2))
    return np.linalg.cholesky(covariances + ridges[:, None] * np.eye(covariances.shape[1]))


def _conditioned(roots: np.ndarray) -> np.ndarray:
    """The roots in use. The solver's may be extrapolated, and so singular."""
    return _roots(_squared(roots))


def _norms(roots: np.ndarray) -> np.ndarray:
    """(R, D, D) lower triangular B with B'B = det(F)^(1/D) inv(F)."""
    roots = _conditioned(roots)
    inverses = np.array([dtrtri(root, lower=True)[0] for root in roots])
    # A feature is redundant if, given those before it, it varies only by the ridge in any cluster.
    ridge_shares = _ridges(np.square(roots).sum(axis=2)) * np.square(inverses).sum(axis=2)
    counted = (ridge_shares < 0.25).any(axis=0)
    deviations = roots.diagonal(axis1=1, axis2=2)[:, counted if counted.any() else ~counted]
    return inverses * np.exp(np.log(deviations).mean(axis=1))[:, None, None]
