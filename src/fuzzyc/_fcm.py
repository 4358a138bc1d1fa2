"""Fuzzy c-means."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ._metrics import check_domain, metric_recipe
from ._recipe import Recipe
from ._rows import Source
from ._stream import StreamingCMeans
from ._survey import Survey


class FuzzyCMeans(StreamingCMeans):
    """Fuzzy c-means, which minimises ``sum_i sum_r u_ir^m d(x_i, v_r)^2``.

    Parameters
    ----------
    n_cluster : int
        The number of clusters R, and so of TSK rules.
    fuzzy_index : float or "auto"
        m > 1. "auto" is ``k / (k - 2)`` with ``k = min(N, D - 1)``, or 2 if k < 3.
    sigma_scale : float or "auto"
        Multiplies each rule's standard deviations. "auto" is ``sqrt(D)``.
    init : "random" or array-like of shape (R, N)
        "random" starts from well-spread rows; an array holds the first memberships.
    tol_iter : int
        The most passes over the data.
    error : float
        Stop when a plain update moves no centre by more than this, relative to the RMS spread of
        the data. 0 runs exactly `tol_iter` plain updates.
    dist : str or callable
        A SciPy metric name, or a function of two vectors.
    verbose : int
        Above 0, show a progress bar with the objective.
    order : {0, 1}
        The order of the TSK system that `transform` serves.
    n_init : int
        Random starts; the lowest objective wins.
    initial_centers : array-like of shape (R, D), optional
    antecedent : {"gaussian", "fcm"}
        Whether `transform` uses `firing_levels` or `predict`.
    dist_params : dict, optional
        ``p`` for "minkowski", ``V`` for "seuclidean", ``VI`` for "mahalanobis", or the keywords
        of a callable.
    random_state : int, Generator, RandomState or None
    n_threads : int, optional
        By default, the usable cores or ``OMP_NUM_THREADS``. The result does not depend on it.

    Attributes
    ----------
    fuzzy_index_ : float
        The m in use. See `BaseFuzzyClustering` for the other attributes.

    Examples
    --------
    >>> model = FuzzyCMeans(2, random_state=0).fit([[0.0], [0.0], [4.0], [4.0]])
    >>> sorted(model.predict([[1.0]])[0].round(2).tolist())
    [0.1, 0.9]
    """

    _accepts_sparse = True

    def __init__(
        self,
        n_cluster: int,
        fuzzy_index: float | str = "auto",
        sigma_scale: float | str = "auto",
        init: Any = "random",
        tol_iter: int = 100,
        error: float = 1e-6,
        dist: str | Callable[..., float] = "euclidean",
        verbose: int = 0,
        order: int = 1,
        *,
        n_init: int = 1,
        initial_centers: Any = None,
        antecedent: str = "gaussian",
        dist_params: dict[str, Any] | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_cluster = n_cluster
        self.fuzzy_index = fuzzy_index
        self.sigma_scale = sigma_scale
        self.init = init
        self.tol_iter = tol_iter
        self.error = error
        self.dist = dist
        self.verbose = verbose
        self.order = order
        self.n_init = n_init
        self.initial_centers = initial_centers
        self.antecedent = antecedent
        self.dist_params = dist_params
        self.random_state = random_state
        self.n_threads = n_threads

    def _first_recipe(self, source: Source, facts: Survey, dtype: type[np.floating]) -> Recipe:
        recipe = metric_recipe(self.dist, self.dist_params, source, facts, dtype)
        check_domain(source, recipe)
        return recipe
