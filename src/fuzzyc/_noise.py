"""Fuzzy c-means with a noise class."""

import math
from typing import Any

import numpy as np

from ._cmeans import Run
from ._inputs import check_number
from ._recipe import Recipe
from ._robust import RobustCMeans
from ._rows import Source
from ._survey import Survey


class NoiseCMeans(RobustCMeans):
    """Davé's noise clustering: fuzzy c-means with one more class, equally far from every row.

    It minimises ``sum_i (sum_r u_ir^m |x_i - v_r|^2 + (1 - sum_r u_ir)^m delta^2)``. Rows of
    `predict` sum to at most 1, the rest being noise. A row farther than delta from every centre
    is labelled -1.

    Parameters
    ----------
    n_cluster : int
        The number of clusters, not counting the noise class.
    noise_distance : float or "auto"
        delta, in the units of X. "auto" is 3 times the RMS distance from their centres of the rows
        that are not noise, in a first robust fit.
    n_init : int
        Multiplies the number of seedings from which that first fit takes the best.

    The other parameters are those of `FuzzyCMeans`.

    Attributes
    ----------
    noise_distance_ : float
        The delta in use.
    sigma_ : ndarray of shape (R, D)
        Weighted by u^m, so that outliers cannot widen the rules.
    fuzzy_index_ : float
        The m in use. See `BaseFuzzyClustering` for the other attributes.

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [20], [21], [22], [23]] * 5 + [[500]]
    >>> (NoiseCMeans(2, random_state=0).fit_predict(X) == -1).nonzero()[0].tolist()
    [40]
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
        noise_distance: float | str = "auto",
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
        self.noise_distance = noise_distance
        self.verbose = verbose
        self.order = order
        self.n_init = n_init
        self.initial_centers = initial_centers
        self.antecedent = antecedent
        self.random_state = random_state
        self.n_threads = n_threads

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("noise_distance", self.noise_distance, 0, auto=True)

    def _given_noise(self, recipe: Recipe) -> float | None:
        if isinstance(self.noise_distance, str):
            return None
        distance = float(self.noise_distance) / recipe.unit
        return distance * distance

    def _run(self, source: Source, facts: Survey, recipe: Recipe, centres: np.ndarray) -> Run:
        if (noise := self._given_noise(recipe)) is None:
            centres, noise = self._first_fit(source, facts, recipe, centres)
            distance = math.sqrt(noise) * recipe.unit
        else:
            distance = float(self.noise_distance)
        run = super()._run(source, facts, recipe._replace(noise=noise), centres)
        return run._replace(attributes=(("noise_distance_", distance),))
