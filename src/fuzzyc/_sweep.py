"""One pass of the kernels over a source of rows."""

import math
import operator
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import assert_all_finite

from . import _kernels
from ._recipe import Recipe, Sums
from ._rows import Rows, Source, readable

SPARSE_METRICS = ("euclidean", "cosine")


def gather(source: Source, recipe: Recipe, centres: np.ndarray, collect: int) -> Sums:
    """Return the sums of one pass. With membership "identity", u is the source's companion."""
    flat = source.reduce(lambda rows: sweep(rows, recipe, centres, collect), operator.iadd)
    return Sums(flat, centres)


def gather_with_labels(
    source: Source, recipe: Recipe, centres: np.ndarray, collect: int
) -> tuple[Sums, Any]:
    if not isinstance(source, Rows):
        return gather(source, recipe, centres, collect), labels(source, recipe, centres)
    winners = np.empty(source.n_rows, np.int32)
    return Sums(sweep(source, recipe, centres, collect, labels=winners), centres), winners


def labels(source: Source, recipe: Recipe, centres: np.ndarray) -> Any:
    """(N,): the cluster of greatest membership, or -1 for the noise class."""
    task = partial(_output, "labels", np.int32, recipe._replace(membership="hard"), centres)
    return source.rowwise(task, (), np.int32)


def nearest(source: Source, recipe: Recipe, centres: np.ndarray) -> Any:
    """(N,): the squared distance to the nearest centre."""
    task = partial(_output, "nearest", np.float64, recipe._replace(membership="hard"), centres)
    return source.rowwise(task, (), np.float64)


def memberships(source: Source, recipe: Recipe, centres: np.ndarray) -> Any:
    """(N, R), in the precision of the rows."""
    task = partial(_output, "memberships", source.result_dtype, recipe, centres)
    return source.rowwise(task, (len(centres),), source.result_dtype)


def distances(rows: Rows, recipe: Recipe, centres: np.ndarray) -> np.ndarray:
    """(R, N) squared distances, on one thread: for summaries, not for whole data."""
    result = np.empty((len(centres), rows.n_rows), recipe.origin.dtype)
    if _in_one_call(rows, recipe, centres, 0, {"distances": result}) is None:
        _Slabs(rows, recipe, centres, 0).run(slice(0, rows.n_rows), distances=result)
    return result.astype(np.float64, copy=False)


def sweep(
    rows: Rows, recipe: Recipe, centres: np.ndarray, collect: int, **outputs: np.ndarray
) -> np.ndarray:
    """Return the flat sums, and fill any of `labels`, `nearest` and `memberships`."""
    rows, recipe = rows.as_stored(recipe)
    if (sums := _in_one_call(rows, recipe, centres, collect, outputs)) is not None:
        return sums
    slabs = _Slabs(rows, recipe, centres, collect)
    # SciPy's metrics are far slower, and hold a slab's distances whole.
    cost = len(centres) * (1 if recipe.external is None else 256)
    return rows.over_slabs(
        lambda span: slabs.run(span, **{name: out[span] for name, out in outputs.items()}),
        cost,
        operator.iadd,
        compressed=slabs.compressed,
    )


def _in_one_call(
    rows: Rows, recipe: Recipe, centres: np.ndarray, collect: int, outputs: dict[str, Any]
) -> np.ndarray | None:
    """The sums of small, plain, finite rows, on which slabs would cost more than the pass."""
    if len(centres) > rows.clusters_in_one_slab or recipe.metric == "given":
        return None
    kernel = _kernels.build_for(recipe.origin).Pass(recipe, centres, collect)
    sums = kernel.run(rows.X, rows.weights, rows.weight_unit, **outputs)
    return sums if math.isfinite(sums.item(0)) else None


def _output(name: str, dtype: Any, recipe: Recipe, centres: np.ndarray, rows: Rows) -> np.ndarray:
    shape = (rows.n_rows, len(centres)) if name == "memberships" else (rows.n_rows,)
    result = np.empty(shape, np.int32 if name == "labels" else recipe.origin.dtype)
    sweep(rows, recipe, centres, 0, **{name: result})
    return result.astype(dtype, copy=False)


class _Slabs:
    """Feeds slabs of rows to the compiled pass."""

    __slots__ = ("centres", "compressed", "kernel", "recipe", "rows")

    def __init__(self, rows: Rows, recipe: Recipe, centres: np.ndarray, collect: int) -> None:
        self.rows, self.recipe, self.centres = rows, recipe, centres
        # Sparse rows stay sparse unless the frame moves their zeros or scales features unequally.
        self.compressed = (
            rows.is_sparse
            and recipe.origin.itemsize == 8
            and recipe.metric in SPARSE_METRICS
            and not recipe.origin.any()
            and recipe.scale.min() == recipe.scale.max()
        )
        self.kernel = _kernels.build_for(recipe.origin).Pass(
            recipe, centres, collect, self.compressed
        )

    def run(self, span: slice, **outputs: np.ndarray) -> np.ndarray:
        rows = self.rows
        X = rows.compressed(span) if self.compressed else rows.dense(span)
        weights = None if rows.weights is None else rows.weights[span]
        given = self._given(span) if self.recipe.metric == "given" else None
        sums = self.kernel.run(X, weights, rows.weight_unit, given, **outputs)
        if not math.isfinite(sums[0]):
            X = self._pull_in(rows.dense(span) if not self.compressed else X)
            sums = self.kernel.run(X, weights, rows.weight_unit, given, **outputs)
            if math.isnan(sums[0]):
                raise ValueError("The distances overflow: X spans too many orders of magnitude.")
        return sums

    def _given(self, span: slice) -> np.ndarray:
        recipe = self.recipe
        if recipe.external is None:
            return readable(self.rows.companion[span])
        metric, keywords = recipe.external
        X, centres = self.rows.dense(span).astype(np.float64), self.centres
        if callable(metric):
            values = cdist(X, recipe.leave(centres), metric, **keywords) / recipe.unit
        else:
            values = cdist(recipe.enter(X), centres, metric, **keywords)
        if not (values.min() >= -1e-8 and values.max() < np.inf):
            raise ValueError("dist returned a distance that is negative, NaN or infinite.")
        return np.square(values, out=values)

    def _pull_in(self, X: Any) -> Any:
        """Refuse NaN and inf. Bring rows whose distances overflow closer, along their own line."""
        assert_all_finite(X[0] if self.compressed else X, input_name="X")
        recipe = self.recipe
        limit = float(np.finfo(recipe.origin.dtype).max) ** 0.2
        with np.errstate(over="ignore", divide="ignore"):
            reach = limit / recipe.scale.astype(np.float64)
            if self.compressed:
                return np.clip(X[0], -reach[0], reach[0]), *X[1:]
            half = X / 2 - recipe.origin / 2  # halves cannot overflow
            shrink = (reach / np.abs(half)).min(axis=1, keepdims=True)
            return np.where(shrink < 1, recipe.origin + half * np.minimum(shrink, 1), X)
