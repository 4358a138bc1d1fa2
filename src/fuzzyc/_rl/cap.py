"""Notice when the data holds more clusters than the path started with."""

import numpy as np

from .._rows import Rows, Source
from .._sweep import labels, nearest
from .components import ROWS_PER_SEED, Limits, find_components
from .model import Model
from .sample import Sample
from .summary import Ball, summarise

_PATCHES = 32
_LEAST_IN_PATCH = 8


def seems_capped(
    source: Source, summary: Sample, model: Model, limits: Limits, max_clusters: int
) -> bool:
    """Far too many clusters look like one cloud, so look closely at one patch of the rows too."""
    if len(summary.rows) <= ROWS_PER_SEED * limits.seeds:
        return False  # the rows limited the start, and max_clusters did not
    if len(model.centres) > max_clusters:
        return True
    frame = model.recipe.in_float64()._replace(gain=None, offset=None)
    anchor = frame.enter(summary.rows[[len(summary.rows) // 2]])
    reach = np.quantile(nearest(Rows(summary.rows), frame, anchor), 1 / _PATCHES)
    limits = limits._replace(summary_rows=limits.summary_rows // 8)
    patch = summarise(source, frame, limits.summary_rows, Ball(anchor, reach))
    found = find_components(patch, frame, limits, lambda *line: None)
    expected = len(np.unique(labels(Rows(patch.rows), model.recipe, model.centres)))
    return len(found.centres) > max(_LEAST_IN_PATCH, limits.seeds / _PATCHES, 2 * expected)
