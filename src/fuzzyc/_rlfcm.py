"""Robust-learning fuzzy c-means."""

from typing import Any

import numpy as np

from ._base import BaseFuzzyClustering
from ._estimator import warn
from ._inputs import check_choice, check_integer, check_number
from ._recipe import Recipe
from ._rl.auto import fit_auto
from ._rl.model import History, Model
from ._rl.paper import ROW_LIMIT, fit_paper
from ._rows import Source
from ._survey import Survey


class RLFCM(BaseFuzzyClustering):
    """Robust-learning fuzzy c-means, which finds the number of clusters.

    Parameters
    ----------
    schedule : {"auto", "paper"}
        "auto" learns its rates from the data, needs no seed and has no units. "paper" is the
        algorithm of Yang and Nataliani (2017): its result depends on the units of X, and it takes
        at most 100,000 rows.
    max_clusters : int
        "auto" only: the most clusters to provide for. If X seems to hold more, `fit` warns.
    r1_decay, r2_decay : float
        "paper" only: iteration t has ``r1 = exp(-t / r1_decay)`` and ``r2 = exp(-t / r2_decay)``.
    error : float
        "paper" only: stop when no centre moves this far, in the units of X.
    tol_iter : int
        "paper" only: the most iterations.
    sigma_scale : float or "auto"
        Multiplies each rule's standard deviations. "auto" is ``sqrt(D)``.
    order : {0, 1}
        The order of the TSK system that `transform` serves.
    antecedent : {"gaussian", "fcm"}
        Whether `transform` uses `firing_levels` or `predict`.
    verbose : int
        Above 0, show a progress bar with the count and the objective.
    n_threads : int, optional
        By default, the usable cores or ``OMP_NUM_THREADS``. The result does not depend on it.

    Attributes
    ----------
    n_clusters_ : int
    weights_ : ndarray of shape (n_clusters_,)
        The mixing proportions.
    variances_ : ndarray of shape (n_clusters_,)
        Each cluster's variance per feature in the membership rule.
    history_ : dict of ndarrays of shape (n_iter_,)
        "n_clusters", "r1", "r2", "r3" and "objective" for each iteration. See
        `BaseFuzzyClustering` for the other attributes.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> X, _ = make_blobs(1000, n_features=5, centers=7, random_state=0)
    >>> RLFCM().fit(X).n_clusters_
    7
    """

    def __init__(
        self,
        *,
        schedule: str = "auto",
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
        check_integer("max_clusters", self.max_clusters, 1)
        check_number("r1_decay", self.r1_decay, 0)
        check_number("r2_decay", self.r2_decay, 0)
        check_number("error", self.error, 0, inclusive=True)
        check_integer("tol_iter", self.tol_iter, 1)

    def _fit(self, source: Source, facts: Survey) -> None:
        fit = self._fit_auto if self.schedule == "auto" else self._fit_paper
        with History(self.verbose > 0) as history:
            model = fit(source, facts, history)
        self._r2 = model.r2
        self._adopt(source, facts, model.recipe, model.centres)
        self.n_clusters_, self.weights_ = len(model.centres), model.proportions
        assert model.recipe.gain is not None
        self.variances_ = model.recipe.unit / (2 * model.recipe.gain) * model.recipe.unit
        self.history_ = history.columns()
        self.objective_history_ = self.history_["objective"]
        self.n_iter_, self.converged_ = len(self.objective_history_), model.converged
        if self.error > 0 and not self.converged_:
            warn(f"No convergence in tol_iter={self.tol_iter} iterations: raise it or error.")

    def _fit_auto(self, source: Source, facts: Survey, history: History) -> Model:
        frame = facts.frame(source.result_dtype)
        frame = frame._replace(scale=frame.scale * (facts.high > facts.low))
        return fit_auto(
            source, frame, history, max_clusters=self.max_clusters, n_threads=self.n_threads
        )

    def _fit_paper(self, source: Source, facts: Survey, history: History) -> Model:
        if source.n_rows > ROW_LIMIT:
            raise ValueError(
                f'schedule="paper" takes time quadratic in the rows, and at most {ROW_LIMIT:,} of '
                f'them; X has {source.n_rows:,}. Use the default, schedule="auto".'
            )
        return fit_paper(
            source,
            facts.frame(np.float64),
            history,
            r1_decay=self.r1_decay,
            r2_decay=self.r2_decay,
            error=self.error,
            max_iterations=self.tol_iter,
            n_threads=self.n_threads,
        )

    def _objective(self, framed: Any, recipe: Recipe) -> Any:
        return self._r2 * framed
