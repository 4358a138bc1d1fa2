"""Indices that judge a fuzzy partition, and a sweep over cluster counts and fuzzy indices.

X is (N, D), the memberships U are (N, R) with rows that sum to 1, and the centres V are (R, D).
"""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist
from scipy.special import entr
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, gen_batches

from ._fcm import FuzzyCMeans
from ._inputs import as_generator, check_choice, check_integer, check_number
from ._recipe import SCATTER, SQUARES, Recipe, Sums
from ._rows import Rows
from ._silhouette import silhouette_widths
from ._survey import survey
from ._sweep import gather

__all__ = [
    "GREATER_IS_BETTER",
    "fukuyama_sugeno",
    "fuzzy_hypervolume",
    "fuzzy_silhouette",
    "normalized_partition_coefficient",
    "normalized_partition_entropy",
    "partition_coefficient",
    "partition_entropy",
    "scorer",
    "sweep",
    "xie_beni",
]

GREATER_IS_BETTER = {
    "partition_coefficient": True,
    "normalized_partition_coefficient": True,
    "partition_entropy": False,
    "normalized_partition_entropy": False,
    "xie_beni": False,
    "fukuyama_sugeno": False,
    "fuzzy_hypervolume": False,
    "fuzzy_silhouette": True,
}

_SUM_TOLERANCE = 0.015  # passes memberships that were rounded for printing
_BLOCK_ELEMENTS = 1 << 18


class _OneClusterError(ValueError):
    """The index compares clusters, and there is only one."""


def partition_coefficient(U: Any) -> float:
    """Return ``sum u^2 / N``, from 1/R to 1. Higher is better.

    Examples
    --------
    >>> partition_coefficient([[1, 0], [0.5, 0.5], [0, 1], [0, 1]])
    0.875
    """
    return _mean_over_rows(np.square, _memberships(U))


def normalized_partition_coefficient(U: Any) -> float:
    """Return ``(R PC - 1) / (R - 1)``, from 0 to 1 for every R. Higher is better."""
    U = _memberships(U, several=True)
    return (U.shape[1] * _mean_over_rows(np.square, U) - 1) / (U.shape[1] - 1)


def partition_entropy(U: Any) -> float:
    """Return ``-sum u ln u / N``, from 0 to ln R. Lower is better."""
    return _mean_over_rows(entr, _memberships(U))


def normalized_partition_entropy(U: Any) -> float:
    """Return ``PE / ln R``, from 0 to 1 for every R. Lower is better."""
    U = _memberships(U, several=True)
    return _mean_over_rows(entr, U) / math.log(U.shape[1])


def xie_beni(X: Any, U: Any, V: Any, m: float = 2) -> float:
    """Return ``sum u^m |x - v|^2 / (N min |v_r - v_s|^2)``. Lower is better.

    It has no unit, and is infinite if two centres coincide.
    """
    X, U, V = _partition(X, U, V, m, several=True)
    sums, frame = _sums(X, U, V, m, SQUARES)
    separation = float(pdist(frame.enter(V), "sqeuclidean").min())
    return float(sums.squares.sum()) / len(X) / separation if separation else math.inf


def fukuyama_sugeno(X: Any, U: Any, V: Any, m: float = 2) -> float:
    """Return ``sum u^m (|x - v|^2 - |v - mean(X)|^2)``, in units of X squared. Lower is better."""
    X, U, V = _partition(X, U, V, m)
    sums, frame = _sums(X, U, V, m, SQUARES)
    mean = sum(frame.enter(X[span]).sum(axis=0) for span in _blocks(X)) / len(X)
    separation = sums.mass @ np.square(frame.enter(V) - mean).sum(axis=1)
    return float(sums.squares.sum() - separation) * frame.unit * frame.unit


def fuzzy_hypervolume(X: Any, U: Any, V: Any, m: float = 2) -> float:
    """Return ``sum_r sqrt(det F_r)``, in units of X to the power D. Lower is better.

    ``F_r = sum u^m (x - v_r)(x - v_r)' / sum u^m``. A cluster that is flat in some direction has
    no volume, so a constant feature makes the index 0.
    """
    X, U, V = _partition(X, U, V, m)
    sums, frame = _sums(X, U, V, m, SCATTER)
    occupied = sums.mass > 0
    signs, logs = np.linalg.slogdet(sums.scatter[occupied] / sums.mass[occupied, None, None])
    with np.errstate(over="ignore"):
        return float(np.exp(logs[signs > 0] / 2 + X.shape[1] * math.log(frame.unit)).sum())


