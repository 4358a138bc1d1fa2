"""FuzzyCMeans.partial_fit."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_sample_image, make_blobs
from sklearn.metrics import adjusted_rand_score

from fuzzyc import EntropyCMeans, FuzzyCMeans


def stream(model, X, size):
    for start in range(0, X.shape[0], size):
        model.partial_fit(X[start : start + size])
    return model


def overlapping(n_rows=30_000, n_features=5):
    return make_blobs(n_rows, n_features, centers=6, cluster_std=3, random_state=0)[0]


def shuffled_pixels():
    pixels = load_sample_image("china.jpg").reshape(-1, 3)
    return np.random.default_rng(0).permutation(pixels)[:60_000]


@pytest.mark.parametrize("size", [25, 1000, 10_000])
@pytest.mark.parametrize("data", [overlapping, shuffled_pixels])
def test_one_pass_comes_within_a_hundredth_of_the_full_fit(data, size):
    X = data()
    full = FuzzyCMeans(6, 2, n_init=3, random_state=0).fit(X)
    streamed = stream(FuzzyCMeans(6, 2, random_state=0), X, size)
    assert -streamed.score(X) <= 1.01 * full.objective_


def test_later_batches_improve_the_centres_and_widths():
    X = overlapping(200_000)
    early = stream(FuzzyCMeans(6, 2, random_state=0), X[:5000], 1000)
    late = stream(FuzzyCMeans(6, 2, random_state=0), X, 1000)
    full = FuzzyCMeans(6, 2, initial_centers=late.cluster_centers_).fit(X)
    excess = [-model.score(X) / full.objective_ - 1 for model in (early, late)]
    assert excess[1] < excess[0] / 5
    assert_allclose(late.sigma_, full.sigma_, rtol=0.02)


def test_the_model_works_between_batches_of_any_size():
    X, model, start = overlapping(), FuzzyCMeans(6, random_state=0), 0
    for size in [6, 1, 1, 40, 5000, 1, 300]:
        batch = X[start : start + size]
        model.partial_fit(batch)
        start += size
        assert_array_equal(model.labels_, model.predict(batch).argmax(axis=1))
        assert model.objective_ == pytest.approx(-model.score(batch))
        assert np.isfinite(model.transform(batch)).all()


def test_memory_stops_growing():
    X, model, sizes = overlapping(300_000), FuzzyCMeans(6, random_state=0), []
    for part in np.split(X, 30):
        sizes.append(len(pickle.dumps(stream(model, part, 500))))
    assert max(sizes) < X[:11_000].nbytes


@pytest.mark.parametrize("pause", [1000, 10_000])
def test_a_pickled_model_continues_to_the_same_result(pause):
    X = overlapping()
    model = stream(FuzzyCMeans(6), X[:pause], 500)
    copy = pickle.loads(pickle.dumps(model))
    for each in (model, copy):
        stream(each, X[pause:], 500)
    assert_array_equal(copy.cluster_centers_, model.cluster_centers_)
    assert_array_equal(copy.sigma_, model.sigma_)


@pytest.mark.parametrize("pause", [1000, 10_000])
@pytest.mark.parametrize("bad", [np.full((9, 5), np.inf), np.ones((9, 4)), np.ones((0, 5))])
def test_a_refused_batch_changes_nothing(pause, bad):
    model = stream(FuzzyCMeans(6, random_state=0), overlapping()[:pause], 500)
    before = pickle.dumps(model)
    with pytest.raises(ValueError, match=r"inf|features|0 sample"):
        model.partial_fit(bad)
    assert pickle.dumps(model) == before


def test_the_caller_may_reuse_its_buffer():
    X, buffer, model = overlapping(8000), np.empty((500, 5)), FuzzyCMeans(6, random_state=0)
    for batch in np.split(X, 16):
        buffer[:] = batch
        model.partial_fit(buffer)
    expected = stream(FuzzyCMeans(6, random_state=0), X, 500)
    assert_array_equal(model.cluster_centers_, expected.cluster_centers_)


def test_it_continues_from_fit_and_a_weight_acts_as_copies():
    X = overlapping()
    weights = np.arange(300) % 3
    weighted, repeated = (FuzzyCMeans(6, random_state=0).fit(X[:2000]) for _ in range(2))
    start = weighted.cluster_centers_
    weighted.partial_fit(X[-300:], sample_weight=weights)
    repeated.partial_fit(X[-300:].repeat(weights, axis=0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-12)
    assert 0 < np.abs(weighted.cluster_centers_ - start).max() < 0.5


def test_sparse_batches_equal_dense_ones():
    X = overlapping(8000).clip(0)
    dense, thin = (
        stream(FuzzyCMeans(4, random_state=0), rows, 500) for rows in (X, sparse.csr_array(X))
    )
    assert thin.score(X) == pytest.approx(dense.score(X), rel=1e-6)


def test_a_feature_that_starts_to_vary_starts_to_count():
    X = overlapping(12_000)
    X[:6000, 0] = 1
    model = stream(FuzzyCMeans(6, random_state=0), X, 1000)
    gaps = (X[-50:, None] - model.cluster_centers_) / model.sigma_
    assert np.ptp(model.cluster_centers_[:, 0]) > 1
    assert_allclose(model.firing_levels(X[-50:]), softmax(-(gaps**2).sum(axis=2) / 2, axis=1))


@pytest.mark.parametrize("size", [150, 2000, 20_000])
@pytest.mark.parametrize("data", [overlapping, shuffled_pixels])
def test_a_sorted_stream_comes_within_a_twentieth_of_the_full_fit(data, size):
    X = data()
    streamed = stream(FuzzyCMeans(6, random_state=0), X[np.argsort(X[:, 0])], size)
    assert streamed.fuzzy_index_ > 1.3
    full = FuzzyCMeans(6, streamed.fuzzy_index_, random_state=0).fit(X)  # J compares at one m only
    assert -streamed.score(X) <= 1.05 * full.objective_


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "model",
    [FuzzyCMeans(3), FuzzyCMeans(3, dist="cosine"), EntropyCMeans(3)],
    ids=["euclidean", "cosine", "entropy"],
)
@pytest.mark.parametrize("begin", ["partial_fit", "fit"])
def test_groups_that_come_late_get_their_centres(model, form, begin):
    places = [[30, 0, 0], [0, 30, 0], [0, 0, 900]]
    X, truth = make_blobs([20_000, 9000, 40], centers=places, shuffle=False, random_state=0)
    model = clone(model).set_params(random_state=0)
    getattr(model, begin)(form(X[:10_000]))
    labels = stream(model, form(X[10_000:]), 1000).predict_labels(X)
    assert adjusted_rand_score(truth, labels) > 0.99 and len(set(labels)) == 3


@pytest.mark.parametrize("dist", ["seuclidean", "mahalanobis"])
def test_scales_keep_learning(dist):
    X = make_blobs(40_000, centers=[[20, 0], [32, 0], [20, 12], [32, 12]], random_state=0)[0]
    X[:5000, 0] = 26 + X[:5000, 0] / 1e6
    full, streamed = FuzzyCMeans(4, dist=dist, random_state=0), FuzzyCMeans(4, dist=dist)
    stream(streamed.set_params(random_state=0), X, 500)
    assert streamed.score(X) == pytest.approx(full.fit(X).score(X), rel=0.05)


@pytest.mark.parametrize(
    "change", [{"fuzzy_index": 1.2}, {"dist": "cityblock"}, {"sigma_scale": 9}]
)
def test_changed_parameters_take_effect(change):
    X = overlapping()
    model = stream(FuzzyCMeans(6, 1.5, random_state=0), X, 1000).set_params(**change)
    expected = clone(model).fit(X)
    assert model.partial_fit(X[:100]).score(X) == pytest.approx(expected.score(X), rel=0.02)
    assert (model.fuzzy_index_, model.sigma_scale_) == (
        expected.fuzzy_index_,
        expected.sigma_scale_,
    )


@pytest.mark.parametrize("change", [{"n_cluster": 5}, {"initial_centers": np.eye(6, 5)}])
def test_a_changed_start_is_refused(change):
    model = FuzzyCMeans(6, random_state=0).partial_fit(X := overlapping(900)).set_params(**change)
    with pytest.raises(ValueError, match=f"{next(iter(change))} has changed"):
        model.partial_fit(X)


def test_assigned_centres_are_continued_from():
    model = stream(FuzzyCMeans(6, random_state=0), X := overlapping(), 1000)
    model.cluster_centers_ = reordered = model.cluster_centers_[::-1].tolist()
    assert_allclose(model.partial_fit(X[:50]).cluster_centers_, reordered, atol=0.1)
    model.cluster_centers_ = np.zeros((2, 5))
    with pytest.raises(ValueError, match="cluster_centers_ must have shape"):
        model.partial_fit(X[:50])


def test_fit_keeps_no_row():
    X = overlapping(500)
    assert X[7].tobytes() not in pickle.dumps(FuzzyCMeans(6).partial_fit(X).fit(X))
