"""The IF part of TSK rules: widths, Gaussian firing levels, and the consequent input matrix."""

import math
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite

from . import _kernels
from ._inputs import as_matrix, check_choice
from ._recipe import SQUARES, Recipe
from ._rows import Rows, readable
from ._survey import survey
from ._sweep import gather, memberships


def firing_recipe(centres: np.ndarray, sigma: np.ndarray, varying: np.ndarray) -> Recipe:
    """f_r is proportional to exp(-sum_d (x_d - v_rd)^2 / (2 sigma_rd^2)), over varying features."""
    exponents = np.frexp(sigma.min(axis=0))[1]
    dtype = centres.dtype if np.abs(exponents).max() < 100 else np.dtype(np.float64)
    scale = np.ldexp(varying.astype(dtype), -exponents)
    inverse_widths = math.sqrt(0.5) / np.ldexp(sigma.astype(np.float64), -exponents)
    # Of the centres, the median one: an outlier's would cost the others their precision.
    origin = np.sort(centres, axis=0)[len(centres) // 2].astype(dtype)
    return Recipe(origin, scale, 1.0, "gaussian", inverse_widths, membership="softmax")


def consequent_inputs(rows: Rows, recipe: Recipe, centres: np.ndarray) -> np.ndarray:
    """``x2xp`` of the rows and their memberships, which exist only a slab at a time."""
    return _expand(rows, len(centres), lambda span: memberships(rows.part(span), recipe, centres))


def _expand(rows: Rows, n_rules: int, levels_of: Any) -> np.ndarray:
    result = np.empty((rows.n_rows, n_rules * (rows.n_features + 1)), rows.result_dtype)
    build = _kernels.build_for(result)

    def expand_slab(span: slice) -> int:
        X, U = rows.dense(span), readable(levels_of(span))
        if not build.expand(X, U, result[span]):
            assert_all_finite(X, input_name="X")
            assert_all_finite(U, input_name="U")
        return 0

    rows.over_slabs(expand_slab, 8 * n_rules)
    return result


def x2xp(X: Any, U: Any, order: int = 1) -> np.ndarray:
    """Build the input matrix of a TSK system's consequents.

    Parameters
    ----------
    X : array-like of shape (N, D)
    U : array-like of shape (N, R)
        Memberships or firing levels.
    order : {0, 1}

    Returns
    -------
    ndarray
        For order 0, U. For order 1, shape (N, R (D + 1)): ``u_r * (1, x)``, rule by rule.

    Examples
    --------
    >>> x2xp([[2, 3]], [[0.25, 0.75]], 1)
    array([[0.25, 0.5 , 0.75, 0.75, 1.5 , 2.25]])
    """
    check_choice("order", order, (0, 1))
    X = as_matrix("X", X, ensure_all_finite=order == 0)
    U = as_matrix("U", U, ensure_all_finite=order == 0)
    if len(U) != len(X):
        raise ValueError(f"U must have shape (N, R) with N = {len(X)}, not {U.shape}: transposed?")
    return U if order == 0 else _expand(Rows(X), U.shape[1], U.__getitem__)


def compute_variance(X: Any, U: Any, V: Any) -> np.ndarray:
    """Return the standard deviation of each feature about each centre, weighted by U.

    Parameters
    ----------
    X : array-like of shape (N, D)
    U : array-like of shape (R, N)
        Memberships, one row per rule.
    V : array-like of shape (R, D)
        Centres.

    Returns
    -------
    ndarray of shape (R, D)
        ``sqrt(sum_i U[r, i] (X[i, d] - V[r, d])^2 / sum_i U[r, i])``; 0 for a rule without members.

    Examples
    --------
    >>> compute_variance([[0], [4]], [[1, 1]], [[2]])
    array([[2.]])
    """
    X = as_matrix("X", X, ensure_all_finite=False)
    U = as_matrix("U", U, ensure_non_negative=True)
    V = as_matrix("V", V, dtype=np.float64)
    if V.shape[1] != X.shape[1]:
        raise ValueError(f"V has {V.shape[1]} features, but X has {X.shape[1]}.")
    if U.shape != (len(V), len(X)):
        raise ValueError(f"U must have shape (R, N) = {len(V), len(X)}, not {U.shape}: transposed?")
    rows = Rows(X, companion=U.T)
    facts = survey(rows)
    reach = np.maximum(facts.high, V.max(axis=0)) - np.minimum(facts.low, V.min(axis=0))
    scale = np.ldexp(1.0, -np.frexp(reach)[1].clip(-1000, 1000))
    recipe = Recipe(facts.median, scale, metric="given", membership="identity")
    variances = gather(rows, recipe, recipe.enter(V), SQUARES).variances
    return (np.sqrt(variances) / scale).astype(rows.result_dtype)
