"""The automatic schedule: summarise, descend, choose, and update once on all the rows."""

import warnings

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.exceptions import ConvergenceWarning

from .._recipe import MEANS, Recipe
from .._rows import Rows, Source
from .._sweep import gather, labels
from .count import choose, is_background
from .evidence import as_observations, is_point_masses
from .model import History, Model, softmax
from .path import Report, descend
from .sample import Partition, Sample
from .summary import summarise

_ROWS_PER_CLUSTER = 40  # of the summary, at the greatest count
_LEAST_SUMMARY = 8000
_LEAST_START = 64
_ROWS_PER_SEED = 3
_PATCHES = 16


def fit_auto(
    source: Source, frame: Recipe, history: History, *, max_clusters: int, n_threads: int | None
) -> Model:
    """Fit a model in `frame`, whose scale is 0 for the features that do not vary."""
    exact, varying = frame.in_float64(), frame.scale > 0
    size = max(_ROWS_PER_CLUSTER * max_clusters, _LEAST_SUMMARY)
    summary = summarise(source, exact, size)
    sample = Sample(exact.enter(summary.rows).compress(varying, axis=1), summary.weights)
    area, weight = frame.unit * frame.unit, source.total_weight

    def report(count: int, temperature: float, rate: float, objective: float) -> None:
        r1 = float(temperature) * area
        history.record(count, r1, r1, float(rate) * r1, float(objective) * area * weight)

    if len(sample.rows) == 1 or is_point_masses(sample):
        clusters = Partition.of(sample, np.arange(len(sample.rows), dtype=np.int32))
        # Points have no spread, so take one that leaves each of them all of its own rows.
        gap = pdist(sample.rows, "sqeuclidean").min() if clusters.n_clusters > 1 else 1.0
        variances = np.full(clusters.n_clusters, gap / 400)
        background = np.zeros(clusters.n_clusters, bool)
    else:
        sample = as_observations(sample, size)
        clusters = _find_clusters(sample, max_clusters, n_threads, report)
        variances, background = clusters.variances(), is_background(clusters)
        _warn_if_capped(sample, clusters, max_clusters)

    pooled = np.average(variances, weights=clusters.mass)
    widths = np.count_nonzero(varying) / 2 * np.log(variances / pooled)

    def rule(mass: np.ndarray, kept: np.ndarray) -> Recipe:
        # u = softmax(ln a - D ln(sigma / pooled sigma) - d^2 / (2 sigma^2))
        return softmax(
            frame, 2 * variances[kept], np.log(mass[kept] / mass[kept].sum()) - widths[kept]
        )

    # One update only: run to its end, it would pull long or bent clusters into round ones.
    centres = np.zeros((clusters.n_clusters, source.n_features))
    centres[:, varying] = clusters.centres
    sums = gather(source, rule(clusters.mass, np.arange(len(centres))), centres, MEANS)
    centres, kept = sums.means, np.flatnonzero((sums.mass > 0) & ~background)
    winners = labels(Rows(summary.rows), rule(sums.mass, kept), centres[kept])
    kept = kept[np.unique(winners)]
    report(len(kept), 2 * pooled, 0.0, 2 * pooled * sums.objective / weight)
    proportions = sums.mass[kept] / sums.mass[kept].sum()
    return Model(rule(sums.mass, kept), centres[kept], proportions, float(2 * pooled) * area)


def _find_clusters(
    sample: Sample, max_clusters: int, n_threads: int | None, report: Report
) -> Partition:
    # The path ignores the weights, which would hide the rare rows that the summary kept for it.
    rows = Rows(sample.rows, n_threads=n_threads)
    start = min(rows.n_rows // _ROWS_PER_SEED, max(2 * max_clusters, _LEAST_START))
    if start < 2:
        return Partition.of(sample, np.zeros(rows.n_rows, np.int32))
    return choose(sample, rows, descend(rows, start, report))


def _warn_if_capped(sample: Sample, clusters: Partition, max_clusters: int) -> None:
    if len(sample.rows) // _ROWS_PER_SEED > 2 * max_clusters and (
        clusters.n_clusters > max_clusters or _hides_clusters(sample, clusters, max_clusters)
    ):
        warnings.warn(
            f"X seems to hold more than max_clusters={max_clusters} clusters, so some of the "
            f"{clusters.n_clusters} found may be several: raise max_clusters.",
            ConvergenceWarning,
            stacklevel=6,
        )


def _hides_clusters(sample: Sample, clusters: Partition, max_clusters: int) -> bool:
    """Far too many clusters look like one cloud. Look closely at one patch of the rows."""
    size = len(sample.rows) // _PATCHES
    if size < _ROWS_PER_SEED * max(max_clusters / _PATCHES, 8):
        return False
    gaps = np.square(sample.rows - sample.rows[len(sample.rows) // 2]).sum(axis=1)
    patch = np.sort(np.argpartition(gaps, size)[:size])
    found = _find_clusters(sample.subset(patch), max_clusters, 1, lambda *line: None).n_clusters
    return found > max(max_clusters / _PATCHES, 2 * len(np.unique(clusters.labels[patch])))
