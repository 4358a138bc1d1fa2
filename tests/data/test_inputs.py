"""Awkward input gives the right answer, and bad input an error that names the cause."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from support import (
    assert_identical,
    assert_same_partition,
    blobs,
    matching,
    polars_frame,
    unaligned,
)

import fuzzyc
from fuzzyc import FuzzyCMeans

ROW_METHODS = ["predict", "predict_labels", "firing_levels", "transform", "score"]


def assert_same_model(model, X, other, other_X, tolerance):
    assert_allclose(other.predict(other_X), model.predict(X), atol=tolerance)
    assert_allclose(other.firing_levels(other_X), model.firing_levels(X), atol=tolerance)


def with_midpoints(X):
    """Rows between the blobs, where firing levels are not simply 0 and 1."""
    return np.vstack([X, (X + X[::-1]) / 2])


@pytest.mark.parametrize(
    ("dtype", "factor"),
    [(np.float64, 10.0**power) for power in (-150, -20, 20, 150)]
    + [(np.float32, 10.0**power) for power in (-30, -8, 8, 30)],
)
def test_units_do_not_matter(make, X, dtype, factor):
    model, scaled = (make().fit((X * f).astype(dtype)) for f in (1, factor))
    rows, scaled_rows = ((with_midpoints(X) * f).astype(dtype) for f in (1, factor))
    assert_same_model(model, rows, scaled, scaled_rows, 1e-3 if dtype is np.float32 else 1e-6)
    assert_allclose(scaled.cluster_centers_ / dtype(factor), model.cluster_centers_, atol=1e-3)


def test_an_offset_does_not_matter(make, X):
    X = (X + 1e9) - 1e9
    rows = with_midpoints(X)
    assert_same_model(make().fit(X), rows, make().fit(X + 1e9), rows + 1e9, 1e-4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("n_features", "m"), [(500, "auto"), (4, 1.0001), (4, 20)])
def test_extreme_fuzzy_indices(make_fuzzy, n_features, m, dtype):
    X, truth = blobs(n_features=n_features)
    X = X.astype(dtype)
    model = make_fuzzy(fuzzy_index=m).fit(X)
    make_fuzzy.check_memberships(model.predict(X))
    assert_allclose(model.firing_levels(X).sum(axis=1), 1, rtol=1e-5)
    assert_same_partition(model.labels_, truth)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("m", [1.1, 2, 20])
@pytest.mark.parametrize("n_features", [2, 100])
def test_a_row_on_a_centre_is_one_hot(n_features, m, dtype):
    X = blobs(n_features=n_features)[0].astype(dtype)
    model = FuzzyCMeans(3, m, random_state=0).fit(X)
    assert_array_equal(model.predict(model.cluster_centers_), np.eye(3))


def test_coincident_centres_share_a_row_equally(X):
    with pytest.warns(ConvergenceWarning, match="2 of the 3 centres"):
        model = FuzzyCMeans(3, initial_centers=X[[0, 0, 1]]).fit(X)
    assert_array_equal(model.predict(model.cluster_centers_[:1]), [[0.5, 0.5, 0]])


@pytest.mark.parametrize(
    ("dtype", "distance"),
    [(np.float64, 1e4), (np.float64, 1e100), (np.float64, 1e300), (np.float32, 1e37)],
)
def test_a_far_row_fires_the_best_rule_alone(make, X, dtype, distance):
    model = make().fit(X.astype(dtype))
    directions = np.random.default_rng(0).uniform(-1, 1, (20, 4))
    rows = (directions * distance).astype(dtype)
    offsets = directions[:, None] - model.cluster_centers_.astype(float) / distance
    best = ((offsets / model.sigma_) ** 2).sum(axis=2).argmin(axis=1)
    assert_array_equal(model.firing_levels(rows), np.eye(3)[best])
    make.check_memberships(model.predict(rows))


@pytest.mark.parametrize("constant", [0, 0.1, 1e15])
def test_a_constant_column_never_affects_firing_levels(make, X, constant):
    model = make(fuzzy_index=2).fit(np.insert(X, 1, constant, axis=1))
    rows = with_midpoints(X)
    expected = model.firing_levels(np.insert(rows, 1, constant, axis=1))
    assert ((expected > 0.01) & (expected < 0.99)).any()
    for later in (-3, 1e200):
        assert_array_equal(model.firing_levels(np.insert(rows, 1, later, axis=1)), expected)


def test_a_zero_width_is_floored_relative_to_its_feature():
    X, truth = blobs()
    floors = []
    for factor in (1, 1e-40):
        rows = np.column_stack([X, factor * truth])
        model = FuzzyCMeans(3, 1.001, random_state=0).fit(rows)
        assert_same_partition(model.firing_levels(rows).argmax(axis=1), truth)
        floors.append(model.sigma_[:, -1] / factor)
    assert ((floors[0] > 0) & (floors[0] < 1e-3)).all()
    assert_allclose(floors[1], floors[0])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_an_outlier_takes_one_centre_and_leaves_the_rest_alone(n_rows, dtype):
    X = blobs(n_rows)[0].astype(dtype)
    clean = FuzzyCMeans(3, 2, random_state=0).fit(X)
    model = FuzzyCMeans(4, 2, random_state=0).fit(np.insert(X, 77, 1e12, axis=0))
    assert_allclose(model.cluster_centers_[model.labels_[77]], 1e12, rtol=1e-6)
    order = matching(clean, model)
    assert_allclose(model.cluster_centers_[order], clean.cluster_centers_, atol=1e-4)
    rows = with_midpoints(X[:300])
    assert_allclose(model.firing_levels(rows)[:, order], clean.firing_levels(rows), atol=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_all_of_many_blobs_are_found(seed):
    X, truth = make_blobs(
        5000, n_features=8, centers=25, cluster_std=2, center_box=(-100, 100), random_state=seed
    )
    assert_same_partition(FuzzyCMeans(25, 2, random_state=seed).fit_predict(X), truth)


FORMS = {
    "list": np.ndarray.tolist,
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "pandas": pd.DataFrame,
    "pandas-mixed": lambda X: pd.DataFrame(X).astype({0: "Int64", 1: "uint8", 2: "float32"}),
    "polars": lambda X: polars_frame(X, orient="row"),
} | {
    code: lambda X, code=code: X.astype(code)
    for code in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "g", ">f8", ">i4", "O"]
}


@pytest.mark.parametrize("form", FORMS)
def test_any_form_of_input_is_read_as_the_float64_array(make, X, form):
    X = np.round(3 * X + 20)
    given = FORMS[form](X)
    model, other = make().fit(X), make().fit(given)
    assert_identical(other, model)
    for method in ROW_METHODS:
        result = getattr(other, method)(given)
        assert_array_equal(result, getattr(model, method)(X), strict=True)
    assert_array_equal(np.asarray(given, float), X)


def test_booleans_are_read_as_zeros_and_ones(make):
    X = blobs(n_features=12)[0] > 11
    model, other = make().fit(X.astype(float)), make().fit(X)
    assert_identical(other, model)
    assert_array_equal(other.transform(X), model.transform(X.astype(float)), strict=True)


def test_float32_stays_float32(make, X):
    single = X.astype(np.float32)
    model, double = make().fit(single), make().fit(X)
    assert model.cluster_centers_.dtype == model.sigma_.dtype == np.float32
    for method in ("predict", "firing_levels", "transform"):
        for fitted in (model, double):
            assert getattr(fitted, method)(single).dtype == np.float32
            assert getattr(fitted, method)(X).dtype == np.float64
    assert_same_model(double, X, model, single, 1e-4)


@pytest.mark.parametrize("frame", [pd.DataFrame, polars_frame])
@pytest.mark.parametrize("method", ROW_METHODS)
def test_columns_must_be_those_of_the_fit(make, X, frame, method):
    model = make().fit(frame(dict(zip("abcd", X.T, strict=True))))
    assert list(model.feature_names_in_) == list("abcd")
    for names in ("abce", "bacd", "abc"):
        with pytest.raises(ValueError, match="feature names should match"):
            getattr(model, method)(frame(dict(zip(names, X.T, strict=False))))
    with pytest.raises(ValueError, match="3 features"):
        getattr(make().fit(X), method)(X[:, :3])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("value", "cause"), [(np.inf, "inf"), (-np.inf, "inf")])
@pytest.mark.parametrize("place", [(0, 0), (150, 2), (-1, -1)])
@pytest.mark.parametrize("first", [np.nan, 1.0], ids=["after a gap", "complete"])
def test_infinity_is_refused(make, X, dtype, value, cause, place, first):
    X = np.insert(X, 2, 7, axis=1).astype(dtype)  # a constant column is checked like any other
    model = make().fit(X)
    X[0, 1], X[place] = first, value
    for method in ["fit", *ROW_METHODS]:
        with pytest.raises(ValueError, match=cause):
            getattr(model, method)(X)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (np.empty((0, 4)), "0 sample"),
        (np.empty((9, 0)), "0 feature"),
        (np.arange(9.0), "2D array"),
        (np.ones((9, 4, 2)), "dim 3"),
        (np.ones((9, 4), complex), "Complex"),
        ([["a", "b", "c", "d"]] * 9, "string"),
    ],
)
def test_data_that_is_no_table_of_numbers_is_refused(make, X, bad, cause):
    model = make().fit(X)
    for method in ["fit", *ROW_METHODS]:
        with pytest.raises(ValueError, match=cause):
            getattr(model, method)(bad)


@pytest.mark.parametrize(
    "weights",
    [np.r_[-1, np.ones(299)], np.full(300, np.nan), np.zeros(300), np.ones(299), np.ones((300, 2))],
    ids=["negative", "nan", "zero", "short", "2d"],
)
def test_bad_weights_are_refused(make, X, weights):
    with pytest.raises(ValueError, match="sample_weight"):
        make().fit(X, sample_weight=weights)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_cluster", value) for value in (0, 2.5, "3", None, 301)],
        *[("tol_iter", 0), ("error", -1), ("error", np.nan)],
    ],
)
def test_bad_cmeans_parameters_are_refused_by_name(make_cmeans, X, name, value):
    with pytest.raises(ValueError, match=name):
        make_cmeans(**{name: value}).fit(X)


@pytest.mark.parametrize("value", [1, 0.5, np.nan, np.inf, "2", None, 1e4])
def test_a_bad_fuzzy_index_is_refused(make_fuzzy, X, value):
    with pytest.raises(ValueError, match="fuzzy_index"):
        make_fuzzy(fuzzy_index=value).fit(X)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("sigma_scale", value) for value in (0, -1, np.inf, "wide")],
        *[("order", 2), ("order", "1"), ("antecedent", "bell"), ("verbose", -1)],
        *[("n_threads", 0), ("n_threads", 1.5)],
    ],
)
def test_bad_shared_parameters_are_refused_by_name(make, X, name, value):
    with pytest.raises(ValueError, match=name):
        make(**{name: value}).fit(X)


@pytest.mark.parametrize("method", ROW_METHODS)
def test_an_unfitted_model_says_so(make, X, method):
    with pytest.raises(NotFittedError):
        getattr(make(), method)(X)


def test_a_failed_fit_changes_nothing(make, X):
    bad = pd.DataFrame({"other": [1.0, 2.0, 3.0, np.inf]})
    model = make()
    with pytest.raises(ValueError, match="inf"):
        model.fit(bad)
    assert vars(model).keys() == vars(make()).keys()
    expected = model.fit(X).transform(X)
    with pytest.raises(ValueError, match="inf"):
        model.fit(bad)
    assert_array_equal(model.transform(X), expected)


@pytest.mark.parametrize("n_distinct", [1, 2])
def test_fewer_distinct_rows_than_clusters(make_cmeans, X, n_distinct):
    rows = np.tile(X[:n_distinct], (20, 1))
    with pytest.warns(ConvergenceWarning, match="fewer distinct rows.*lower n_cluster"):
        model = make_cmeans(3).fit(rows)
    make_cmeans.check_memberships(model.predict(X))
    assert np.isfinite(model.transform(X)).all()


def test_merged_centres_are_reported():
    X = load_digits().data
    with pytest.warns(ConvergenceWarning, match="merged.*fuzzy_index=2.*lower it") as caught:
        model = FuzzyCMeans(10, 2, random_state=0).fit(X)
    assert caught[0].filename == __file__
    assert np.isfinite(model.transform(X)).all()


def test_one_cluster(make_cmeans, X):
    model = make_cmeans(1).fit(X)
    make_cmeans.check_memberships(model.predict(X))
    assert_allclose(model.transform(X), np.insert(X, 0, 1, axis=1))


def test_as_many_clusters_as_rows(make_cmeans, X):
    model = make_cmeans(7).fit(X[:7])
    assert_allclose(model.cluster_centers_[model.labels_], X[:7], atol=1e-9)
    assert_allclose(model.firing_levels(X[:7]), np.eye(7)[model.labels_])


def test_one_row(make, X):
    model = make(1).fit(X[:1])
    assert_allclose(model.cluster_centers_, X[:1])
    assert_array_equal(model.firing_levels(X), 1)


def test_one_feature(make):
    X, truth = blobs(n_features=1)
    assert_same_partition(make().fit_predict(X), truth)


def test_more_than_2_to_the_31_elements():
    # Overlapping windows on one buffer: a huge matrix that takes next to no memory.
    n_features, n_rows = 1024, 2**21 + 5000
    buffer = np.zeros(n_rows + n_features - 1, np.uint8)
    buffer[2**21 + 2000 :] = 200
    X = np.lib.stride_tricks.sliding_window_view(buffer, n_features)
    start = np.repeat([[0.0], [200.0]], n_features, axis=1)
    model = FuzzyCMeans(2, 2, tol_iter=1, error=0, initial_centers=start).fit(X)
    assert not model.labels_[: 2**21].any()
    assert model.labels_[-3000:].all()
    assert model.cluster_centers_[1].min() > 150


def test_long_double_is_read_as_float64_everywhere(X):
    def answers(dtype):
        rows, y, weights = X.astype(dtype), X[:, 0].astype(dtype), (X[:, 1] ** 2).astype(dtype)
        model = fuzzyc.FuzzyCMeans(3, initial_centers=rows[:3]).fit(rows, sample_weight=weights)
        U, V = model.predict(rows).astype(dtype), model.cluster_centers_.astype(dtype)
        yield from (U, model.transform(rows), fuzzyc.x2xp(rows, U), model.impute(rows))
        yield fuzzyc.compute_variance(rows, U.T, V)
        for form in (sparse.csr_array, da.from_array):
            yield fuzzyc.FuzzyCMeans(3, random_state=0).fit(form(rows)).cluster_centers_
        yield fuzzyc.validity.xie_beni(rows, U, V), fuzzyc.validity.fuzzy_silhouette(rows, U)
        yield fuzzyc.TSKRegressor(n_rules=3, random_state=0).fit(rows, y, weights).predict(rows)
        for dist, data in [("gower", rows), ("precomputed", cdist(X, X).astype(dtype))]:
            medoids = fuzzyc.FuzzyCMedoids(3, dist=dist, random_state=0)
            yield medoids.fit(data, sample_weight=weights).predict(data)
        yield fuzzyc.image.SpatialCMeans(2, random_state=0).fit(rows.reshape(30, -1)).labels_

    for found, expected in zip(answers(np.longdouble), answers(np.float64), strict=True):
        assert_allclose(found, expected, rtol=1e-9, atol=1e-12)
