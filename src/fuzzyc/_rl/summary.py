"""Reduce any number of rows to a bounded, weighted sample of distinct rows, without a seed.

Rows are put in order along one fixed direction, and picked at even steps of their cumulative
importance. So neither the order in which they came, nor their units, nor whether a row was
repeated or weighted has any effect.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from .._kernels.samples import sort_keys
from .._recipe import Recipe
from .._rows import Rows, Source
from .._sweep import nearest, sweep
from .sample import Sample, joined

# Rows that are sorted together, which bounds the scratch memory. Summaries of blocks are merged.
_BLOCK_ROWS = 1 << 20
_CELLS = 64
_SHELLS = 64
_GOLDEN = (5**0.5 - 1) / 2  # an offset that sums of equal weights never land on


class Ball(NamedTuple):
    """A framed (1, D) centre, and a squared radius."""

    centre: np.ndarray
    reach: float


def summarise(source: Source, frame: Recipe, size: int, ball: Ball | None = None) -> Sample:
    """Return at most `size` rows, in the user's units, for the source or a ball of it."""
    merge = partial(_merged, frame=frame, size=size)
    parts = source.reduce(partial(_summarise_blocks, frame=frame, size=size, ball=ball), merge)
    return parts[0] if len(parts) == 1 else _thinned(Rows(*joined(parts)), frame, size)


def spread_seeds(rows: Rows, frame: Recipe, count: int) -> np.ndarray:
    """Return up to `count` framed rows: k-means++ in growing batches, with systematic draws."""
    batches = [frame.enter(rows.X[[rows.n_rows // 2]])]
    distances = np.full(rows.n_rows, np.inf)
    n_chosen = 1
    while n_chosen < count:
        np.minimum(distances, nearest(rows, frame, batches[-1]), out=distances)
        if not distances.any():
            break
        picks, _ = _systematic(distances, min(n_chosen // 2 + 1, count - n_chosen))
        batches.append(frame.enter(rows.X[picks]))
        n_chosen += len(picks)
    return np.concatenate(batches)


def _summarise_blocks(rows: Rows, frame: Recipe, size: int, ball: Ball | None) -> list[Sample]:
    parts: list[Sample] = []
    for start in range(0, rows.n_rows, _BLOCK_ROWS):
        span = slice(start, start + _BLOCK_ROWS)
        weights = None if rows.weights is None else rows.weights[span]
        block = Rows(rows.X[span], weights, rows.n_threads)
        if ball is not None:
            inside = nearest(block, frame, ball.centre) <= ball.reach
            block = Rows(block.X[inside], None if weights is None else weights[inside], 1)
        if block.total_weight > 0:
            parts = _merged(parts, [_thinned(block, frame, size)], frame, size)
    return parts


def _merged(first: list[Sample], second: list[Sample], frame: Recipe, size: int) -> list[Sample]:
    """Every thinning adds noise, so let a few summaries gather before the next."""
    parts = first + second
    if sum(len(part.rows) for part in parts) <= 8 * size:
        return parts
    return [_thinned(Rows(*joined(parts), n_threads=1), frame, size)]


def _thinned(rows: Rows, frame: Recipe, size: int) -> Sample:
    order, weights = _distinct_rows(rows, frame)
    if len(order) > size:
        picks, chances = _systematic(_importance(rows, frame, order, weights, size), size)
        order, weights = order[picks], weights[picks] / chances
    return Sample(np.ascontiguousarray(rows.X[order], np.float64), weights)


def _distinct_rows(rows: Rows, frame: Recipe) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of the distinct rows in canonical order, and their total weights."""
    direction = frame.scale.copy()
    varying = np.flatnonzero(direction)
    direction[varying] *= np.random.default_rng(0).normal(size=len(varying))
    keys = np.empty(rows.n_rows)

    def fill(span: slice) -> int:
        slab = rows.dense(span).astype(np.float64, copy=False)
        sort_keys(slab, frame.origin, direction, keys[span])
        return 0

    rows.over_slabs(fill, 1)
    order = np.argsort(keys)
    if rows.weights is not None:
        order = order[rows.weights[order] > 0]
    ordered = keys[order]
    firsts = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1]]))
    if rows.weights is None:
        return order[firsts], np.diff(firsts, append=len(order)).astype(np.float64)
    return order[firsts], np.add.reduceat(rows.weights[order], firsts)


def _importance(
    rows: Rows, frame: Recipe, order: np.ndarray, weights: np.ndarray, size: int
) -> np.ndarray:
    """Half by weight, a quarter equally among cells, a quarter equally among shells around them.

    A small, distant cluster has either a cell or a shell to itself.
    """
    pilot = order[_systematic(weights, size // 4)[0]]
    seeds = spread_seeds(Rows(rows.X[pilot], n_threads=1), frame, _CELLS)
    # Rows on a grid are often midway between two seeds; rounding must not choose the cell.
    recipe = frame._replace(membership="hard", gain=np.linspace(1, 1.001, len(seeds)))
    cells, distances = np.empty(rows.n_rows, np.int32), np.empty(rows.n_rows)
    sweep(rows, recipe, seeds, 0, labels=cells, nearest=distances)
    distances /= (1 + _GOLDEN) * (np.median(distances[pilot]) or distances[order].max())
    shells = np.frexp(distances)[1].clip(0, _SHELLS)

    rate = np.full(len(order), 2 / weights.sum())
    for strata in (cells[order], shells[order]):
        mass = np.bincount(strata, weights)
        rate += (1 / np.count_nonzero(mass) / np.where(mass, mass, np.inf))[strata]
    return rate * weights


def _systematic(importance: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Pick up to `size` entries, none twice. Return them and the chance that each had."""
    chances = np.minimum(importance / importance.sum() * size, 1)
    for _ in range(8):
        # What the certain entries could not use goes to the others.
        if (total := chances.sum()) > 0.9 * size * (1 + 1e-9):
            break
        chances = np.minimum(chances * (size / total), 1)
    ends = np.cumsum(chances)
    picks = np.unique(np.searchsorted(ends, np.arange(1 - _GOLDEN, ends[-1])))
    return picks, chances[picks]
