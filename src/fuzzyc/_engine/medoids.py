"""Fuzzy c-medoids: J = sum w u^m d, where each cluster's centre is one of the rows.

The published update stalls wherever it starts, so swaps first solve the hard problem on a sample.
"""

import math
import operator
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.utils import gen_batches

from .._kernels.kmeans_plusplus import Potential
from .._kernels.swaps import Swaps
from .._utils.progress import Progress
from .._utils.threads import ordered_reduce
from .dissimilarities import Dissimilarity, Precomputed
from .fuzzifier import sharpening
from .memberships import Fuzzy
from .passes import share_out
from .sampling import systematic_sample

T = TypeVar("T")

_SLAB_ROWS = 2048
_BLOCK_PAIRS = 1 << 18
_CACHED_PAIRS = 1 << 22
_LEAST_CANDIDATES = 8  # for each cluster
# The nearest of every so many rows are candidates too, or among dense rows a medoid would creep.
_STRIDES = 1, 13, 211
_MOST_SWEEPS = 20
_MOST_RESTARTS = 15
# u is proportional to 1 / d^2 at this m, as in fuzzy c-means at m = 2.
_FUZZIEST = 1.5
_TYPICAL_MEMBERSHIP = 0.75


class MedoidSolution(NamedTuple):
    medoids: np.ndarray
    history: list[float]
    converged: bool


def over_slabs(
    items: Any,
    task: Callable[[slice], T],
    n_threads: int | None,
    combine: Callable[[T, T], T] = operator.add,
) -> T:
    slabs = list(gen_batches(items.shape[0], _SLAB_ROWS))
    return ordered_reduce(lambda number: task(slabs[number]), len(slabs), combine, n_threads)


