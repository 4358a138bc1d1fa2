"""The compiled pass equals the formulas, on every instruction set and at every awkward size."""

import os
import subprocess
import sys

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp, softmax
from support import unaligned

from fuzzyc import _kernels, _sweep, x2xp
from fuzzyc._recipe import MEANS, SCATTER, SQUARES, UNRAISED, Recipe
from fuzzyc._rows import Rows

TOLERANCE = {np.float64: 1e-10, np.float32: 2e-4}
METRICS = ["euclidean", "sqeuclidean", "gaussian", "mahalanobis", "elliptic", "cityblock"]
RULES = ["fuzzy", "hard", "softmax", "possibilistic"]
COLLECTS = [0, MEANS, SQUARES | UNRAISED, MEANS | SQUARES, MEANS | SCATTER, SCATTER | UNRAISED]

every_build = pytest.mark.usefixtures("instruction_set")
both_precisions = pytest.mark.parametrize("dtype", TOLERANCE)


def edges(largest):
    """Every small size, and both sides of each likely vector, block or tile length."""
    lengths = [base << shift for base in (2, 3, 5) for shift in range(12)]
    sizes = {*range(1, 20), *(length + step for length in lengths for step in (-1, 0, 1))}
    return sorted(size for size in sizes if size <= largest)


def squared_distances(X, V, recipe):
    gaps, A = X[:, None, :] - V, recipe.coefficients
    match recipe.metric:
        case "gaussian":
            gaps = gaps * A
        case "mahalanobis":
            gaps = gaps @ A.T
        case "elliptic":
            gaps = np.einsum("rjd,nrd->nrj", A, gaps)
        case "cityblock":
            return np.abs(gaps).sum(axis=2) ** 2
    squared = (gaps**2).sum(axis=2)
    return squared**2 if recipe.metric == "sqeuclidean" else squared


def apply_rule(squared, recipe):
    """The memberships, their power in the centre sums, and each row's cost."""
    m, n_clusters = recipe.fuzzy_index, squared.shape[1]
    if recipe.membership == "softmax":
        return softmax(-squared, axis=1), 1, -logsumexp(-squared, axis=1)
    if recipe.membership == "possibilistic":
        T = 1 / (1 + squared ** (1 / (m - 1)))
        return T, m, ((T**m * squared + (1 - T) ** m) / recipe.gain).sum(axis=1)
    if recipe.noise < np.inf:
        squared = np.insert(squared, n_clusters, recipe.noise, axis=1)
    if recipe.membership == "hard":
        U = np.eye(squared.shape[1])[squared.argmin(axis=1)]
    else:
        U = reference.memberships(squared, m)
    return U[:, :n_clusters], m, (U**m * squared).sum(axis=1)


def assert_close(actual, expected, tolerance, name):
    scale = np.abs(expected).max()
    assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, err_msg=name)


def check_pass(rows, recipe, V, collect):
    tolerance = TOLERANCE[recipe.origin.dtype.type]
    X = rows.X.toarray() if rows.is_sparse else rows.X
    X = (X.astype(float) - recipe.origin) * recipe.scale
    weights = np.ones(len(X)) if rows.weights is None else rows.weights
    squared = squared_distances(X, V, recipe)
    if recipe.gain is not None:
        squared = squared * recipe.gain + (0 if recipe.offset is None else recipe.offset)
    U, power, cost = apply_rule(squared, recipe)
    W = weights[:, None] * (U if collect & UNRAISED else U**power)
    shape = f"{recipe.metric}, {recipe.membership}, N, D, R = {(*X.shape, len(V))}"

    assert_close(_sweep.memberships(rows, recipe, V), U, max(tolerance, precision_of(rows)), shape)
    labels = _sweep.labels(rows, recipe, V)
    won = np.where(labels < 0, recipe.noise, squared[np.arange(len(X)), labels])
    assert_close(won, np.minimum(squared.min(axis=1), recipe.noise), tolerance, shape)
    assert_close(_sweep.nearest(rows, recipe, V), squared.min(axis=1), tolerance, shape)
    assert_close(_sweep.distances(rows, recipe, V), squared.T, tolerance, shape)

    sums = _sweep.gather(rows, recipe, V, collect)
    assert abs(sums.objective - weights @ cost) <= tolerance * (weights @ (1 + np.abs(cost))), shape
    if collect:
        assert_close(sums.mass, W.sum(axis=0), tolerance, shape)
    if collect & MEANS:
        assert_close(sums.means * sums.mass[:, None], W.T @ X, tolerance, shape)
    if collect & (SQUARES | SCATTER):
        gaps = X - V[:, None, :]
        weighted = W.T[:, :, None] * gaps
        if collect & SQUARES:
            assert_close(sums.squares, (weighted * gaps).sum(axis=1), tolerance, shape)
        else:
            assert_close(sums.scatter, weighted.transpose(0, 2, 1) @ gaps, tolerance, shape)


