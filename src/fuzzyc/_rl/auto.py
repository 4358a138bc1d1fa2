"""The automatic schedule: summarise, find the components, and update once on all the rows."""

import numpy as np

from .._estimator import warn
from .._recipe import MEANS, Recipe
from .._rows import Rows, Source
from .._sweep import gather, labels
from .cap import seems_capped
from .components import Limits, find_components
from .model import History, Model, softmax
from .summary import summarise


def fit_auto(
    source: Source, frame: Recipe, history: History, *, max_clusters: int, n_threads: int | None
) -> Model:
    """Fit a model in `frame`, whose scale is 0 for the features that do not vary."""
    area, weight = frame.unit * frame.unit, source.total_weight

    def report(count: int, temperature: float, rate: float, objective: float) -> None:
        r1 = float(temperature) * area
        history.record(count, r1, r1, float(rate) * r1, float(objective) * area * weight)

    limits = Limits.for_clusters(max_clusters, n_threads)
    summary = summarise(source, frame.in_float64(), limits.summary_rows)
    found = find_components(summary, frame.in_float64(), limits, report)
    if found.variances.min() < 2.0**-40:
        frame = frame.in_float64()  # d^2 / sigma^2 could overflow float32
    pooled = float(np.average(found.variances, weights=found.shares))
    widths = found.centres.shape[1] / 2 * np.log(found.variances / pooled)

    def rule(mass: np.ndarray, kept: np.ndarray) -> Recipe:
        # u = softmax(ln a - D ln(sigma / pooled sigma) - d^2 / (2 sigma^2))
        log_priors = np.log(mass[kept] / mass[kept].sum()) - widths[kept]
        return softmax(frame, 2 * found.variances[kept], log_priors)

    # One update only: run to its end, it would pull long or bent clusters into round ones.
    centres = np.zeros((len(found.centres), source.n_features))
    centres[:, frame.scale > 0] = found.centres
    sums = gather(source, rule(found.shares, np.arange(len(centres))), centres, MEANS)
    centres, kept = sums.means, np.flatnonzero((sums.mass > 0) & ~found.background)
    kept = kept[np.unique(labels(Rows(summary.rows), rule(sums.mass, kept), centres[kept]))]
    report(len(kept), 2 * pooled, 0.0, 2 * pooled * sums.objective / weight)

    proportions = sums.mass[kept] / sums.mass[kept].sum()
    model = Model(rule(sums.mass, kept), centres[kept], proportions, 2 * pooled * area)
    if seems_capped(source, summary, model, limits, max_clusters):
        warn(
            f"X seems to hold more than max_clusters={max_clusters} clusters, so each of the "
            f"{len(kept)} found may be several: raise max_clusters."
        )
    return model
