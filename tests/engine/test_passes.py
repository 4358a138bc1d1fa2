"""The compiled pass equals the formulas, on every instruction set and at every awkward size."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import logsumexp, softmax
from support import unaligned

from fuzzyc import _kernels, x2xp
from fuzzyc._data.rows import Rows
from fuzzyc._engine import passes
from fuzzyc._engine.criterion import Criterion
from fuzzyc._engine.memberships import Fuzzy, Hard, Possibilistic, Softmax
from fuzzyc._engine.metrics import Metric
from fuzzyc._engine.scaling import Scaling
from fuzzyc._kernels.statistics import MEANS, SCATTER, SQUARES, UNRAISED, Statistics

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


def squared_distances(X, V, metric):
    gaps, A = X[:, None, :] - V, metric.whitening
    match metric.dist:
        case "gaussian":
            gaps = gaps * metric.inverse_widths
        case "mahalanobis":
            gaps = gaps @ A.T
        case "elliptic":
            gaps = np.einsum("rjd,nrd->nrj", A, gaps)
        case "cityblock":
            return np.abs(gaps).sum(axis=2) ** 2
    squared = (gaps**2).sum(axis=2)
    return squared**2 if metric.dist == "sqeuclidean" else squared


def apply_rule(squared, rule):
    """The memberships, their power in the centre sums, and each row's cost."""
    m, n_clusters = rule.fuzzy_index, squared.shape[1]
    if rule.kernel == "softmax":
        return softmax(-squared, axis=1), 1, -logsumexp(-squared, axis=1)
    if rule.kernel == "possibilistic":
        T = 1 / (1 + squared ** (1 / (m - 1)))
        return T, m, ((T**m * squared + (1 - T) ** m) / rule.gain).sum(axis=1)
    if rule.noise < np.inf:
        squared = np.insert(squared, n_clusters, rule.noise, axis=1)
    if rule.kernel == "hard":
        U = np.eye(squared.shape[1])[squared.argmin(axis=1)]
    else:
        U = reference.memberships(squared, m)
    return U[:, :n_clusters], m, (U**m * squared).sum(axis=1)


def assert_close(actual, expected, tolerance, name):
    scale = np.abs(expected).max()
    assert_allclose(actual, expected, rtol=0, atol=tolerance * scale, err_msg=name)


def check_pass(rows, criterion, V, collect):
    scaling, metric, rule = criterion
    tolerance = TOLERANCE[scaling.dtype.type]
    X = rows.X.toarray() if rows.is_sparse else rows.X
    X = (X.astype(float) - scaling.origin) * scaling.scale
    weights = np.ones(len(X)) if rows.weights is None else rows.weights
    squared = squared_distances(X, V, metric)
    if rule.gain is not None:
        squared = squared * rule.gain + (0 if rule.offset is None else rule.offset)
    U, power, cost = apply_rule(squared, rule)
    W = weights[:, None] * (U if collect & UNRAISED else U**power)
    shape = f"{metric.dist}, {rule.kernel}, N, D, R = {(*X.shape, len(V))}"

    assert_close(
        passes.memberships(rows, criterion, V), U, max(tolerance, precision_of(rows)), shape
    )
    labels = passes.labels(rows, criterion, V)
    won = np.where(labels < 0, rule.noise, squared[np.arange(len(X)), labels])
    assert_close(won, np.minimum(squared.min(axis=1), rule.noise), tolerance, shape)
    assert_close(passes.nearest(rows, criterion, V), squared.min(axis=1), tolerance, shape)
    assert_close(passes.distances(rows, criterion, V), squared.T, tolerance, shape)

    if rule.gain is None:
        two_best = np.sort(np.c_[squared, np.full((len(X), 2), rule.noise)])[:, :2].T
        assert_allclose(
            passes.assignments(rows, criterion, V)[1:], two_best, 10 * tolerance, tolerance
        )

    sums = passes.accumulate(rows, criterion, V, collect)
    assert abs(sums.objective - weights @ cost) <= tolerance * (weights @ (1 + np.abs(cost))), shape
    if collect:
        assert_close(sums.mass, W.sum(axis=0), tolerance, shape)
    if collect & MEANS:
        assert_close(sums.means(V) * sums.mass[:, None], W.T @ X, tolerance, shape)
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
    """Rows, a criterion and centres whose distances are all near 1, so that every term matters."""
    n_rows, n_features, n_clusters = shape
    origin = rng.normal(size=n_features).astype(dtype)
    scale = (rng.uniform(0.5, 1, n_features) / np.sqrt(n_features)).astype(dtype)
    X = (origin + rng.normal(size=(n_rows, n_features))).astype(dtype)
    V = (rng.normal(size=(n_clusters, n_features)) * scale).astype(dtype).astype(float)
    parameters = {}
    if metric == "gaussian":
        parameters["inverse_widths"] = rng.uniform(0.5, 2, V.shape)
    elif metric in ("mahalanobis", "elliptic"):
        size = (n_clusters,) * (metric == "elliptic") + (n_features, n_features)
        A = rng.normal(size=size) / np.sqrt(n_features)
        parameters["whitening"] = np.tril(A) if metric == "elliptic" else A
    rules = {
        "fuzzy": Fuzzy(m),
        "hard": Hard(),
        "softmax": Softmax(rng.uniform(0.5, 2, n_clusters), -rng.random(n_clusters)),
        "possibilistic": Possibilistic(m, rng.uniform(0.7, 1.4, n_clusters)),
    }
    criterion = Criterion(Scaling(origin, scale), Metric(metric, **parameters), rules[rule])
    weights = rng.exponential(size=n_rows) * (np.arange(n_rows) % 5 != 3) if weighted else None
    return Rows(X, weights), criterion, V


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
            rows, criterion, V = problem(rng, shape, dtype, metric, rule, m, weighted)
            if rule in ("fuzzy", "hard") and rng.random() < 0.5:
                criterion = criterion.with_rule(Fuzzy(m, 1.0) if rule == "fuzzy" else Hard(1.0))
            check_pass(rows, criterion, V, collect)


