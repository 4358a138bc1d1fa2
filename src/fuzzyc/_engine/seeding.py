"""k-means++: choosing well-spread rows."""

import math
from collections.abc import Callable

import numpy as np

from .._data.rows import Rows, dense
from .._kernels.kmeans_plusplus import Potential
from .criterion import Criterion
from .imputation import donors
from .metrics import EUCLIDEAN
from .passes import distances, nearest
from .sampling import systematic_sample


def first_seeds(
    points: Rows, criterion: Criterion, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Seeds for a search. Each measures several candidates, so many seeds come from fewer rows."""
    step = max(points.n_rows // max(2048, 16 * count), 1)
    if step > 1 and (weights := points.all_weights()[::step].copy()).any():
        points = Rows(points.X[::step], weights, points.n_threads)
    return greedy_seeds(points, criterion, count, rng)[0]


def greedy_seeds(
    points: Rows,
    criterion: Criterion,
    count: int,
    rng: np.random.Generator,
    costs: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Greedy k-means++: return the seeds and their row numbers.

    `costs` are the rows' squared distances to centres that exist already. Distances count up to
    that of the rule's noise class, which keeps seeds off outliers.
    """
    metric = criterion.metric if criterion.metric.traits.between_rows else EUCLIDEAN
    hard, cap = Criterion(criterion.scaling, metric), criterion.rule.noise
    potential = Potential(points.n_rows, points.weights, cap)
    if costs is not None:
        potential.keep_all(costs)
    n_candidates = max(2 + int(2 * math.log(count)), 0 if costs is None else 4)
    if cap < math.inf:  # most draws land on noise once few clusters are left uncovered
        n_candidates = max(n_candidates, min(32, 256 // count))
    seeds, chosen = np.empty((count, points.n_features)), np.empty(count, np.intp)
    scaled_rows = as_centres(points, hard, count)
    for number, uniforms in enumerate(rng.random((count, n_candidates))):
        # Under a cap the first seed must compete too, or it could be an outlier.
        contested = number > 0 or costs is not None or cap < math.inf
        picks = potential.draw(uniforms if contested else uniforms[:1])
        candidates = scaled_rows(picks)
        best = potential.keep_best(distances(points, hard, candidates))
        seeds[number], chosen[number] = candidates[best], picks[best]
    return seeds, chosen


def systematic_seeds(points: Rows, criterion: Criterion, count: int) -> np.ndarray:
    """Up to `count` seeds without a generator: k-means++ in growing batches of even draws."""
    potential = Potential(points.n_rows, None, math.inf)
    scaled_rows = as_centres(points, criterion, count)
    batches, n_chosen = [scaled_rows(np.array([points.n_rows // 2]))], 1
    while n_chosen < count:
        potential.keep_all(nearest(points, criterion, batches[-1]))
        if not potential.squared_distances.any():
            break
        size = min(n_chosen // 2 + 1, count - n_chosen)
        picks, _ = systematic_sample(potential.squared_distances, size)
        batches.append(scaled_rows(picks))
        n_chosen += len(picks)
    return np.concatenate(batches)


def as_centres(
    points: Rows, criterion: Criterion, count: int
) -> Callable[[np.ndarray], np.ndarray]:
    """Return a function from row numbers to centres on those rows, for `count` clusters."""
    scaling, metric, _ = criterion
    nearby = None

    def centres(picks: np.ndarray) -> np.ndarray:
        nonlocal nearby
        rows = scaling.apply(dense(points.pick(picks)))
        if math.isnan(np.vdot(rows, rows)):  # the quickest test, which small fits notice
            # With the mean in its gaps, a seed would lie far from its own cluster.
            nearby = nearby or donors(points, scaling, max(128, 8 * count))
            rows = nearby.fill(rows)
        return metric.directions(rows)[2] if metric.traits.angular else rows

    return centres
