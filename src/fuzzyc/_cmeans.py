"""The fit that the c-means family shares: a given number of clusters and a fuzzy index."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ._base import BaseFuzzyClustering
from ._estimator import warn
from ._inputs import as_generator, as_matrix, check_choice, check_integer, check_number
from ._kernels.steps import count_merged
from ._metrics import descends
from ._recipe import MEANS, Recipe, Sums
from ._rows import Source
from ._seeding import seed
from ._solve import Solution, solve
from ._survey import Survey
from ._sweep import gather


class Run(NamedTuple):
    """Where one start ended: `solution.state` holds the centres, in the recipe's frame."""

    recipe: Recipe
    solution: Solution
    # Further fitted attributes, as (name, value).
    attributes: tuple[tuple[str, Any], ...] = ()


class CMeans(BaseFuzzyClustering):
    """A variant overrides `_first_recipe`, `_starts` or `_run`."""

    n_cluster: int
    fuzzy_index: float | str
    init: Any
    tol_iter: int
    error: float
    n_init: int
    initial_centers: Any
    random_state: Any

    def _first_recipe(self, source: Source, facts: Survey, dtype: type[np.floating]) -> Recipe:
        """The frame and metric, before anything is known of the clusters."""
        return facts.frame(dtype)

    def _starts(
        self, source: Source, facts: Survey, recipe: Recipe, rng: np.random.Generator
    ) -> Iterable[np.ndarray]:
        """The random starts for `_run`, of which the lowest objective wins."""
        return (seed(source, facts, recipe, self.n_cluster, rng) for _ in range(self.n_init))

    def _start_from_memberships(self, source: Source, facts: Survey, given: Recipe) -> np.ndarray:
        """The start for `init`, whose u^m is the source's companion."""
        return gather(source, given, np.zeros((self.n_cluster, source.n_features)), MEANS).means

    def _run(self, source: Source, facts: Survey, recipe: Recipe, centres: np.ndarray) -> Run:
        """Iterate from one start."""

        def update(centres: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            sums = gather(source, recipe, centres, MEANS)
            return sums.objective, sums.means, sums.mass

        return Run(recipe, self._solve(update, centres, facts, recipe))

    def _solve(self, update: Any, state: np.ndarray, facts: Survey, recipe: Recipe) -> Solution:
        radius = facts.radius(recipe)
        if not np.count_nonzero(facts.spread):
            # Most rows are one point, so the radius is the range's, which an outlier inflates.
            radius = min(radius, float(np.median(np.linalg.norm(state, axis=1))) or radius)
        return solve(
            update,
            state,
            tolerance=self.error and self.error * (radius or 1.0),
            max_passes=self.tol_iter,
            precision=recipe.origin.dtype,
            accelerate=descends(recipe),
            report_unit=self._objective(1.0, recipe) if self.verbose else None,
        )

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_integer("n_cluster", self.n_cluster, 1)
        check_number("fuzzy_index", self.fuzzy_index, 1, auto=True)
        check_integer("tol_iter", self.tol_iter, 1)
        check_number("error", self.error, 0, inclusive=True)
        check_integer("n_init", self.n_init, 1)
        if isinstance(self.init, str) or not hasattr(self.init, "__len__"):
            check_choice("init", self.init, ("random",))
        elif self.initial_centers is not None:
            raise ValueError("Give either an array as init or initial_centers, not both.")

    def _fit(self, source: Source, facts: Survey) -> None:
        self._warn_of_faults(self._fit_best_start(source, facts, self.random_state, 1))

    def _fit_best_start(
        self, source: Source, facts: Survey, random_state: Any, n_rounds: int
    ) -> Sums:
        if self.n_cluster > facts.n_samples:
            raise ValueError(
                f"n_cluster={self.n_cluster} exceeds the number of rows, "
                f"n_samples={facts.n_samples:.0f}."
            )
        self.fuzzy_index_ = self._resolve_fuzzy_index(facts.n_samples, source.n_features)
        recipe = self._first_recipe(source, facts, self._working_dtype(source))
        recipe = recipe._replace(fuzzy_index=self.fuzzy_index_)
        if (start := self._given_start(source, facts, recipe)) is not None:
            return self._adopt_run(source, facts, self._run(source, facts, recipe, start))
        rng = as_generator(random_state)
        runs = (
            self._run(source, facts, recipe, start)
            for _ in range(n_rounds)
            for start in self._starts(source, facts, recipe, rng)
        )
        return self._adopt_run(source, facts, min(runs, key=lambda run: run.solution.history[-1]))

    def _adopt_run(self, source: Source, facts: Survey, run: Run) -> Sums:
        recipe, solution, attributes = run
        self.__dict__.update(attributes)
        self.objective_history_ = np.array([self._objective(J, recipe) for J in solution.history])
        self.n_iter_, self.converged_ = len(solution.history), solution.converged
        return self._adopt(source, facts, recipe, solution.state)

    def _warn_of_faults(self, sums: Sums) -> None:
        merged = self._warn_if_merged(sums, Recipe(**self._recipe))
        if not merged and self.error > 0 and not self.converged_:
            warn(f"No convergence in tol_iter={self.tol_iter} passes: raise tol_iter or error.")

    def _resolve_fuzzy_index(self, n_samples: float, n_features: int) -> float:
        if not isinstance(self.fuzzy_index, str):
            return float(self.fuzzy_index)
        rank = min(n_samples, n_features - 1)
        return rank / (rank - 2) if rank >= 3 else 2.0

    def _working_dtype(self, source: Source) -> type[np.floating]:
        # A row shared evenly has u^m = R^-m, which must stay well inside the range of the type.
        bits = self.fuzzy_index_ * math.log2(self.n_cluster)
        if bits > 900:
            raise ValueError(
                f"fuzzy_index={self.fuzzy_index_} is too large: n_cluster ** -m underflows."
            )
        coarse = bits > 60 or source.is_sparse
        return np.float64 if coarse else source.result_dtype

    def _given_start(self, source: Source, facts: Survey, recipe: Recipe) -> np.ndarray | None:
        shape = (self.n_cluster, source.n_features)
        if self.initial_centers is not None:
            centres = as_matrix("initial_centers", self.initial_centers)
            if centres.shape != shape:
                raise ValueError(f"initial_centers must have shape {shape}, not {centres.shape}.")
            return recipe.enter(centres)
        if isinstance(self.init, str):
            return None
        U = as_matrix("init", self.init, dtype=np.float64, ensure_non_negative=True)
        if U.shape != (expected := (self.n_cluster, source.n_rows)):
            raise ValueError(f"init must have shape (R, N) = {expected}, not {U.shape}.")
        if not (U.any(axis=0).all() and U.any(axis=1).all()):
            raise ValueError("init must give some membership to every row and every cluster.")
        given = Recipe(recipe.origin, recipe.scale, metric="given", membership="identity")
        weights = (U / U.sum(axis=0)).T ** self.fuzzy_index_
        return self._start_from_memberships(source.beside(weights), facts, given)

    def _warn_if_merged(self, sums: Sums, recipe: Recipe) -> bool:
        rounding = 2.0**-20 if self.cluster_centers_.itemsize == 4 else 2.0**-48
        n_merged, n_wide = count_merged(*self._places_and_variances(sums, recipe), rounding)
        if not n_merged:
            return False
        found = f"Only {self.n_cluster - n_merged} of the {self.n_cluster} centres are distinct"
        if not n_wide:
            warn(f"{found}, because X has fewer distinct rows than clusters: lower n_cluster.")
        else:
            warn(f"{found}; {self._why_centres_merge()}")
        return True

    def _places_and_variances(self, sums: Sums, recipe: Recipe) -> tuple[np.ndarray, np.ndarray]:
        """Clusters have merged if their places differ by under 1% of their RMS radius."""
        return sums.centres, sums.variances

    def _why_centres_merge(self) -> str:
        return (
            f"the others merged, because fuzzy_index={self.fuzzy_index_:.4g} is too fuzzy for "
            "this data: lower it towards 1, or lower n_cluster."
        )