@every_build
@both_precisions
@pytest.mark.parametrize("n_features", [1, 3, 17, 131])
def test_types_and_layouts(dtype, n_features):
    rng = np.random.default_rng(0)
    _, criterion, V = problem(rng, (1, n_features, 4), dtype)
    numbers = rng.integers(0, 4, (2 * 77, 2 * n_features))
    for code in ["f8", "f4", "?", "u1", "u2", "i8", "i4"]:
        whole = numbers.astype(code)
        corner = whole[:77, :n_features]
        for X in (corner, corner.copy("C"), corner.copy("F"), whole[::2, 1::2], whole[::-2, ::-2]):
            check_pass(Rows(X), criterion, V, MEANS)
        records = np.zeros(77, [("tag", "u1"), ("row", code, (n_features,))])
        records["row"] = corner
        repeated = np.broadcast_to(corner[0], corner.shape)
        for X in (unaligned(corner), unaligned(corner.T).T, records["row"], repeated):
            check_pass(Rows(X), criterion, V, MEANS)


@every_build
@pytest.mark.parametrize("collect", [MEANS, SQUARES | UNRAISED])
def test_sparse_rows(collect):
    rng = np.random.default_rng(0)
    shapes = [(41, 30, r) for r in edges(66)] + [(n, 9, 3) for n in edges(520)] + [(30_000, 9, 9)]
    for shape in shapes:
        rows, criterion, V = problem(rng, shape, np.float64, m=rng.choice([2, 1.3]), weighted=True)
        X = sparse.csr_array(rows.X * (rng.random(rows.X.shape) < 0.3))
        X.data[:1] += 1
        scale = np.full(shape[1], 0.25)
        check_pass(
            Rows(X, rows.weights), criterion.with_scaling(Scaling(0 * scale, scale)), V, collect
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
    criterion = Criterion(Scaling.identity(n_features, dtype), rule=Fuzzy(2))
    expected = reference.squared_distances(X, V).T
    assert_allclose(passes.distances(Rows(X), criterion, V), expected, rtol=TOLERANCE[dtype])
    assert_array_equal(passes.memberships(Rows(V.astype(dtype)), criterion, V), np.eye(40))


@every_build
@both_precisions
@pytest.mark.parametrize("m", [1.01, 1.5, 2, 7])
def test_tiny_memberships_keep_their_relative_precision(dtype, m):
    # The range of ratios takes the polynomial exp2 and log2 through most of their exponents.
    smallest = 1e-250 if dtype is np.float64 else 1e-30
    ratios = np.geomspace(max(smallest ** (m - 1), smallest), 1, 1001)
    X = (np.sqrt(ratios) / (1 + np.sqrt(ratios)))[:, None].astype(dtype)
    V, criterion = np.array([[0.0], [1.0]]), Criterion(Scaling.identity(1, dtype), rule=Fuzzy(2))
    U = passes.memberships(Rows(X), criterion.with_rule(Fuzzy(m)), V)
    expected = reference.memberships(reference.squared_distances(X, V), m)
    assert_allclose(U, expected, rtol=TOLERANCE[dtype])


@every_build
def test_float32_sums_do_not_drift_over_many_rows():
    X = np.broadcast_to(np.float32([0.1, 0.7]), (3_000_000, 2))
    criterion = Criterion(Scaling.identity(2, np.float32), rule=Fuzzy(2))
    sums = passes.accumulate(Rows(X), criterion, np.array([[0.0, 0.0], [1.0, 1.0]]), MEANS)
    assert_allclose(sums.means(np.zeros((2, 2))), X[:2], rtol=1e-5)


@every_build
@both_precisions
def test_a_row_does_not_depend_on_its_neighbours(dtype):
    rng = np.random.default_rng(0)
    for n_features in (2, 19, 140):
        rows, criterion, V = problem(rng, (700, n_features, 6), dtype, m=1.4)
        picks = rng.permutation(700)[:333]
        U = passes.memberships(rows, criterion, V)
        some = passes.memberships(Rows(rows.X[picks]), criterion, V)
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


@pytest.mark.parametrize("collect", COLLECTS)
def test_statistics_that_were_not_collected_raise(collect):
    rows, criterion, V = problem(np.random.default_rng(0), (20, 3, 2), np.float64)
    statistics = pickle.loads(pickle.dumps(passes.accumulate(rows, criterion, V, collect)))
    for name, needs in [("mass", ~0), ("variances", SQUARES), ("scatter", SCATTER)]:
        assert hasattr(statistics, name) == bool(collect & needs)
    if not collect & MEANS:
        with pytest.raises(AttributeError, match="no means"):
            statistics.means(V)


def test_mass_may_differ_by_feature():
    statistics = Statistics(1, mass=[1], sums=[[3, 0]], squares=[[4, 0]], observed=[[1, 0]])
    statistics += Statistics(2, mass=[1], sums=[[5, 0]], squares=[[8, 0]], observed=[[1, 0]])
    assert statistics.objective == 3
    assert_array_equal(statistics.means(np.full((1, 2), 9.0)), [[4, 9]])
    assert_array_equal(statistics.variances, [[6, 0]])


@every_build
@both_precisions
@pytest.mark.parametrize("exponent", [2, 3, 4, 6, 7, 8, 13, 16, 31, 32, 45, 63, 64, 2.5, 3 + 1e-6])
def test_whole_exponents_give_the_same_powers(exponent, dtype):
    rng, m = np.random.default_rng(0), 1 + 1 / exponent
    V = rng.normal(size=(5, 3)).astype(dtype)
    X = np.vstack([V + 1e-6, V + 1e-3, 3 * rng.normal(size=(200, 3))]).astype(dtype)
    criterion = Criterion(Scaling(np.zeros(3, dtype), np.ones(3, dtype)), rule=Fuzzy(m))
    squared = squared_distances(X.astype(float), V, criterion.metric)
    U, tolerance = reference.memberships(squared, m), TOLERANCE[dtype]
    assert_allclose(passes.memberships(Rows(X), criterion, V), U, tolerance, 1e-29)
    statistics = passes.accumulate(Rows(X), criterion, V.astype(float), MEANS)
    assert_allclose(statistics.mass, (U**m).sum(axis=0), tolerance)
    assert_allclose(statistics.objective, (U**m * squared).sum(), tolerance)


def test_the_environment_chooses_the_instruction_set():
    def show_config(name):
        command = [sys.executable, "-c", "import fuzzyc; fuzzyc.show_config()"]
        environment = os.environ | {"FUZZYC_SIMD": name}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    for name in _kernels.AVAILABLE:
        assert f"instruction set: {name}" in show_config(name).stdout
    assert "FUZZYC_SIMD is 'mmx'" in show_config("mmx").stderr


def test_subnormal_numbers_survive_the_import():
    # A module built with -ffast-math would flush them to zero for the whole process.
    assert (np.array([np.finfo(float).tiny]) / 4).view(np.int64)[0] == 1 << 50