def precision_of(rows):
    return np.finfo(rows.result_dtype).eps


def problem(rng, shape, dtype, metric="euclidean", rule="fuzzy", m=2.0, weighted=False):
    """Rows, a recipe and centres whose distances are all near 1, so that every term matters."""
    n_rows, n_features, n_clusters = shape
    origin = rng.normal(size=n_features).astype(dtype)
    scale = (rng.uniform(0.5, 1, n_features) / np.sqrt(n_features)).astype(dtype)
    X = (origin + rng.normal(size=(n_rows, n_features))).astype(dtype)
    V = (rng.normal(size=(n_clusters, n_features)) * scale).astype(dtype).astype(float)
    recipe = Recipe(origin, scale, metric=metric, membership=rule, fuzzy_index=m)
    if metric == "gaussian":
        recipe = recipe._replace(coefficients=rng.uniform(0.5, 2, V.shape))
    elif metric in ("mahalanobis", "elliptic"):
        size = (n_clusters,) * (metric == "elliptic") + (n_features, n_features)
        A = rng.normal(size=size) / np.sqrt(n_features)
        recipe = recipe._replace(coefficients=np.tril(A) if metric == "elliptic" else A)
    if rule in ("softmax", "possibilistic"):
        offset = rng.random(n_clusters) if rule == "softmax" else None
        recipe = recipe._replace(gain=rng.uniform(0.5, 2, n_clusters), offset=offset)
    weights = rng.exponential(size=n_rows) * (np.arange(n_rows) % 5 != 3) if weighted else None
    return Rows(X, weights), recipe, V


SHAPES = {
    "rows-narrow": [(n, 3, 2) for n in edges(2100)],
    "rows-wide": [(n, 130, 3) for n in edges(260)],
    "features": [(21, d, 5) for d in edges(520)],
    "clusters-narrow": [(35, 5, r) for r in edges(260)],
    "clusters-wide": [(9, 130, r) for r in edges(66)],
    "slabs": [(70_001, 2, 9), (20_011, 17, 8), (2503, 140, 12), (530, 700, 9), (700, 2, 700)],
}


@every_build
@both_precisions
@pytest.mark.parametrize("family", SHAPES)
def test_sizes(dtype, family):
    rng = np.random.default_rng(0)
    for shape in SHAPES[family]:
        m, weighted = rng.choice([2, 1.3]), rng.random() < 0.5
        check_pass(*problem(rng, shape, dtype, m=m, weighted=weighted), MEANS | SQUARES)


@every_build
@both_precisions
@pytest.mark.parametrize("metric", METRICS)
def test_every_metric_with_every_rule_and_sum(dtype, metric):
    rng = np.random.default_rng(METRICS.index(metric))
    for rule in RULES:
        for collect in COLLECTS:
            shape = np.exp(rng.uniform([2, 0.7, 0], np.log([600, 100, 20]))).astype(int)
            m, weighted = rng.choice([2, 1.2, 3.5]), rng.random() < 0.5
            rows, recipe, V = problem(rng, shape, dtype, metric, rule, m, weighted)
            if rule in ("fuzzy", "hard") and rng.random() < 0.5:
                recipe = recipe._replace(noise=1.0)
            check_pass(rows, recipe, V, collect)


@every_build
@both_precisions
@pytest.mark.parametrize("n_features", [1, 3, 17, 131])
def test_types_and_layouts(dtype, n_features):
    rng = np.random.default_rng(0)
    _, recipe, V = problem(rng, (1, n_features, 4), dtype)
    numbers = rng.integers(0, 4, (2 * 77, 2 * n_features))
    for code in ["f8", "f4", "?", "u1", "u2", "i8", "i4"]:
        whole = numbers.astype(code)
        corner = whole[:77, :n_features]
        for X in (corner, corner.copy("C"), corner.copy("F"), whole[::2, 1::2], whole[::-2, ::-2]):
            check_pass(Rows(X), recipe, V, MEANS)
        records = np.zeros(77, [("tag", "u1"), ("row", code, (n_features,))])
        records["row"] = corner
        repeated = np.broadcast_to(corner[0], corner.shape)
        for X in (unaligned(corner), unaligned(corner.T).T, records["row"], repeated):
            check_pass(Rows(X), recipe, V, MEANS)


