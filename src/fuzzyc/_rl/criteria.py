"""Scores of a whole partition. Greater is better."""

import numpy as np

from .._rows import Rows
from .._sweep import distances, gather
from .model import softmax
from .sample import Partition, Sample, plain_frame


def bic(rows: Rows, level: Partition, *, overlap: bool) -> float:
    """The penalised log-likelihood of round Gaussians, each with its own variance.

    Without `overlap` a row counts for its own cluster only. That needs no pass, and is a lower
    bound that is tight when the clusters are well apart.
    """
    variances = level.variances()
    heights = np.log(level.mass / rows.n_rows) - rows.n_features / 2 * np.log(variances)
    if overlap:
        recipe = softmax(plain_frame(rows.n_features), 2 * variances, heights)
        likelihood = -gather(rows, recipe, level.centres, 0).objective
    else:
        likelihood = (level.mass * heights - level.scatter / (2 * variances)).sum()
    return likelihood - np.log(rows.n_rows) / 2 * level.n_clusters * (rows.n_features + 2)


def variance_ratio(level: Partition, total_scatter: float) -> float:
    """Calinski and Harabasz: the variance between clusters over that within them."""
    if level.n_clusters == 1:
        return 0.0
    freedom = (level.mass.sum() - level.n_clusters) / (level.n_clusters - 1)
    return (total_scatter / level.scatter.sum() - 1) * freedom


def silhouette(sample: Sample, level: Partition) -> float:
    """The simplified silhouette, which measures distances to centres and not to rows."""
    squares = distances(Rows(sample.rows), plain_frame(sample.rows.shape[1]), level.centres)
    own = level.labels, np.arange(len(sample.rows))
    inside = np.sqrt(squares[own])
    squares[own] = np.inf
    outside = np.sqrt(squares.min(axis=0))
    return float(np.average((outside - inside) / np.maximum(inside, outside), 0, sample.weights))