@dataclass(slots=True)
class MedoidProblem:
    """Items that all have some weight. Medoids are their numbers."""

    measure: Dissimilarity
    items: Any
    weights: np.ndarray
    n_clusters: int
    n_threads: int | None

    def to_rows(self, numbers: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        """(numbers, rows): the distances from these candidates."""
        points = self.measure.points(self.items, numbers)
        return self.measure.to_candidates(points, self.items[rows])

    def on(self, numbers: np.ndarray, weights: np.ndarray) -> "MedoidProblem":
        items = self.measure.subset(self.items, numbers)
        return MedoidProblem(self.measure, items, weights, self.n_clusters, self.n_threads)

    def cached(self) -> "MedoidProblem":
        """With every distance measured once, if they are few."""
        too_many = len(self.weights) > min(self._sample_size(), math.isqrt(_CACHED_PAIRS))
        if too_many or isinstance(self.measure, Precomputed):
            return self
        matrix = self.measure.among(self.items)
        return MedoidProblem(Precomputed({}), matrix, self.weights, self.n_clusters, self.n_threads)

    def start(self, rng: np.random.Generator) -> np.ndarray:
        """Hard medoids that no swap improves, on a sample that favours costly rows."""
        n_rows, size = len(self.weights), self._sample_size()
        if n_rows <= size:
            return self._best_swapped(self._seeds(rng), rng)
        shares = self.weights / self.weights.sum()
        picks = np.sort(rng.choice(n_rows, size, replace=False, p=shares))
        seeds = picks[self.on(picks, np.ones(size))._seeds(rng)]
        nearest = self._gather(lambda span: self.to_rows(seeds, span).min(axis=0))
        costs = shares * nearest
        # Shuffled, since even steps through rows that repeat with a period would miss clusters.
        order = rng.permutation(np.delete(np.arange(n_rows), seeds))
        importance = shares + costs / (costs.sum() or 1)
        picks, chances = systematic_sample(importance[order], size - len(seeds))
        picks, chances = np.r_[seeds, order[picks]], np.r_[np.ones(len(seeds)), chances]
        sample = self.on(picks, self.weights[picks] / chances).cached()
        return picks[sample._best_swapped(np.arange(len(seeds)), rng)]

    def adaptive_index(self, medoids: np.ndarray) -> float:
        """The fuzziest m at which the median row still belongs mostly to one cluster.

        Where all distances are much alike, a greater m draws every medoid to the middle.
        """
        rows, weights = np.arange(len(self.weights)), self.weights
        if len(rows) > _SLAB_ROWS:
            rows, chances = systematic_sample(weights, _SLAB_ROWS)
            weights = weights[rows] / chances
        d = self.to_rows(medoids, rows)
        weights = weights * (d.min(axis=0) > 0)  # a row on a medoid is clear at any m

        def is_clear(index: float) -> bool:
            clear = share_out(d, Fuzzy(index))[0].max(axis=1) >= _TYPICAL_MEMBERSHIP
            return bool(2 * weights[clear].sum() >= weights.sum())

        indices = sharpening(_FUZZIEST, 25)
        return indices[bisect(indices, False, 0, len(indices) - 1, key=is_clear)]

    def solve(
        self, medoids: np.ndarray, index: float, max_passes: int, progress: Progress
    ) -> MedoidSolution:
        """Move each medoid to the candidate of least sum w u^m d, until none moves."""
        history: list[float] = []
        while len(history) < max_passes:
            candidates = self._candidates(medoids)
            objective, costs = self._costs(medoids, candidates, index)
            history.append(objective)
            progress.step(objective=objective * self.measure.unit)
            before, medoids = medoids, self._moved(medoids, candidates, costs)
            if np.array_equal(before, medoids):
                return MedoidSolution(medoids, history, True)
        return MedoidSolution(medoids, history, False)

    def _sample_size(self) -> int:
        pairs = self.measure.affordable_pairs
        if not isinstance(self.measure, Precomputed):
            pairs = min(pairs, _CACHED_PAIRS)
        return max(math.isqrt(pairs), 16 * self.n_clusters)

    def _gather(self, task: Callable[[slice], np.ndarray]) -> np.ndarray:
        return np.concatenate(over_slabs(self.items, lambda span: [task(span)], self.n_threads))

    def _seeds(self, rng: np.random.Generator) -> np.ndarray:
        """Greedy k-means++."""
        potential = Potential(len(self.weights), self.weights, math.inf)
        n_candidates = 2 + int(2 * math.log(self.n_clusters))
        seeds: list[int] = []
        for uniforms in rng.random((self.n_clusters, n_candidates)):
            picks = np.setdiff1d(potential.draw(uniforms), seeds)
            if not len(picks):  # fewer distinct rows than clusters
                picks = np.setdiff1d(np.arange(len(self.weights)), seeds)[:1]
            seeds.append(picks[potential.keep_best(np.ascontiguousarray(self.to_rows(picks)))])
        return np.array(seeds)

    def _best_swapped(self, seeds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Single swaps can be stuck too, so other seeds compete while that is cheap."""
        best = self._swapped(seeds)
        if isinstance(self.measure, Precomputed):
            for _ in range(min(2 * _CACHED_PAIRS // len(self.weights) ** 2, _MOST_RESTARTS)):
                if (other := self._swapped(self._seeds(rng))).cost < best.cost * (1 - 1e-9):
                    best = other
        return best.medoids

    def _swapped(self, medoids: np.ndarray) -> Swaps:
        n_rows = len(self.weights)
        swaps = Swaps(medoids, self.to_rows(medoids), self.weights)
        blocks = list(gen_batches(n_rows, max(_BLOCK_PAIRS // n_rows, 16)))
        n_idle = 0
        for block in blocks * _MOST_SWEEPS:
            taken = swaps.offer(block.start, self.to_rows(np.arange(block.start, block.stop)))
            if (n_idle := 0 if taken else n_idle + 1) == len(blocks):
                break
        return swaps

    def _candidates(self, medoids: np.ndarray) -> np.ndarray:
        """Every row; of too many, those nearest each medoid, as in the linearised update."""
        n_rows, pairs = len(self.weights), 2 * self.measure.affordable_pairs
        count = max(pairs // (n_rows * len(medoids)), _LEAST_CANDIDATES)
        if n_rows * n_rows <= pairs or count >= n_rows:
            return np.arange(n_rows)
        count = max(count // len(_STRIDES), _LEAST_CANDIDATES // 2)
        Nearest = tuple[np.ndarray, np.ndarray]

        def least(d: np.ndarray, numbers: np.ndarray) -> Nearest:
            places = np.argpartition(d, min(count, d.shape[1]) - 1, axis=1)[:, :count]
            return np.take_along_axis(d, places, 1), np.take_along_axis(numbers, places, 1)

        def of_slab(span: slice) -> list[Nearest]:
            d = self.to_rows(medoids, span)
            d = np.where(d > 0, d, np.inf)  # copies of a medoid would fill its list
            numbers = np.broadcast_to(np.arange(span.start, span.stop), d.shape)
            return [least(d[:, ::stride], numbers[:, ::stride]) for stride in _STRIDES]

        def merge(first: list[Nearest], second: list[Nearest]) -> list[Nearest]:
            pairs = zip(first, second, strict=True)
            return [least(np.hstack([a[0], b[0]]), np.hstack([a[1], b[1]])) for a, b in pairs]

        nearest = over_slabs(self.items, of_slab, self.n_threads, merge)
        return np.union1d(np.hstack([numbers for _, numbers in nearest]), medoids)

    def _costs(
        self, medoids: np.ndarray, candidates: np.ndarray, index: float
    ) -> tuple[float, np.ndarray]:
        """J, and (candidates, R): what each candidate would cost as each cluster's medoid."""
        blocks = list(gen_batches(len(candidates), _BLOCK_PAIRS // _SLAB_ROWS))

        def of_slab(span: slice) -> np.ndarray:
            U = share_out(self.to_rows(medoids, span), Fuzzy(index))[0]
            W = U**index * self.weights[span, None]
            return np.concatenate([self.to_rows(candidates[block], span) @ W for block in blocks])

        costs = over_slabs(self.items, of_slab, self.n_threads)
        return float(costs[candidates.searchsorted(medoids), range(len(medoids))].sum()), costs

    def _moved(self, medoids: np.ndarray, candidates: np.ndarray, costs: np.ndarray) -> np.ndarray:
        medoids, places = medoids.copy(), candidates.searchsorted(medoids)
        for cluster, column in enumerate(costs.T):
            # Of equals the first, however their sums happened to round.
            best = np.argmax(column <= column.min() * (1 + 1e-10))
            if column[best] < column[places[cluster]] * (1 - 1e-9):
                others, row = np.arange(len(medoids)) != cluster, candidates[best]
                # Two medoids on one point could never part again.
                if row not in medoids and self.to_rows(medoids, [row])[others].all():
                    medoids[cluster] = row
        return medoids
