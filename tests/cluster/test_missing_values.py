"""Models on tables with gaps, in every form in which users hold them."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import reference
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score, nan_euclidean_distances, silhouette_score
from support import (
    assert_identical,
    assert_same_partition,
    blobs,
    matching,
    peak_bytes,
    polars,
    polars_frame,
    with_gaps,
)

from fuzzyc import (
    RLFCM,
    EntropyCMeans,
    FuzzyCMeans,
    GustafsonKessel,
    NoiseCMeans,
    PossibilisticCMeans,
    compute_variance,
    validity,
    x2xp,
)

COMPLETE, TRUTH = blobs(600, 6)
GAPPY = with_gaps(COMPLETE)
GAPS = np.isnan(GAPPY)
each_metric = pytest.mark.parametrize("dist", ["euclidean", "seuclidean", "cosine", "correlation"])

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def fcm(**params):
    return FuzzyCMeans(3, random_state=0, **params)


def profiles(n_rows=900):
    """Three shapes, each at many levels and sizes."""
    rng = np.random.default_rng(0)
    truth = np.arange(n_rows) % 3
    shapes = np.sin(np.linspace(0, 6, 12) + 2 * truth[:, None]) + rng.normal(0, 0.05, (n_rows, 12))
    return rng.uniform(1, 9, (n_rows, 1)) * shapes, truth


@pytest.mark.parametrize("m", [1.3, 2])
def test_the_fit_is_hathaway_and_bezdeks(m):
    X = with_gaps(np.random.default_rng(0).normal(size=(400, 4)) * [3, 2, 1, 1], 0.25)
    V = start = np.array([[-2.0, 0, 0, 0], [2, 1, 0, 0], [2, -1, 0, 0]])
    for _ in range(1500):
        U = reference.memberships(reference.partial_squared_distances(X, V), m)
        V = reference.observed_means(X, U**m)
    model = FuzzyCMeans(3, m, 1, initial_centers=start, error=1e-10).fit(X)
    assert_allclose(model.cluster_centers_, V, atol=1e-6)
    assert_allclose(model.predict(X), U, atol=1e-6)
    assert (np.diff(model.objective_history_) <= 1e-12 * model.objective_).all()
    sigma = np.sqrt(reference.observed_variances(X, U, V))
    assert_allclose(model.sigma_, sigma, rtol=1e-5)
    assert_allclose(compute_variance(X, U.T, V), sigma)
    levels = softmax(-reference.partial_squared_distances(X, V, sigma) / 2, axis=1)
    assert_allclose(model.firing_levels(X), levels, atol=1e-5)
    assert_allclose(
        model.impute(X), np.where(np.isnan(X), reference.centres(V, U.T, m), X), atol=1e-5
    )


def test_seuclidean_learns_each_variance_from_the_observed_values():
    X = GAPPY * [1, 10, 100, 1, 1, 0.01]
    model, deviations = fcm(dist="seuclidean").fit(X), np.nanstd(X, axis=0, ddof=1)
    squared = reference.partial_squared_distances(X, model.cluster_centers_, deviations)
    assert_allclose(model.predict(X), reference.memberships(squared, model.fuzzy_index_), atol=1e-9)


@pytest.mark.parametrize("dist", ["cosine", "correlation"])
def test_shapes_are_found_and_filled_at_each_rows_own_size(dist):
    X, truth = profiles()
    X = X + (dist == "correlation") * np.arange(len(X))[:, None]
    model = fcm(dist=dist).fit(gappy := with_gaps(X))
    assert_same_partition(model.labels_, truth)
    assert np.abs(model.impute(gappy) - X).max() < 2  # the largest rows swing by 9


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_every_model_finds_the_clusters(make_gappy, dtype):
    X = GAPPY.astype(dtype)
    model = make_gappy().fit(X)
    assert_same_partition(model.labels_, TRUTH)
    complete = make_gappy().fit(COMPLETE)
    order = matching(model, complete)
    assert_allclose(model.cluster_centers_, complete.cluster_centers_[order], atol=0.3)
    assert_allclose(model.sigma_, complete.sigma_[order], rtol=0.25)
    make_gappy.check_memberships(model.predict(X))
    assert_array_equal(model.predict_labels(X), model.labels_)
    assert model.score(X) == pytest.approx(-model.objective_)
    assert model.impute(X).dtype == dtype
    assert np.abs(model.impute(X) - COMPLETE).max() < 4.5
    assert_allclose(model.transform(X), x2xp(model.impute(X), model.firing_levels(X)), atol=0.1)


def test_many_clusters_are_seeded_well_although_no_row_is_complete():
    rng = np.random.default_rng(0)
    truth = np.arange(6000) % 30
    X = with_gaps(rng.normal(0, 4, (30, 40))[truth] + rng.normal(size=(6000, 40)), 0.4)
    for model in (FuzzyCMeans(30, random_state=0), RLFCM()):
        assert_same_partition(model.fit(X).labels_, truth)


def test_a_cluster_may_lack_a_column_altogether(make_gappy):
    X = np.where((TRUTH == 0)[:, None] & (np.arange(6) == 2), np.nan, COMPLETE)
    model = make_gappy().fit(X)
    assert_same_partition(model.labels_, TRUTH)
    assert model.sigma_.min() > 0.3


def test_a_column_may_be_almost_empty(make_gappy):
    X, truth = blobs(20_000)
    X[np.arange(len(X)) % 3001 != 7, 0] = np.nan
    assert adjusted_rand_score(make_gappy().fit(X).labels_, truth) > 0.97


@pytest.mark.parametrize("n_rows", [600, 12_000])
def test_blank_rows_belong_nowhere_and_change_nothing(make_gappy, n_rows):
    X = with_gaps(blobs(n_rows, 6)[0])
    padded = np.insert(X, np.arange(0, n_rows, 2).repeat(3), np.nan, axis=0)
    blank = np.isnan(padded).all(axis=1)
    model, expected = make_gappy().fit(padded), make_gappy().fit(X)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, atol=1e-6)
    assert_allclose(model.sigma_, expected.sigma_, rtol=1e-6)
    assert model.objective_ == pytest.approx(expected.objective_)
    assert (model.labels_[blank] == -1).all()
    assert_array_equal(model.labels_[~blank], expected.labels_)
    for method in (model.predict, model.firing_levels, model.transform, model.impute):
        assert_array_equal(np.isnan(result := method(padded)), np.resize(blank, result.T.shape).T)


def test_a_constant_column_has_no_effect_whatever_it_lacks(make_gappy):
    X = np.r_[GAPPY, np.full((5, 6), np.nan)]
    wider = np.c_[X, np.where(np.arange(len(X)) % 3, 7.0, np.nan)]
    model, expected = make_gappy().fit(wider), make_gappy().fit(X)
    order = matching(expected, FuzzyCMeans.from_centers(model.cluster_centers_[:, :6]))
    assert_allclose(model.predict(wider)[:, order], expected.predict(X), atol=1e-3)


@pytest.mark.parametrize("change", [lambda X: X * 1e150, lambda X: X * 1e-150, lambda X: X + 1e9])
def test_units_do_not_matter(make_gappy, change):
    U = make_gappy().fit(change(GAPPY)).predict(change(GAPPY))
    assert_allclose(U, make_gappy().fit(GAPPY).predict(GAPPY), atol=1e-4)


@each_metric
def test_a_far_row_with_a_gap(dist):
    U = fcm(dist=dist).fit(GAPPY).predict([[1e308, np.nan, -1e308, 0, 0, 0]])
    assert U.sum() == pytest.approx(1)


def test_threads_do_not_change_a_bit(make_gappy):
    X = blobs(60_000, 8)[0]
    X[25_000:] = with_gaps(X[25_000:])
    assert_identical(*(make_gappy(n_threads=n).fit(X) for n in (1, 3)))


def test_a_weight_is_a_number_of_copies():
    weights, start = np.arange(600) % 3, COMPLETE[np.unique(TRUTH, return_index=True)[1]]
    model = fcm(fuzzy_index=2, initial_centers=start, error=1e-12)
    expected = model.fit(GAPPY.repeat(weights, axis=0)).cluster_centers_
    assert_allclose(model.fit(GAPPY, sample_weight=weights).cluster_centers_, expected)


def objects(X, mark):
    return np.where(np.isnan(X), np.array(mark, object), X)


WHOLE = np.round(10 * GAPPY)
FORMS = {
    "masked": lambda X: np.ma.array(np.nan_to_num(X, nan=np.inf), mask=GAPS),
    "masked integers": lambda X: np.ma.array(np.nan_to_num(X).astype(int), mask=GAPS),
    "masked rows": lambda X: list(np.ma.masked_invalid(X)),
    "None": lambda X: objects(X, None).tolist(),
    "NA in a list": lambda X: objects(X, pd.NA).tolist(),
    "NA among objects": lambda X: pd.DataFrame(objects(X, pd.NA)),
    "nullable": lambda X: pd.DataFrame(X).astype("Int64"),
    "Arrow": lambda X: pd.DataFrame(X).astype("Float64").astype("double[pyarrow]"),
    "polars": lambda X: polars_frame(X, nan_to_null=True).cast(polars().Int32),
    "xarray": xr.DataArray,
    "by columns": np.asfortranarray,
    "Dask": lambda X: da.from_array(X, (170, -1)),
    "masked Dask": lambda X: da.ma.masked_invalid(da.from_array(X, (170, -1))),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_mark_of_a_gap_is_nan(form):
    model, expected = fcm().fit(X := form(WHOLE)), fcm().fit(WHOLE)
    assert_allclose(model.cluster_centers_, expected.cluster_centers_)
    assert_allclose(model.predict(X), expected.predict(WHOLE), atol=1e-12)
    assert_allclose(np.asarray(model.impute(X)), expected.impute(WHOLE))
    assert_allclose(fcm().partial_fit(X).cluster_centers_, expected.cluster_centers_)


def test_a_memory_map_is_not_copied(tmp_path):
    np.save(path := tmp_path / "X.npy", with_gaps(blobs(200_000, 30)[0]))
    X = np.load(path, mmap_mode="r")
    assert peak_bytes(fcm().fit, X) < X.nbytes / 5  # a sample may hold a tenth of the rows


def test_dask_chunks_may_be_blank_or_lack_a_column(make_gappy):
    X = with_gaps(blobs(9000, 6)[0]).copy()
    X[:1000], X[1000:2000, 3] = np.nan, np.nan
    model, expected = make_gappy().fit(lazy := da.from_array(X, (1000, -1))), make_gappy().fit(X)
    centres = expected.cluster_centers_[matching(model, expected)]
    assert_allclose(model.cluster_centers_, centres, atol=0.02)
    assert (model.labels_[:1000] == -1).all().compute()
    assert isinstance(model.impute(lazy), da.Array)


def test_impute_keeps_a_frames_labels():
    frame = pd.DataFrame(GAPPY, np.arange(600)[::-1], list("abcdef"))
    filled = fcm().fit(frame).impute(frame)
    pd.testing.assert_frame_equal(filled.mask(GAPS), frame)
    assert filled.notna().all(axis=None)
    frame = polars().from_pandas(frame)
    assert fcm().fit(frame).impute(frame).columns == frame.columns


@pytest.mark.parametrize(
    "model",
    [fcm(), fcm(dist="seuclidean"), fcm(dist="correlation"), EntropyCMeans(3, random_state=0)],
)
@pytest.mark.parametrize("first", [blobs(300, 6)[0], GAPPY], ids=["complete", "gappy"])
def test_a_stream_ends_where_a_fit_does(model, first):
    X = with_gaps(blobs(12_000, 6)[0], seed=1).copy()
    X[5000:5500, 2], X[6000:6500] = np.nan, np.nan
    streamed = pickle.loads(pickle.dumps(model)).partial_fit(first)
    for batch in [*X[:20, None], *np.split(X, 24)]:
        streamed.partial_fit(batch)
        assert_array_equal(streamed.labels_ < 0, np.isnan(batch).all(axis=1))
    whole = pickle.loads(pickle.dumps(model)).fit(X)
    order = matching(streamed, whole)
    assert_allclose(streamed.cluster_centers_, whole.cluster_centers_[order], atol=0.4)
    assert_allclose(whole.partial_fit(X[:500]).sigma_[order], streamed.sigma_, rtol=0.3)


def test_noise_is_told_from_rows_with_gaps():
    far = with_gaps(np.random.default_rng(0).uniform(200, 900, (20, 6)))
    labels = NoiseCMeans(3, random_state=0).fit_predict(np.r_[GAPPY, far])
    assert (labels[600:] == -1).all()
    assert_same_partition(labels[:600], TRUTH)


def test_a_row_that_is_typical_of_nothing_is_still_filled():
    model = PossibilisticCMeans(3, 1.01, random_state=0).fit(GAPPY)
    row = np.array([[np.nan, *[1e9] * 5]])
    assert not model.predict(row).any()
    assert model.impute(row)[0, 0] == model.cluster_centers_[model.predict_labels(row)[0], 0]


def test_an_empty_column_is_named(make_gappy):
    frame = pd.DataFrame(GAPPY, columns=list("abcdef"))
    with pytest.raises(ValueError, match=r"nothing observed.* column 'c'"):
        make_gappy().fit(frame.assign(c=np.nan))
    with pytest.raises(ValueError, match=r"nothing observed.* column 'c'"):
        make_gappy().fit(frame, sample_weight=GAPS[:, 2])
    with pytest.raises(ValueError, match="nothing is observed"):
        make_gappy().fit(np.full((9, 2), np.nan))


def test_blank_rows_are_not_rows_to_cluster():
    with pytest.raises(ValueError, match="n_samples=2"):
        fcm().fit([[0, 1], [1, 0], [None, None]])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (GustafsonKessel(3), "GustafsonKessel"),
        (fcm(dist="cityblock"), "dist='cityblock'"),
        (fcm(dist="mahalanobis"), "dist='mahalanobis'"),
    ],
)
def test_what_cannot_take_gaps_says_so_and_what_to_do(model, cause):
    frame = pd.DataFrame(COMPLETE, columns=list("abcdef"))
    for method in (model.fit(frame).predict, model.transform, model.impute, model.fit):
        with pytest.raises(ValueError, match=f"NaN in column 'b'.*{cause} cannot.*impute"):
            method(frame.assign(b=GAPPY[:, 1]))


def test_a_sparse_matrix_has_no_gaps():
    with pytest.raises(ValueError, match="pass a dense array"):
        fcm().fit(sparse.csr_array(GAPPY))


@pytest.mark.parametrize("index", validity.GREATER_IS_BETTER)
def test_indices_are_near_those_of_the_complete_table_and_skip_blank_rows(index):
    model, score = fcm(fuzzy_index=1.5).fit(GAPPY), validity.scorer(index)
    assert score(model, GAPPY) == pytest.approx(score(model, COMPLETE), rel=0.08, abs=2e-4)
    padded = np.insert(GAPPY, [0, 5, 5], np.nan, axis=0)
    assert score(model, padded) == pytest.approx(score(model, GAPPY))


def test_the_silhouette_uses_partial_distances():
    X = np.c_[COMPLETE[:, 0], GAPPY[:, 1:]]  # so that every pair has a column in common
    expected = silhouette_score(nan_euclidean_distances(X), TRUTH, metric="precomputed")
    assert validity.fuzzy_silhouette(X, np.eye(3)[TRUTH]) == pytest.approx(expected)


def test_a_sweep_finds_the_count():
    table = validity.sweep(with_gaps(COMPLETE, 0.4), range(2, 6), random_state=0)
    assert table["n_cluster"][
        [table["fuzzy_silhouette"].argmax(), table["xie_beni"].argmin()]
    ].tolist() == [3, 3]