def fuzzy_silhouette(
    X: Any, U: Any, alpha: float = 1, *, sample_size: int | None = None, random_state: Any = None
) -> float:
    """Return the mean silhouette width, weighted by ``(u1 - u2)^alpha``. Higher is better.

    u1 and u2 are a row's two greatest memberships. The index lies between -1 and 1, and is 0 if
    one cluster wins every row. Memory grows as N, but time as N^2: with `sample_size`, it is
    computed on at most that many rows, drawn with `random_state`.
    """
    X = check_array(X, input_name="X")
    U = _memberships(U, len(X), several=True)
    check_number("alpha", alpha, 0, inclusive=True)
    if sample_size is not None:
        check_integer("sample_size", sample_size, 2)
        if sample_size < len(X):
            picks = as_generator(random_state).choice(len(X), sample_size, replace=False)
            X, U = X[picks], U[picks]
    margins = np.ptp(np.partition(U, -2, axis=1)[:, -2:].astype(np.float64), axis=1)
    if alpha > 0 and not margins.any():
        return 0.0
    widths = silhouette_widths(X, U.argmax(axis=1), survey(Rows(X)).frame(np.float64))
    return float(np.average(widths, weights=(margins / (margins.max() or 1)) ** alpha))


def scorer(index: str, *, sample_size: int | None = 10_000) -> Callable[..., float]:
    """Return an index as a `scoring` argument for `GridSearchCV` and `cross_validate`.

    An index for which lower is better is negated. The estimator is a clusterer, or a pipeline that
    ends in one. `sample_size` bounds the rows of the silhouette.
    """
    check_choice("index", index, tuple(GREATER_IS_BETTER))
    return partial(_score, index, sample_size)


def sweep(
    X: Any,
    n_clusters: int | Iterable[int] = range(2, 11),
    fuzzy_indices: float | Iterable[float | str] | None = None,
    *,
    clusterer: Any = None,
    indices: str | Iterable[str] = tuple(GREATER_IS_BETTER),
    sample_size: int | None = 10_000,
    random_state: Any = None,
) -> dict[str, np.ndarray]:
    """Fit each pair of count and fuzzy index, and return a table for ``pandas.DataFrame``.

    Parameters
    ----------
    X : array-like of shape (N, D)
    n_clusters : int or iterable of int
    fuzzy_indices : float or iterable, optional
        By default, the clusterer's own.
    clusterer : estimator, optional
        Cloned for each fit; it must take `n_cluster` and `fuzzy_index`. By default `FuzzyCMeans`.
    indices : str or iterable of str
        Keys of `GREATER_IS_BETTER`.
    sample_size : int or None
        The most rows for the silhouette. Every fit is judged on the same ones.
    random_state : int, Generator, RandomState or None
        Seeds the clusterer, unless that has a seed of its own.

    Returns
    -------
    dict of ndarray
        "n_cluster", "fuzzy_index", "objective" and each index, with an entry for each fit. An
        index that compares clusters is NaN for one cluster.
    """
    names, counts = _listed("indices", indices), _listed("n_clusters", n_clusters)
    for name in names:
        check_choice("each of indices", name, tuple(GREATER_IS_BETTER))
    template = FuzzyCMeans(2) if clusterer is None else clone(clusterer)
    if not {"n_cluster", "fuzzy_index"} <= template.get_params().keys():
        raise ValueError(f"clusterer must take n_cluster and fuzzy_index; {clusterer!r} does not.")
    if template.random_state is None:
        template.set_params(random_state=random_state)
    exponents = _listed(
        "fuzzy_indices", template.fuzzy_index if fuzzy_indices is None else fuzzy_indices
    )
    X = check_array(X, input_name="X")
    lines = []
    for exponent, count in product(exponents, counts):
        model = clone(template).set_params(n_cluster=count, fuzzy_index=exponent).fit(X)
        values = _judge(model, X, names, sample_size)
        lines.append((count, model.fuzzy_index_, model.objective_, *values))
    columns = ["n_cluster", "fuzzy_index", "objective", *names]
    return dict(zip(columns, map(np.array, zip(*lines, strict=True)), strict=True))


