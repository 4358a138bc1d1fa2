"""C-means that starts from a robust first fit."""

from collections.abc import Iterable

import numpy as np

from .._data.features import FeatureStatistics
from .._data.rows import Source
from .._engine.problem import Problem
from .._engine.robust import RobustFit
from .._engine.sampling import importance_sample, sample_size
from .._kernels.statistics import SQUARES
from ._fuzzy_index import FuzzyIndexCMeans

_SEEDINGS_PER_START = 2


class RobustCMeans(FuzzyIndexCMeans):
    """A variant's `_run` settles its start with a `RobustFit`, which gives the scale of noise."""

    _accepts_sparse = True
    _starts_depend_on_rule = False  # the search is a hard fit
    # Widths are weighted by u^m, not u: for m > 2, u d^2 grows without bound with an outlier's d.
    _width_statistics = SQUARES

    def _given_noise(self, unit: float) -> float | None:
        """The scaled, squared noise distance, unless it is to be learned."""
        return None

    def _hard_problem(
        self, source: Source, features: FeatureStatistics, dtype: type[np.floating]
    ) -> Problem:
        problem, size = super()._hard_problem(source, features, dtype), sample_size(self.n_cluster)
        if features.n_samples > 2 * size:
            # An even sample would miss small groups, and all else where most rows are one point.
            middle = problem.criterion.scaling.apply(features.median[None])
            size += sample_size(1)
            problem.samples.append(
                importance_sample(source, problem.criterion, middle, size, key=0)
            )
        return problem

    def _random_starts(self, problem: Problem, rng: np.random.Generator) -> Iterable[np.ndarray]:
        # Starts compete here, under one noise distance. Whole runs would each learn their own
        # scales, and the objective would favour the smallest scales, not the best centres.
        fit = RobustFit(problem, self._given_noise(problem.criterion.scaling.unit))
        return [fit.search(_SEEDINGS_PER_START * self.n_init, rng)]
