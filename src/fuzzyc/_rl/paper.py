"""The schedule of Yang and Nataliani, in the data's own units."""

import math

import numpy as np

from .._kernels.competition import compete, discard, next_r3
from .._recipe import MEANS, Recipe
from .._rows import Rows, Source
from .._sweep import gather
from .model import History, Model, softmax
from .sample import Sample, joined, present_rows

ROW_LIMIT = 100_000
_PATIENCE = 100
# Rates that have decayed below this already act as 0, and smaller ones would overflow a ratio.
_LEAST_RATE = 1e-100


def fit_paper(
    source: Source,
    frame: Recipe,
    history: History,
    *,
    r1_decay: float,
    r2_decay: float,
    error: float,
    max_iterations: int,
    n_threads: int | None,
) -> Model:
    """Start with every row as a centre, and iterate until the survivors stand still."""
    sample: Sample = joined(source.reduce(lambda part: [present_rows(part)]))
    # No row counts as less than one, since a row is the least that a cluster may hold.
    copies = sample.weights / min(sample.weights.min(), 1)
    rows, n_rows = Rows(sample.rows, copies, n_threads), copies.sum()
    centres, a = frame.enter(sample.rows), np.full(len(copies), 1 / n_rows)
    least_r2 = _LEAST_RATE * max(frame.unit, 1) * max(frame.unit, 1)
    r1, r2, r3 = 1.0, max(1.0, least_r2), 1.0
    counts = [len(a)]

    def rule() -> Recipe:
        # u = softmax((-d^2 + r1 ln a) / r2)
        temperatures = np.full(len(a), r2 / frame.unit / frame.unit)
        return softmax(frame, temperatures, r1 / r2 * np.log(a) + np.log(copies))

    converged = False
    while len(counts) <= max_iterations and not converged:
        t, recipe = len(counts), rule()
        sums = gather(rows, recipe, centres, MEANS)
        objective = r2 * sums.objective * (source.total_weight / n_rows)
        r1 = max(math.exp(-t / r1_decay), _LEAST_RATE)
        r2 = max(math.exp(-t / r2_decay), least_r2)

        shares = sums.mass / (copies * n_rows)
        proposed = compete(a, shares, copies, r3 / r1)
        r3 = next_r3(a, proposed, shares, copies, n_rows, source.n_features)
        kept, a = discard(proposed, copies, n_rows)
        if len(kept) < len(centres):
            # Renormalising each row of u is the same softmax over the survivors alone.
            assert recipe.gain is not None and recipe.offset is not None
            recipe = recipe._replace(gain=recipe.gain[kept], offset=recipe.offset[kept])
            centres, copies = centres[kept], copies[kept]
            sums = gather(rows, recipe, centres, MEANS)
        counts.append(len(kept))
        if t >= _PATIENCE and counts[t] == counts[t - _PATIENCE]:
            r3 = 0.0

        previous, centres = centres, sums.means
        converged = bool(np.linalg.norm(centres - previous, axis=1).max() * frame.unit < error)
        history.record(len(kept), r1, r2, r3, objective)
    return Model(rule(), centres, a * copies, r2, converged)