def _score(index: str, sample_size: int | None, model: Any, X: Any, y: Any = None) -> float:
    while isinstance(model, Pipeline):
        model, X = model[-1], model[:-1].transform(X) if len(model) > 1 else X
    (value,) = _judge(model, X, [index], sample_size)
    return value if GREATER_IS_BETTER[index] else -value


def _judge(model: Any, X: Any, names: list[str], sample_size: int | None) -> Iterator[float]:
    U = model.predict(X)
    # Noise and possibilistic memberships do not sum to 1. A row with none is shared equally.
    U[~U.any(axis=1)] = 1
    U /= U.sum(axis=1, keepdims=True)
    partition = X, U, model.cluster_centers_, getattr(model, "fuzzy_index_", 2)
    calls: list[partial[float]] = [
        partial(partition_coefficient, U),
        partial(normalized_partition_coefficient, U),
        partial(partition_entropy, U),
        partial(normalized_partition_entropy, U),
        partial(xie_beni, *partition),
        partial(fukuyama_sugeno, *partition),
        partial(fuzzy_hypervolume, *partition),
        partial(fuzzy_silhouette, X, U, sample_size=sample_size, random_state=0),
    ]
    by_name = {call.func.__name__: call for call in calls}
    for name in names:
        try:
            yield by_name[name]()
        except _OneClusterError:
            yield math.nan


def _listed(name: str, values: Any) -> list[Any]:
    if not (values := [values] if np.isscalar(values) else list(values)):
        raise ValueError(f"{name} is empty.")
    return values


def _memberships(U: Any, n_rows: int | None = None, *, several: bool = False) -> np.ndarray:
    U = check_array(U, dtype=[np.float64, np.float32], ensure_non_negative=True, input_name="U")
    if n_rows not in (None, len(U)):
        raise ValueError(f"U must have shape (N, R) with N = {n_rows}, not {U.shape}: transposed?")
    if not _sums_to_one(U):
        cause = "its columns do, so it is transposed" if _sums_to_one(U.T) else "normalise them"
        raise ValueError(f"U must have shape (N, R), with rows that sum to 1: {cause}.")
    if several and U.shape[1] == 1:
        raise _OneClusterError("This index needs at least 2 clusters, but U has 1 column.")
    return U


def _sums_to_one(U: np.ndarray) -> bool:
    return bool(np.abs(U.sum(axis=1, dtype=np.float64) - 1).max() <= _SUM_TOLERANCE)


def _partition(
    X: Any, U: Any, V: Any, m: float, *, several: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    check_number("m", m, 1, inclusive=True)
    X = check_array(X, ensure_all_finite=False, input_name="X")  # the survey checks the values
    U = _memberships(U, len(X), several=several)
    V = check_array(V, dtype=np.float64, input_name="V")
    if V.shape != (expected := (U.shape[1], X.shape[1])):
        raise ValueError(f"V must have shape (R, D) = {expected}, not {V.shape}.")
    return X, U, V


def _sums(
    X: np.ndarray, U: np.ndarray, V: np.ndarray, m: float, collect: int
) -> tuple[Sums, Recipe]:
    """Sums weighted by u^m, in a frame where squares neither overflow nor cancel."""
    frame = survey(Rows(X)).frame(np.float64)._replace(metric="given", membership="identity")
    rows = Rows(X, companion=np.power(U, m, dtype=np.float64))
    return gather(rows, frame, frame.enter(V), collect), frame


def _blocks(array: np.ndarray) -> Iterator[slice]:
    return gen_batches(len(array), max(_BLOCK_ELEMENTS // array.shape[1], 1))


def _mean_over_rows(term: Callable[[np.ndarray], np.ndarray], U: np.ndarray) -> float:
    return math.fsum(term(U[span].astype(np.float64)).sum() for span in _blocks(U)) / len(U)
