"""The API that every clusterer shares, given a fitted recipe and centres."""

import math
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin, OneToOneFeatureMixin, TransformerMixin
from sklearn.exceptions import NotFittedError

from . import _sweep
from ._antecedent import consequent_inputs, firing_recipe
from ._estimator import Estimator, all_or_nothing
from ._inputs import as_source, check_choice, check_integer, check_number, is_dask
from ._kernels.steps import rule_widths
from ._metrics import check_domain
from ._recipe import SQUARES, UNRAISED, Recipe, Sums
from ._rows import Rows, Source
from ._survey import Survey, scan, survey

# Metrics whose kernels let a NaN or inf in a row show in the objective.
_SELF_CHECKING = ("euclidean", "sqeuclidean", "mahalanobis", "elliptic", "cityblock", "gaussian")


class BaseFuzzyClustering(ClusterMixin, TransformerMixin, Estimator):
    """Base class of the clusterers.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (R, D)
        In the units of X.
    sigma_ : ndarray of shape (R, D)
        The widths of the rules' Gaussians.
    sigma_scale_ : float
    labels_ : array of shape (N,)
        After a fit on a Dask array, lazy and left out of pickles.
    objective_ : float
        The objective at `cluster_centers_`.
    objective_history_ : ndarray of shape (n_iter_,)
    n_iter_ : int
        Passes of the solver over the data, rejected ones too.
    converged_ : bool
    """

    sigma_scale: float | str
    order: int
    antecedent: str
    verbose: int
    n_threads: int | None
    n_features_in_: int

    _accepts_sparse = False
    _width_sums = SQUARES | UNRAISED

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. A weight of k acts as k copies of a row; y is ignored."""
        self._check_parameters()
        source = as_source(self, X, sample_weight, reset=True, sparse=self._accepts_sparse)
        self._fit(source, survey(source))
        return self

    def predict(self, X: Any, y: Any = None) -> Any:
        """Return the (N, R) memberships."""
        return _sweep.memberships(*self._pass_over(X))

    def predict_labels(self, X: Any) -> Any:
        """Return the (N,) clusters of greatest membership, without holding the memberships."""
        return _sweep.labels(*self._pass_over(X))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def firing_levels(self, X: Any) -> Any:
        """Return the (N, R) normalised Gaussian firing levels of the rules."""
        return _sweep.memberships(*self._pass_over(X, "gaussian"))

    def transform(self, X: Any, y: Any = None) -> Any:
        """Return the TSK consequent inputs: (N, R) for order 0, (N, R (D + 1)) for order 1."""
        self._check_rule_parameters()
        source, recipe, centres = self._pass_over(X, self.antecedent)
        if self.order == 0:
            return _sweep.memberships(source, recipe, centres)
        task = partial(consequent_inputs, recipe=recipe, centres=centres)
        return source.rowwise(task, (len(centres) * (source.n_features + 1),), source.result_dtype)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the objective on X, so that greater is better."""
        source, recipe, centres = self._pass_over(X, sample_weight=sample_weight)
        return -self._objective(_sweep.gather(source, recipe, centres, 0).objective, recipe)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of `transform`: ``rule0``, ``rule0_x0``, ``rule0_x1``, ``rule1``, ..."""
        features = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        suffixes = ["", *(f"_{name}" for name in features)] if self.order else [""]
        rules = range(len(self.cluster_centers_))
        return np.array([f"rule{rule}{suffix}" for rule in rules for suffix in suffixes], object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_recipe")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._accepts_sparse
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        # Lazy labels hold on to the training data, which may be huge or gone with its cluster.
        return {name: value for name, value in state.items() if not is_dask(value)}

    def _fit(self, source: Source, facts: Survey) -> None:
        """Find the clusters, call `_adopt`, and set objective_history_, n_iter_ and converged_."""
        raise NotImplementedError

    def _check_parameters(self) -> None:
        check_number("sigma_scale", self.sigma_scale, 0, auto=True)
        check_integer("verbose", self.verbose, 0)
        self._check_rule_parameters()

    def _check_rule_parameters(self) -> None:
        check_choice("order", self.order, (0, 1))
        check_choice("antecedent", self.antecedent, ("gaussian", "fcm"))

    def _objective(self, framed: Any, recipe: Recipe) -> Any:
        """The objective of a pass, in the user's units."""
        return framed * recipe.unit * recipe.unit

    def _adopt(self, source: Source, facts: Survey, recipe: Recipe, centres: np.ndarray) -> Sums:
        """Keep a model, after one pass for its labels, widths and objective."""
        self.cluster_centers_ = recipe.leave(centres).astype(source.result_dtype, copy=False)
        sums = self._label(source, recipe)
        self._recipe = recipe._asdict()
        self._adopt_widths(sums.variances, recipe, facts)
        return sums

    def _label(self, source: Source, recipe: Recipe) -> Sums:
        centres = recipe.enter(self.cluster_centers_)
        sums, self.labels_ = _sweep.gather_with_labels(source, recipe, centres, self._width_sums)
        self.objective_ = self._objective(sums.objective, recipe)
        return sums

    def _adopt_widths(self, variances: np.ndarray, recipe: Recipe, facts: Survey) -> None:
        auto = isinstance(self.sigma_scale, str)
        self.sigma_scale_ = math.sqrt(self.n_features_in_) if auto else float(self.sigma_scale)
        sigma = rule_widths(
            self.cluster_centers_, variances, recipe.scale, facts, self.sigma_scale_
        )
        self.sigma_ = sigma.astype(self.cluster_centers_.dtype, copy=False)
        self._varying = facts.high > facts.low

    def _pass_over(
        self, X: Any, antecedent: str = "fcm", sample_weight: Any = None
    ) -> tuple[Source, Recipe, np.ndarray]:
        """Validate X, and return what a pass needs for memberships or for Gaussian levels."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")
        source = as_source(self, X, sample_weight, reset=False, sparse=self._accepts_sparse)
        if antecedent == "gaussian":
            recipe = firing_recipe(self.cluster_centers_, self.sigma_, self._varying)
        else:
            recipe = Recipe(**self._recipe)
        if recipe.origin.itemsize == 4 and (source.is_sparse or source.result_dtype == np.float64):
            recipe = recipe.in_float64()
        if source.is_sparse and recipe.metric == "euclidean":
            recipe = recipe._replace(origin=np.zeros_like(recipe.origin))
        if recipe.metric not in _SELF_CHECKING:
            source = source.checked(partial(_check_rows, recipe=recipe))
        return source, recipe, recipe.enter(self.cluster_centers_)


def _check_rows(rows: Rows, recipe: Recipe) -> None:
    scan(rows)
    check_domain(rows, recipe)
