"""The fit that the c-means family shares: a given number of clusters, starts, and the solver."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.features import FeatureStatistics
from .._data.rows import Source
from .._data.validation import as_matrix
from .._engine.criterion import Criterion
from .._engine.memberships import Given
from .._engine.passes import accumulate, updated
from .._engine.problem import CollapseError, Problem
from .._engine.scaling import Scaling
from .._engine.search import find_start
from .._engine.solver import Solution, Update
from .._kernels.centres import count_merged
from .._kernels.statistics import LENGTHS, MEANS, Statistics
from .._utils.estimator import warn
from .._utils.parameters import as_generator, check_choice, check_integer, check_number
from ._centroids import CentroidClustering

MERGED_WITHIN = 0.01  # of the clusters' RMS radius


@dataclass(slots=True)
class Run:
    """Where one start ended. `solution.state` holds the scaled centres."""

    criterion: Criterion
    solution: Solution


class CMeans(CentroidClustering):
    """An algorithm supplies `_problems`, `_store_parameters` and `_rule`.

    It may also override how a fit starts, and `_run`.
    """

    n_cluster: int
    init: Any
    tol_iter: int
    error: float
    n_init: int
    initial_centers: Any
    random_state: Any

    _starts_depend_on_rule = True

    @abstractmethod
    def _problems(self, source: Source, features: FeatureStatistics) -> Iterator[Problem]:
        """The problem to solve; then any sharper ones, in case its centres merge."""

    @abstractmethod
    def _store_parameters(self, run: Run) -> None:
        """Set the fitted attributes from which `_rule` and `_metric` rebuild the criterion."""

    @abstractmethod
    def _why_centres_merge(self) -> str:
        """The end of the warning, with the cause and the remedy."""

    def _random_starts(self, problem: Problem, rng: np.random.Generator) -> Iterable[np.ndarray]:
        """Starts for `_run`, of which the lowest objective wins."""
        return (find_start(problem, rng) for _ in range(self.n_init))

    def _start_from_centres(self, problem: Problem, centres: np.ndarray) -> np.ndarray:
        return centres

    def _start_from_memberships(self, given: Problem) -> np.ndarray:
        """The start for `init`, whose u^m is attached to the source."""
        zeros = np.zeros((self.n_cluster, given.source.n_features))
        return updated(given.source, given.criterion, zeros)

    def _run(self, problem: Problem, start: np.ndarray) -> Run:
        """Iterate from one start."""
        return Run(problem.criterion, self._solve(problem, start))

    def _solve(self, problem: Problem, start: np.ndarray, update: Update | None = None) -> Solution:
        unit = self._unscaled(1.0, problem.criterion.scaling.unit) if self.verbose else None
        return problem.solve(start, self.error, self.tol_iter, update, unit)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_cluster", self.n_cluster, 1)
        check_integer("tol_iter", self.tol_iter, 1)
        check_number("error", self.error, 0, inclusive=True)
        check_integer("n_init", self.n_init, 1)
        if isinstance(self.init, str) or not hasattr(self.init, "__len__"):
            check_choice("init", self.init, ("random",))
        elif self.initial_centers is not None:
            raise ValueError("Give either an array as init or initial_centers, not both.")

    def _fit(self, source: Source, features: FeatureStatistics) -> None:
        self._warn_of_faults(self._fit_from_scratch(source, features, self.random_state))

    def _fit_from_scratch(
        self, source: Source, features: FeatureStatistics, seed: Any
    ) -> str | None:
        if self.n_cluster > features.n_samples:
            raise ValueError(
                f"n_cluster={self.n_cluster} exceeds the number of rows, "
                f"n_samples={features.n_samples:.0f}."
            )
        rng = as_generator(seed)
        starts: list[np.ndarray] = []

        def best_run(problem: Problem) -> Run:
            problem.criterion.metric.check_domain(source)
            if not starts:  # those of a run that was cut short serve the next problem too
                given = self._given_start(problem)
                starts.extend(self._random_starts(problem, rng) if given is None else [given])
            runs = (self._run(problem, start) for start in starts)
            best = min(runs, key=lambda run: run.solution.history[-1])
            if self._starts_depend_on_rule:
                starts.clear()
            return best

        return self._fit_unmerged(source, features, best_run)

    def _fit_unmerged(
        self, source: Source, features: FeatureStatistics, solve: Callable[[Problem], Run]
    ) -> str | None:
        """Store the first of the problems whose centres stay apart. Else say why none does."""
        first = None
        for problem in self._problems(source, features):
            try:
                run = solve(problem)
            except CollapseError:
                continue
            if (fault := self._merging(self._store_run(problem, run))) is None:
                return None
            first = first or (problem, run)
        assert first is not None  # the last problem is not watched
        return fault if first[1] is run else self._merging(self._store_run(*first))

    def _store_run(self, problem: Problem, run: Run) -> Statistics:
        scaling, solution = run.criterion.scaling, run.solution
        centres, metric = solution.state, run.criterion.metric
        if metric.traits.angular:
            # Only directions are fitted. In the units of X, a centre has its rows' size.
            sized = accumulate(problem.source, run.criterion, centres, MEANS | LENGTHS)
            centres = metric.turned(sized.means(centres), centres)
        self._store_parameters(run)
        history = [self._unscaled(objective, scaling.unit) for objective in solution.history]
        self.objective_history_ = np.array(history)
        self.n_iter_, self.converged_ = len(history), solution.converged
        return self._store_centres(problem.source, problem.features, scaling, centres)

    def _given_start(self, problem: Problem) -> np.ndarray | None:
        source, criterion = problem.source, problem.criterion
        shape = (self.n_cluster, source.n_features)
        if self.initial_centers is not None:
            centres = as_matrix("initial_centers", self.initial_centers)
            if centres.shape != shape:
                raise ValueError(f"initial_centers must have shape {shape}, not {centres.shape}.")
            return self._start_from_centres(problem, criterion.scaling.apply(centres))
        if isinstance(self.init, str):
            return None
        U = as_matrix("init", self.init, dtype=np.float64, ensure_non_negative=True)
        if U.shape != (expected := (self.n_cluster, source.n_rows)):
            raise ValueError(f"init must have shape (R, N) = {expected}, not {U.shape}.")
        if not (U.any(axis=0).all() and U.any(axis=1).all()):
            raise ValueError("init must give some membership to every row and every cluster.")
        source = source.attach(memberships=(U / U.sum(axis=0)).T ** criterion.rule.fuzzy_index)
        given = Criterion(criterion.scaling, rule=Given())
        return self._start_from_memberships(Problem(source, problem.features, given, len(U)))

    def _merging(self, statistics: Statistics) -> str | None:
        """A complaint, if some of the stored centres coincide."""
        centres = Scaling(self._origin, self._scale).apply(self.cluster_centers_)
        rounding = 2.0**-20 if self.cluster_centers_.itemsize == 4 else 2.0**-48
        n_merged, n_wide = self._count_merged(centres, statistics.variances, rounding)
        if not n_merged:
            return None
        found = f"Only {self.n_cluster - n_merged} of the {self.n_cluster} centres are distinct"
        too_few = ", because X has fewer distinct rows than clusters: lower n_cluster."
        return f"{found}; {self._why_centres_merge()}" if n_wide else found + too_few

    def _warn_of_faults(self, merging: str | None) -> None:
        if merging:
            warn(merging)
        elif self.error > 0 and not self.converged_:
            warn(f"No convergence in tol_iter={self.tol_iter} passes: raise tol_iter or error.")

    def _count_merged(
        self, centres: np.ndarray, variances: np.ndarray, rounding: float
    ) -> tuple[int, int]:
        """How many clusters repeat an earlier one, and how many are wider than a point."""
        return count_merged(centres, variances, MERGED_WITHIN, rounding)
