"""First centres: greedy k-means++ on a bounded summary, then one hard-assignment step."""

import math
from typing import Any

import numpy as np

from ._kernels.steps import Spreader
from ._metrics import BOOLEAN
from ._recipe import MEANS, Recipe
from ._rows import Rows, Source, join, weighted_parts
from ._survey import Survey
from ._sweep import distances, gather, nearest


def summary_size(n_clusters: int) -> int:
    return max(2048, 64 * n_clusters)


def summarise(source: Source, facts: Survey, size: int, rng: np.random.Generator) -> Rows:
    """Rows that stand for the source: itself if it is small, else a stratified sample."""
    if facts.n_samples <= 2 * size:
        if isinstance(source, Rows):
            return source
        return join(weighted_parts(source))
    stratum = source.total_weight / size
    return Rows(source.take((np.arange(size) + rng.random(size)) * stratum), np.full(size, stratum))


def spread_rows(
    points: Rows,
    recipe: Recipe,
    n_clusters: int,
    rng: np.random.Generator,
    cap: float = math.inf,
    n_candidates: int | None = None,
) -> np.ndarray:
    """Greedy k-means++. Squared distances count up to `cap`, which keeps seeds off outliers."""
    spreader = Spreader(points.n_rows, points.weights, cap)
    seeds = np.empty((n_clusters, points.n_features))
    uniforms = rng.random((n_clusters, n_candidates or 2 + int(2 * math.log(n_clusters))))
    for cluster in range(n_clusters):
        # Under a cap the first seed must compete too, or it could be an outlier.
        contested = cluster > 0 or cap < math.inf
        picked = points.pick(spreader.draw(uniforms[cluster] if contested else uniforms[0, :1]))
        candidates = recipe.enter(picked.toarray() if points.is_sparse else picked)
        seeds[cluster] = candidates[spreader.keep_best(distances(points, recipe, candidates))]
    return seeds


def seed(
    source: Source, facts: Survey, recipe: Recipe, n_clusters: int, rng: np.random.Generator
) -> np.ndarray:
    """Return first centres in the recipe's frame."""
    # Under some boolean metrics a row is far from itself, and would be drawn again.
    metric = "euclidean" if recipe.metric in BOOLEAN else recipe.metric
    recipe = recipe._replace(metric=metric, membership="hard")
    size = summary_size(n_clusters)
    summary = summarise(source, facts, size, rng)
    seeds = spread_rows(summary, recipe, n_clusters, rng)
    sums = gather(source, recipe, seeds, MEANS)
    if facts.n_samples > 2 * size:
        expected = gather(summary, recipe, seeds, 0).objective
        if sums.objective > 1.25 * expected:
            # The sample missed rows that matter: a small, distant group or an outlier.
            summary = _sample_by_cost(source, recipe, seeds, sums.objective, 2 * size, rng)
            sums = gather(source, recipe, spread_rows(summary, recipe, n_clusters, rng), MEANS)
    return sums.means


def _sample_by_cost(
    source: Source,
    recipe: Recipe,
    seeds: np.ndarray,
    cost: float,
    size: int,
    rng: np.random.Generator,
) -> Rows:
    """Draw about `size` rows, half by weight and half by cost, and weigh them back."""
    key, total_weight = int(rng.integers(2**63)), source.total_weight

    def draw(slab: Rows) -> list[tuple[Any, np.ndarray]]:
        rate = size / 2 * (1 / total_weight + nearest(slab, recipe, seeds) / cost)
        weights = slab.all_weights()
        chance = np.minimum(weights * rate, 1)
        # Each row's uniform number depends on its position alone, not on slabs or chunks.
        stream = np.random.Generator(np.random.PCG64(key).advance(slab.first_row))
        picks = np.flatnonzero(stream.random(slab.n_rows) < chance)
        return [(slab.X[picks], weights[picks] / chance[picks])]

    return join(
        source.reduce(
            lambda rows: rows.over_slabs(
                lambda span: draw(rows.part(span)), len(seeds), compressed=rows.is_sparse
            )
        )
    )
