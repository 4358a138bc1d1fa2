"""The search for a good optimum, on a bounded sample.

k-means++ gives a start. Then the least useful centres are moved into the costliest clusters for as
long as that lowers the objective, as in Fränti's random swap and Fritzke's breathing k-means.
"""

import math

import numpy as np

from .._data.rows import Rows
from .criterion import Criterion
from .memberships import Hard
from .passes import assignments, updated
from .problem import Problem
from .sampling import importance_sample, sample_size, stratified_sample
from .seeding import first_seeds, greedy_seeds
from .solver import Solution

_ERROR = 5e-3
_PASSES = 12
_REMOTE = 4.0  # times the mean cost of a row in its cluster
_PLACES = 3  # that each centre may try
# A swap is hopeless if the centre saves this many times the whole cost of the cluster to be split.
_HOPELESS = 2.0
# Failed swaps may take this many multiply-adds in all, about 20 ms, but there are at least two.
_WASTED_WORK = 1 << 30


def find_start(problem: Problem, rng: np.random.Generator) -> np.ndarray:
    """Return centres from which the solver ends near the best optimum."""
    if not problem.criterion.metric.traits.between_rows:
        # Such a metric can favour a centre for its size, and its objective then misleads.
        problem = problem.under(Criterion(problem.criterion.scaling))
    size = sample_size(problem.n_clusters)
    sample = stratified_sample(problem.source, problem.features, size, rng)
    rough, length = problem.rough()
    found = search(rough.on(sample), rng)
    start = found.state * length
    if problem.features.n_samples <= 2 * size:
        return start
    if _stands_for_all(rough.on(sample), found, problem.rough_update(start)[0] / length / length):
        return start
    key = int(rng.integers(2**63))
    sample = importance_sample(problem.source, rough.criterion, found.state, 2 * size, key)
    return search(rough.on(sample), rng, found.state).state * length


def search(problem: Problem, rng: np.random.Generator, start: np.ndarray | None = None) -> Solution:
    """Improve a start, or k-means++ seeds, by swaps. The problem's rows must be its sample."""
    if start is None:
        start = first_seeds(problem.sample, problem.criterion, problem.n_clusters, rng)
    best = _refine(problem, start)
    count, swaps = problem.n_clusters, _Swaps(problem, best.state)
    rows = problem.sample
    work = _PASSES * (rows.n_stored + 6 * rows.n_rows + 100 * rows.n_features) * count
    patience = max(min(2 + math.isqrt(count), _WASTED_WORK // work), 2)
    # Mending one cluster of R saves about 1 / R. Smaller gains do not prolong the search.
    worthwhile = min(0.003, 0.2 / count)
    n_moved, n_failed = max(count // 10, 1), 0
    while n_failed < patience and (trial := swaps.propose(n_moved, rng)) is not None:
        enough = worthwhile * excess(problem, best.history[-1])
        solution = _refine(problem, trial, best.history[-1] - enough / 4)
        gain = best.history[-1] - solution.history[-1]
        # Trials often find the same optimum again, and rounding must not choose.
        if gain > enough / 4:
            best, swaps = solution, _Swaps(problem, solution.state)
        if gain > enough:
            n_failed = 0
        elif n_moved > 1:
            n_moved = n_moved // 2 if patience > 2 else 1
            n_failed += patience == 2
            swaps.forget()
        else:
            n_failed += 1
    return best


def excess(problem: Problem, objective: float) -> float:
    """The objective above its lower bound, so that shares of it mean something."""
    return objective - problem.criterion.rule.least_cost * problem.source.total_weight


def _refine(problem: Problem, start: np.ndarray, to_beat: float = math.inf) -> Solution:
    # A hard step first: it parts centres that are close, and takes seeds off their rows.
    hard = problem.criterion.with_rule(Hard(problem.criterion.rule.noise))
    return problem.solve(updated(problem.sample, hard, start), _ERROR, _PASSES, to_beat=to_beat)


def _stands_for_all(problem: Problem, found: Solution, objective: float) -> bool:
    """Whether the sample foretold the cost of all rows, and no few of its rows decided anything."""
    labels, costs, _ = assignments(problem.sample, problem.criterion, found.state)
    shares = costs / (costs.sum() or 1)
    return (
        excess(problem, objective) <= 1.15 * excess(problem, found.history[-1])
        and np.bincount(labels).min(initial=len(labels)) >= 8
        and np.square(shares).sum() < 0.01
    )


class _Swaps:
    """Proposals to move centres, each from where it saves least."""

    def __init__(self, problem: Problem, centres: np.ndarray) -> None:
        self.problem, self.centres = problem, centres
        rows: Rows = problem.sample
        self.labels, self.costs, without = assignments(rows, problem.criterion, centres)
        # Noise, with label -1, comes last.
        bins, weights = self.labels % (len(centres) + 1), rows.all_weights()
        self.cluster_costs = np.bincount(bins, weights * self.costs, len(centres) + 1)
        self.mass = np.bincount(bins, weights, len(centres) + 1)
        savings = np.where(weights > 0, without - self.costs, 0)
        self.savings = np.bincount(bins, weights * savings, len(centres) + 1)[:-1]
        self.forget()

    def forget(self) -> None:
        # The centres that were moved in vain, and the clusters that were split in vain.
        self.tried = np.zeros(len(self.centres), bool)
        self.split = np.zeros(len(self.centres) + 1, bool)
        self.n_proposed = 0

    def propose(self, count: int, rng: np.random.Generator) -> np.ndarray | None:
        """Return centres of which up to `count` have moved, or None if no move can help."""
        hopeful = ~self.tried & (self.savings < _HOPELESS * self.cluster_costs.max())
        if not hopeful.any():
            return None
        moved = self._least_useful(np.flatnonzero(hopeful), count)
        closed = self.split.copy()
        closed[moved] = True
        costs = np.where(closed[self.labels], 0, self.costs)
        seeds, rows = greedy_seeds(
            self.problem.sample, self.problem.criterion, len(moved), rng, costs
        )
        owners = self.labels[rows, None]
        self.n_proposed += 1
        self.split[owners] = True
        if self.n_proposed % _PLACES == 0:
            self.tried[moved], self.split[:] = True, False
        # A remote row gets the centre itself. Beside the row's own, it halves that cluster, which
        # in many dimensions it would not do from the row.
        remote = (
            self.costs[rows] * self.mass[owners[:, 0]] > _REMOTE * self.cluster_costs[owners[:, 0]]
        )
        beside = self.centres[owners[:, 0]]
        centres = self.centres.copy()
        centres[moved] = np.where(
            (owners < 0) | remote[:, None], seeds, beside + (seeds - beside) / 16
        )
        return centres

    def _least_useful(self, candidates: np.ndarray, count: int) -> list[int]:
        """Two centres in one cluster each save little, but only one of them may go."""
        moved: list[int] = []
        kept: set[int] = set()
        for centre in candidates[np.argsort(self.savings[candidates])].tolist():
            if centre not in kept:
                moved.append(centre)
                if len(moved) == count:
                    break
                gaps = np.square(self.centres - self.centres[centre]).sum(axis=1)
                kept.update(np.argsort(gaps)[:2].tolist())
        return moved
