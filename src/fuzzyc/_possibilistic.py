"""Possibilistic c-means."""

from typing import Any

import numpy as np

from ._cmeans import Run
from ._inputs import check_number
from ._recipe import SQUARES, Recipe, Sums
from ._robust import NOISE_RATIO, RobustCMeans
from ._rows import Source
from ._survey import Survey
from ._sweep import gather

# Above this, typicalities fall off so slowly that neighbouring clusters draw centres together.
_LARGEST_AUTO_INDEX = 1.5


class PossibilisticCMeans(RobustCMeans):
    """Krishnapuram and Keller's possibilistic c-means: how typical a row is of each cluster.

    It minimises ``sum_i sum_r (t_ir^m |x_i - v_r|^2 + s_r^2 (1 - t_ir)^m)``. `predict` returns the
    typicalities t, which need not sum to 1, and a row's label is the cluster of which it is most
    typical. Clusters do not compete for rows, so centres can coincide, which gives a warning.

    Parameters
    ----------
    n_cluster : int
        The number of clusters.
    fuzzy_index : float or "auto"
        m > 1. "auto" is that of `FuzzyCMeans`, but at most 1.5.
    scales : float, array-like of shape (R,) or "auto"
        The distances s at which typicality is 1/2, in the units of X. "auto" is each cluster's RMS
        radius in a first robust fit; for m > 2, less, so that typicality is 1 / m at that radius.
    n_init : int
        Multiplies the number of seedings from which that first fit takes the best.

    The other parameters are those of `FuzzyCMeans`.

    Attributes
    ----------
    scales_ : ndarray of shape (R,)
        The s in use.
    sigma_ : ndarray of shape (R, D)
        Weighted by t^m, so that outliers cannot widen the rules.
    fuzzy_index_ : float
        The m in use. See `BaseFuzzyClustering` for the other attributes.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [20], [21], [22], [23]] * 5 + [[500]]
    >>> model = PossibilisticCMeans(2, random_state=0).fit(X)
    >>> model.predict([[1.5], [500]]).max(axis=1).round(2).tolist()
    [1.0, 0.0]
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
        scales: Any = "auto",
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
        self.scales = scales
        self.verbose = verbose
        self.order = order
        self.n_init = n_init
        self.initial_centers = initial_centers
        self.antecedent = antecedent
        self.random_state = random_state
        self.n_threads = n_threads

    def _check_parameters(self) -> None:
        super()._check_parameters()
        scales = [self.scales] if np.ndim(self.scales) == 0 else self.scales
        if np.shape(self.scales) not in ((), (self.n_cluster,)):
            raise ValueError(f"scales must be one number, or n_cluster={self.n_cluster} of them.")
        for scale in scales:
            check_number("scales", scale, 0, auto=isinstance(self.scales, str))

    def _resolve_fuzzy_index(self, n_samples: float, n_features: int) -> float:
        index = super()._resolve_fuzzy_index(n_samples, n_features)
        return min(index, _LARGEST_AUTO_INDEX) if isinstance(self.fuzzy_index, str) else index

    def _working_dtype(self, source: Source) -> type[np.floating]:
        dtype = super()._working_dtype(source)
        return dtype if _narrowing(self.fuzzy_index_) > 0.01 else np.float64

    def _run(self, source: Source, facts: Survey, recipe: Recipe, centres: np.ndarray) -> Run:
        if isinstance(self.scales, str):
            centres, noise = self._first_fit(source, facts, recipe, centres)
            scales = _radii(source, recipe._replace(membership="hard", noise=noise), centres)
            scales *= _narrowing(recipe.fuzzy_index)
        else:
            scales = np.full(self.n_cluster, self.scales, np.float64) / recipe.unit
            limit = float(np.finfo(recipe.origin.dtype).max) ** 0.25
            if not 1 / limit < scales.min() <= scales.max() < limit:
                raise ValueError("scales is too many orders of magnitude from the spread of X.")
        recipe = recipe._replace(membership="possibilistic", gain=scales**-2)
        run = super()._run(source, facts, recipe, centres)
        return run._replace(attributes=(("scales_", scales * recipe.unit),))

    def _places_and_variances(self, sums: Sums, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
        # Scales too small to tell from rounding belong to clusters of one distinct row.
        extent = _narrowing(recipe.fuzzy_index) * np.linalg.norm(np.ptp(sums.centres, axis=0))
        wide = self.scales_ / recipe.unit > np.sqrt(np.finfo(recipe.origin.dtype).eps) * extent
        # Centres on one peak differ because their scales do: allow a quarter of the radius.
        return sums.centres, 25**2 * sums.variances * wide[:, None]

    def _why_centres_merge(self) -> str:
        return (
            "the others coincide, because X has fewer separate peaks of density: lower n_cluster, "
            "fuzzy_index or scales, or use NoiseCMeans, whose clusters compete for rows."
        )


def _radii(source: Source, recipe: Recipe, centres: np.ndarray) -> np.ndarray:
    """Each cluster's RMS radius. One with a single distinct row takes that of all clusters."""
    radii = np.sqrt(gather(source, recipe, centres, SQUARES).variances.sum(axis=1))
    common = np.sqrt(recipe.noise) / NOISE_RATIO
    return np.where(radii > np.sqrt(np.finfo(recipe.origin.dtype).eps) * common, radii, common)


def _narrowing(fuzzy_index: float) -> float:
    """Beyond m = 2, the share of the radius that keeps t^m falling as fast there as 1 / d^2.

    Without it, a large m leads every centre to the geometric median of all rows.
    """
    excess = max(fuzzy_index - 1, 1)
    return max(excess ** (-excess / 2), 1e-40)  # the bound keeps d^2 / s^2 finite
