"""Turn `dist` and `dist_params` into a recipe, and hold data to each metric's domain."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils import check_array

from ._recipe import MEANS, SCATTER, SQUARES, Recipe, Sums
from ._rows import Source
from ._survey import Survey
from ._sweep import SPARSE_METRICS, gather

# The boolean metrics as (numerator, denominator), each a combination of three expected counts:
# features true in both, features that differ, and all features.
_COUNT_RATIOS = {
    "dice": ((0, 1, 0), (2, 1, 0)),
    "hamming": ((0, 1, 0), (0, 0, 1)),
    "jaccard": ((0, 1, 0), (1, 1, 0)),
    "kulczynski1": ((0, 1, 0), (1, 0, 0)),  # the reciprocal of the similarity
    "kulsinski": ((-1, 1, 1), (0, 1, 1)),
    "matching": ((0, 1, 0), (0, 0, 1)),
    "rogerstanimoto": ((0, 2, 0), (0, 1, 1)),
    "russellrao": ((-1, 0, 1), (0, 0, 1)),
    "sokalmichener": ((0, 2, 0), (0, 1, 1)),
    "sokalsneath": ((0, 2, 0), (1, 2, 0)),
    "yule": ((0, 0, 0), (0, 0, 0)),  # no such ratio: it has a kernel of its own
}
_NORMS: dict[Any, str] = {1: "cityblock", 2: "euclidean", math.inf: "chebyshev"}
# These change when the data is shifted, and do not when it is scaled.
_UNITLESS = ("braycurtis", "canberra", "correlation", "cosine", "jensenshannon")
_KEYWORD = {"mahalanobis": "VI", "minkowski": "p", "seuclidean": "V"}
NAMES = sorted({*_COUNT_RATIOS, *_NORMS.values(), *_UNITLESS, *_KEYWORD, "sqeuclidean"})
BOOLEAN = ("counts", "yule")


def metric_recipe(
    dist: str | Callable[..., float],
    params: dict[str, Any] | None,
    source: Source,
    facts: Survey,
    dtype: type[np.floating],
) -> Recipe:
    """Choose the frame and the kernel for a metric, learning its scale from the rows."""
    if not isinstance(params, Mapping | None):
        raise ValueError(f"dist_params must be a dict or None; got {params!r}.")
    params = dict(params or {})
    if source.is_sparse and dist not in SPARSE_METRICS:
        raise ValueError(
            f"dist={dist!r} cannot work on sparse rows; use one of {SPARSE_METRICS} or dense X."
        )
    if callable(dist):
        return _callable_recipe(dist, params, source, facts)
    if dist not in NAMES:
        raise ValueError(f"dist must be a callable or one of {NAMES}; got {dist!r}.")
    if unknown := set(params) - {_KEYWORD.get(dist)}:
        raise ValueError(
            f"dist={dist!r} takes no {sorted(unknown)} in dist_params; pass a callable as dist."
        )

    if dist in _COUNT_RATIOS:
        return Recipe(
            np.zeros(source.n_features, dtype),
            np.ones(source.n_features, dtype),
            metric="yule" if dist == "yule" else "counts",
            coefficients=np.array(_COUNT_RATIOS[dist], float).ravel(),
        )
    if dist in _UNITLESS:
        return facts.frame(dtype, centred=False)._replace(metric=dist, unit=1.0)
    if dist in ("seuclidean", "mahalanobis"):
        return _standardised_recipe(dist, params.get(_KEYWORD[dist]), source, facts, dtype)
    if dist == "minkowski":
        p = params.get("p", 2)
        if not isinstance(p, float | int | np.number) or not p > 0:
            raise ValueError(f"p in dist_params must be positive; got {p!r}.")
        if p not in _NORMS:
            return facts.frame(np.float64)._replace(metric="given", external=(dist, params))
        dist = _NORMS[p]
    recipe = facts.frame(dtype)
    if dist == "sqeuclidean":
        return recipe._replace(metric=dist, unit=recipe.unit * recipe.unit)
    return recipe if dist == "euclidean" else recipe._replace(metric=dist)


def descends(recipe: Recipe) -> bool:
    """Whether a weighted mean minimises this metric, so that no plain update raises J."""
    return recipe.metric in ("euclidean", "mahalanobis", "elliptic")


def check_domain(source: Source, recipe: Recipe) -> None:
    if recipe.metric in BOOLEAN:
        if source.dtype != bool and not _every_slab(source, lambda X: ((X == 0) | (X == 1)).all()):
            raise ValueError("A boolean dist needs data that is all 0 or 1.")
    elif recipe.metric == "jensenshannon" and not _every_slab(
        source, lambda X: X.min() >= 0 and X.any(axis=1).all()
    ):
        raise ValueError("dist='jensenshannon' needs no negative value or NaN, and no zero row.")


def _every_slab(source: Source, holds: Callable[[np.ndarray], Any]) -> bool:
    return not source.reduce(
        lambda rows: rows.over_slabs(lambda span: int(not holds(rows.dense(span))), 0)
    )


def _callable_recipe(
    dist: Callable[..., float], params: dict[str, Any], source: Source, facts: Survey
) -> Recipe:
    # The callable sees the user's own numbers. Only its results are scaled, by a typical one.
    probes = source.take(np.linspace(0, source.total_weight, 6)).astype(np.float64)
    values = np.abs(cdist(probes[:3], probes[3:], dist, **params))
    values = values[np.isfinite(values) & (values > 0)]
    return facts.frame(np.float64, centred=False)._replace(
        metric="given", external=(dist, params), unit=float(values.min()) if values.size else 1.0
    )


def _feature_frame(facts: Survey) -> Recipe:
    """A frame in which every feature has range near 1, and a constant one is switched off."""
    span = facts.high - facts.low
    exponents = np.frexp(span)[1].clip(-1000, 1000)
    return Recipe(facts.median, np.ldexp(np.sign(span), -exponents))


def moments(source: Source, recipe: Recipe, collect: int) -> Sums:
    """Second moments of all rows about their mean, as one cluster."""
    recipe = recipe._replace(membership="hard")
    mean = gather(source, recipe, np.zeros((1, source.n_features)), MEANS).means
    return gather(source, recipe, mean, collect)


def _standardised_recipe(
    dist: str, given: Any, source: Source, facts: Survey, dtype: type[np.floating]
) -> Recipe:
    n_features, diagonal = source.n_features, dist == "seuclidean"
    frame = _feature_frame(facts)
    if given is not None:
        name, shape = _KEYWORD[dist], (n_features,) * (1 if diagonal else 2)
        given = check_array(given, ensure_2d=False, dtype=np.float64, input_name=name)
        if given.shape != shape or (given.min() <= 0 if diagonal else given.diagonal().min() < 0):
            raise ValueError(f"{name} in dist_params must be positive, and of shape {shape}.")
        scale = 1 / np.sqrt(given) if diagonal else np.sqrt(given.diagonal())
        if not diagonal:
            scale = np.where(scale, scale, frame.scale)
            divisor = np.where(scale, scale, np.inf)
            values, axes = np.linalg.eigh((given + given.T) / 2 / divisor / divisor[:, None])
            if values[0] < -1e-8 * values[-1]:
                raise ValueError("VI in dist_params must be positive semi-definite.")
            stretch = np.sqrt(values.clip(0))
    else:
        sums = moments(source, frame, SQUARES if diagonal else SCATTER)
        divisor = sums.mass[0] * max(1 - 1 / facts.n_samples, 0.5)  # as SciPy: N - 1
        deviations = np.sqrt(
            (sums.squares[0] if diagonal else sums.scatter[0].diagonal()) / divisor
        )
        inverse = 1 / np.where(deviations, deviations, np.inf)
        scale = frame.scale * inverse
        if not diagonal:
            # The pseudo-inverse of the correlations: directions without variance do not count.
            values, axes = np.linalg.eigh(sums.scatter[0] / divisor * inverse * inverse[:, None])
            rounding = n_features * max(1e-14, 10 * np.finfo(source.result_dtype).eps ** 2)
            stretch = np.where(values > rounding * values[-1], values, np.inf) ** -0.5

    if not 1e-36 < scale[scale > 0].min(initial=1) <= scale.max(initial=1) < 1e36:
        dtype = np.float64
    recipe = Recipe(frame.origin.astype(dtype), scale.astype(dtype))
    if diagonal:
        return recipe
    return recipe._replace(metric="mahalanobis", coefficients=(axes * stretch).T.copy())
