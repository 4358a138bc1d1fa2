"""Fuzzy c-means on a stream of batches, in constant memory.

The first rows are held and fitted as a whole, because a start chosen from one small batch would
never be undone. After that each batch moves the centres once, as a running weighted mean.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from ._cmeans import CMeans, Run
from ._estimator import all_or_nothing
from ._inputs import as_generator, as_source
from ._metrics import check_domain
from ._recipe import MEANS, Recipe, Sums
from ._rows import Source, join, weighted_parts
from ._seeding import summary_size
from ._survey import Survey, survey
from ._sweep import gather

_LEAST_STARTS = 5  # the held rows are few, and the rest of the stream builds on their optimum


class Memory(NamedTuple):
    """What the past contributes to the next batch. Stored as a dict: part of the pickle format."""

    facts: dict[str, Any]
    weight: float
    # In the recipe's frame, and in float64 so that small steps still count.
    centres: np.ndarray
    centre_mass: np.ndarray
    variances: np.ndarray
    variance_mass: np.ndarray


class StreamingCMeans(CMeans):
    """Adds `partial_fit`, which may also continue from `fit`."""

    _memory: dict[str, Any]
    # While the first rows are held: (rows and weights, how many were last fitted, seed).
    _held: tuple[list[tuple[Any, np.ndarray]], int, int] | None

    @all_or_nothing
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from one more batch. `labels_` and `objective_` then describe that batch.

        Batches should arrive in random order. The first needs at least `n_cluster` rows.
        """
        self._check_parameters()
        first = not self.__sklearn_is_fitted__()
        if not first and self.n_cluster != len(self.cluster_centers_):
            raise ValueError("n_cluster has changed since the last batch: call fit to start anew.")
        batch = as_source(self, X, sample_weight, reset=first, sparse=self._accepts_sparse)
        facts = survey(batch)
        if first:
            # Drawn once, so that a copy of the model continues exactly as the model does.
            self._held = ([], 0, int(as_generator(self.random_state).integers(2**63)))
        if self._held is not None:
            self._hold(batch, facts, *self._held)
        else:
            self._advance(batch, facts)
        return self

    def _hold(
        self, batch: Source, facts: Survey, parts: list[Any], n_fitted: int, seed: int
    ) -> None:
        enough = 2 * summary_size(self.n_cluster)
        if batch.n_rows >= enough or not isinstance(self.init, str):
            # The start comes from this batch alone, and any held rows follow it.
            self._fit_first_rows(batch, facts, seed, complete=True)
            if parts:
                held = join(parts)
                self._advance(held, survey(held))
                self._label(batch, Recipe(**self._recipe))
            return
        held = join(parts + weighted_parts(batch))
        complete = held.n_rows >= enough
        if complete or held.n_rows >= 2 * n_fitted:
            self._fit_first_rows(held, survey(held), seed, complete)
            self._label(batch, Recipe(**self._recipe))
            n_fitted = held.n_rows
        else:
            self._advance(batch, facts)
        self._held = None if complete else (weighted_parts(held), n_fitted, seed)

    def _fit_first_rows(self, source: Source, facts: Survey, seed: int, complete: bool) -> None:
        n_rounds = -(-_LEAST_STARTS // self.n_init) if complete else 1
        sums = self._fit_best_start(source, facts, seed, n_rounds)
        if complete:  # before that, too few rows say nothing of the stream
            self._warn_of_faults(sums)

    def _advance(self, batch: Source, facts: Survey) -> None:
        recipe, past = Recipe(**self._recipe), Memory(**self._memory)
        check_domain(batch, recipe)
        weight = past.weight + batch.total_weight
        # A row's say grows with its place in the stream, as later memberships are the truer.
        kept = past.weight / weight

        sums = gather(batch, recipe, past.centres, MEANS)
        centres, centre_mass = _pool(past.centres, kept * past.centre_mass, sums.means, sums.mass)
        facts = Survey(**past.facts).joined(facts)
        sums = self._adopt(batch, facts, recipe, centres)
        variances, variance_mass = _pool(
            past.variances, kept * past.variance_mass, sums.variances, sums.mass
        )
        self._adopt_widths(variances, recipe, facts)
        self._memory = Memory(
            facts._asdict(), weight, centres, centre_mass, variances, variance_mass
        )._asdict()
        self.objective_history_ = np.array([self.objective_])
        self.n_iter_, self.converged_ = 1, False

    def _adopt_run(self, source: Source, facts: Survey, run: Run) -> Sums:
        sums = super()._adopt_run(source, facts, run)
        state, mass = run.solution.state, run.solution.mass
        self._memory = Memory(
            facts._asdict(), source.total_weight, state, mass, sums.variances, sums.mass.copy()
        )._asdict()
        self._held = None
        return sums


def _pool(
    old: np.ndarray, old_mass: np.ndarray, new: np.ndarray, new_mass: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mass-weighted mean of two sets of per-cluster means, and its mass."""
    mass = old_mass + new_mass
    return old + (new - old) * (new_mass / np.where(mass, mass, 1))[:, None], mass