@every_build
@pytest.mark.parametrize("collect", [MEANS, SQUARES | UNRAISED])
def test_sparse_rows(collect):
    rng = np.random.default_rng(0)
    shapes = [(41, 30, r) for r in edges(66)] + [(n, 9, 3) for n in edges(520)] + [(30_000, 9, 9)]
    for shape in shapes:
        rows, recipe, V = problem(rng, shape, np.float64, m=rng.choice([2, 1.3]), weighted=True)
        X = sparse.csr_array(rows.X * (rng.random(rows.X.shape) < 0.3))
        X.data[:1] += 1
        scale = np.full(shape[1], 0.25)
        check_pass(
            Rows(X, rows.weights), recipe._replace(origin=0 * scale, scale=scale), V, collect
        )


@every_build
@both_precisions
@pytest.mark.parametrize("n_features", [3, 70, 600])
def test_distances_keep_their_precision_close_to_a_centre(dtype, n_features):
    # |x|^2 - 2 x.v + |v|^2 would cancel here, where memberships are most sensitive.
    rng = np.random.default_rng(0)
    V = rng.normal(size=(40, n_features)).astype(dtype).astype(float)
    nudges = np.geomspace(10 * np.finfo(dtype).eps, 1, 40)[:, None]
    X = (V + nudges * rng.normal(size=V.shape)).astype(dtype)
    recipe = Recipe(np.zeros(n_features, dtype), np.ones(n_features, dtype))
    expected = reference.squared_distances(X, V).T
    assert_allclose(_sweep.distances(Rows(X), recipe, V), expected, rtol=TOLERANCE[dtype])
    assert_array_equal(_sweep.memberships(Rows(V.astype(dtype)), recipe, V), np.eye(40))


@every_build
@both_precisions
@pytest.mark.parametrize("m", [1.01, 1.5, 2, 7])
def test_tiny_memberships_keep_their_relative_precision(dtype, m):
    # The range of ratios takes the polynomial exp2 and log2 through most of their exponents.
    smallest = 1e-250 if dtype is np.float64 else 1e-30
    ratios = np.geomspace(max(smallest ** (m - 1), smallest), 1, 1001)
    X = (np.sqrt(ratios) / (1 + np.sqrt(ratios)))[:, None].astype(dtype)
    V, recipe = np.array([[0.0], [1.0]]), Recipe(np.zeros(1, dtype), np.ones(1, dtype))
    U = _sweep.memberships(Rows(X), recipe._replace(fuzzy_index=m), V)
    expected = reference.memberships(reference.squared_distances(X, V), m)
    assert_allclose(U, expected, rtol=TOLERANCE[dtype])


@every_build
def test_float32_sums_do_not_drift_over_many_rows():
    X = np.broadcast_to(np.float32([0.1, 0.7]), (3_000_000, 2))
    recipe = Recipe(np.zeros(2, np.float32), np.ones(2, np.float32))
    sums = _sweep.gather(Rows(X), recipe, np.array([[0.0, 0.0], [1.0, 1.0]]), MEANS)
    assert_allclose(sums.means, X[:2], rtol=1e-5)


@every_build
@both_precisions
def test_a_row_does_not_depend_on_its_neighbours(dtype):
    rng = np.random.default_rng(0)
    for n_features in (2, 19, 140):
        rows, recipe, V = problem(rng, (700, n_features, 6), dtype, m=1.4)
        picks = rng.permutation(700)[:333]
        U = _sweep.memberships(rows, recipe, V)
        some = _sweep.memberships(Rows(rows.X[picks]), recipe, V)
        assert_allclose(some, U[picks], rtol=100 * np.finfo(dtype).eps)


@every_build
@both_precisions
def test_extent_and_expansion(dtype):
    rng = np.random.default_rng(0)
    build = getattr(_kernels, dtype.__name__)
    for shape in [(n, 3) for n in edges(1100)] + [(37, d) for d in edges(260)]:
        X = rng.normal(size=shape).astype(dtype, order=rng.choice(["C", "F"]))
        U = rng.random((len(X), rng.integers(1, 12))).astype(dtype)
        assert_array_equal(build.extent(X), [X.min(axis=0), X.max(axis=0)])
        assert_array_equal(x2xp(X, U, 1), reference.consequent_inputs(X, U))
        X[rng.integers(shape[0]), rng.integers(shape[1])] = np.nan
        assert np.isnan(build.extent(X)).any()


def test_the_environment_chooses_the_instruction_set():
    def show_config(name):
        command = [sys.executable, "-c", "import fuzzyc; fuzzyc.show_config()"]
        environment = os.environ | {"FUZZYC_SIMD": name}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    assert "instruction set: baseline" in show_config("baseline").stdout
    assert "FUZZYC_SIMD is 'mmx'" in show_config("mmx").stderr


def test_subnormal_numbers_survive_the_import():
    # A module built with -ffast-math would flush them to zero for the whole process.
    assert (np.array([np.finfo(float).tiny]) / 4).view(np.int64)[0] == 1 << 50
