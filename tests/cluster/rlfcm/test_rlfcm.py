"""The automatic schedule finds the count, and what must not change it does not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from sklearn.datasets import load_iris, load_wine, make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score, homogeneity_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from support import assert_same_partition, blobs, peak_bytes

from fuzzyc import RLFCM
from fuzzyc.cluster.rlfcm import _summary

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def count(X, **fit_params):
    return RLFCM().fit(X, **fit_params).n_clusters_


def grid_of_blobs(side, rows_each):
    centres = 12.0 * np.indices((side, side)).reshape(2, -1).T
    return make_blobs(side * side * rows_each, centers=centres, random_state=0)


@pytest.mark.parametrize(
    "shape", [(30, 2, 3), (300, 1, 4), (400, 200, 5), (2000, 8, 40), (50_000, 5, 12)]
)
def test_separate_blobs(shape):
    X, truth = blobs(*shape)
    assert_same_partition(RLFCM().fit_predict(X), truth)


SHAPES = {
    "flat": lambda rng, k: rng.uniform(-4.5, 4.5, (500, 2)),
    "long": lambda rng, k: rng.normal(size=(300, 2)) * [0.5, 5],
    "heavy tails": lambda rng, k: rng.standard_t(3, (500, 2)),
    "unequal sizes": lambda rng, k: rng.normal(size=([3000, 300, 30][k], 2)),
    "unequal spreads": lambda rng, k: rng.normal(size=(300, 2)) * [0.1, 2, 0.5][k],
    "rings": lambda rng, k: 3 * np.sin(rng.uniform(0, 2 * np.pi, (1000, 1)) + np.r_[0, np.pi / 2]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(shape, rng):
    parts = [SHAPES[shape](rng, k) + np.r_[12 * k, 0] for k in range(3)]
    model = RLFCM().fit(np.vstack(parts))
    assert model.n_clusters_ == 3
    truth = np.repeat(range(3), list(map(len, parts)))
    assert adjusted_rand_score(truth, model.labels_) > 0.95


@pytest.mark.parametrize("n_features", [1, 2, 30])
def test_overlap_that_leaves_almost_no_valley(n_features, rng):
    X = rng.normal(size=(3000, n_features))
    X[::2, 0] += 2.6
    assert count(X) == 2


@pytest.mark.parametrize("n_features", [2, 50])
def test_scattered_noise_is_no_cluster(n_features, rng):
    X, truth = blobs(6000, n_features, 4)
    X[:300] = rng.uniform(X.min(), X.max(), (300, n_features))
    model = RLFCM().fit(X)
    assert model.n_clusters_ == 4
    assert adjusted_rand_score(model.labels_[300:], truth[300:]) > 0.999


def test_real_data():
    assert count(load_iris().data) == count(scale(load_wine().data)) == 3


@pytest.mark.parametrize("cloud", ["normal", "uniform", "laplace"])
def test_one_cloud_is_one_cluster(cloud, rng):
    shapes = [(n, d) for n in (10, 40, 200, 1500) for d in (1, 2, 3, 10, 100)] * 2
    counts = [count(getattr(rng, cloud)(size=shape)) for shape in [*shapes, (30_000, 2)]]
    assert np.mean(np.equal(counts, 1)) >= 0.95


@pytest.mark.parametrize("n_features", [2, 16])
def test_small_distant_cluster(n_features, rng):
    X = rng.normal(size=(200_000, n_features))
    X[:200, 0] += 20
    assert_same_partition(RLFCM().fit_predict(X), np.arange(len(X)) < 200)


@pytest.mark.parametrize("n_rows", [300, 30_000])
def test_a_remote_row_is_a_cluster_of_its_own(n_rows):
    X, truth = blobs(n_rows)
    X[0], truth[0] = 1e12, 3
    assert_same_partition(RLFCM().fit_predict(X), truth)


@pytest.mark.parametrize("n_rows", [1000, 30_000])
@pytest.mark.parametrize("rounded", [False, True])
def test_same_partition_in_any_order_and_units(n_rows, rounded, rng):
    X, _ = make_blobs(n_rows, centers=8, random_state=1)  # overlapping, so borders matter
    X = np.rint(4 * X) if rounded else X
    labels, order = RLFCM().fit_predict(X), rng.permutation(n_rows)
    for changed in (X, X * 1e-9, X * 1e9, X + 1e6, np.c_[np.full(n_rows, 7), X]):
        assert_array_equal(RLFCM().fit_predict(changed[order]), labels[order])


@pytest.mark.parametrize("n_rows", [500, 20_000])
def test_weights_are_copies(n_rows, rng):
    X, _ = make_blobs(n_rows, centers=6, random_state=1)
    weights = rng.integers(0, 5, n_rows)
    weighted, repeated = RLFCM().fit(X, sample_weight=weights), RLFCM().fit(X.repeat(weights, 0))
    assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_)
    assert_allclose(weighted.weights_, repeated.weights_)


@pytest.mark.parametrize("n_features", [1, 2, 5])
def test_repeats_and_rounding_invent_nothing(n_features, rng):
    cloud = rng.normal(size=(3000, n_features))
    assert count(cloud[:200].repeat(50, axis=0)) == 1
    assert count(cloud[:200].repeat(rng.integers(1, 30, 200), axis=0)) == 1
    assert count(np.r_[cloud, np.zeros((500, n_features))]) == 1
    assert count(np.rint(cloud)) == count(np.rint(5 * cloud)) == 1
    assert count(rng.poisson(2, cloud.shape)) == count(rng.integers(6, size=cloud.shape)) == 1


def test_rounding_hides_nothing():
    X, truth = blobs(3000, 1)
    assert_same_partition(RLFCM().fit_predict(np.rint(X)), truth)


def test_a_remote_row_among_rounded_ones():
    assert count(np.c_[[*range(40), 1e25]]) == 2


def test_float32_point_far_from_a_very_tight_cluster():
    X = np.c_[[*np.arange(30) * 1e-30, 1]].astype(np.float32)
    # The weight puts the frame's spread at the far point's scale.
    assert_same_partition(RLFCM().fit_predict(X, sample_weight=[1] * 30 + [15]), X[:, 0] == 1)


def test_repeated_points_are_clusters(X, rng):
    assert count(rng.normal(size=(3, 2)).repeat(50, axis=0)) == 3
    model = RLFCM().fit(np.r_[X, np.full((100, 4), -20)])
    assert_array_equal(np.sort(np.bincount(model.labels_)), [100] * 4)


@pytest.mark.parametrize("rows", [[[1.0, 2.0]], [[1.0, 2.0]] * 40, [[0.0, 1.0], [2.0, 3.0]]])
def test_next_to_no_data(rows):
    model = RLFCM().fit(rows)
    assert_allclose(model.cluster_centers_, [np.mean(rows, axis=0)])
    assert_array_equal(model.predict([[5.0, 5.0]]), [[1]])


@pytest.mark.parametrize("side", [16, 45], ids=["just over", "far over"])
def test_too_many_clusters_give_a_warning(side):
    with pytest.warns(ConvergenceWarning, match="raise max_clusters"):
        RLFCM().fit(grid_of_blobs(side, 30)[0])


def test_raising_max_clusters_finds_them():
    X, truth = grid_of_blobs(22, 30)
    model = RLFCM(max_clusters=600).fit(X)
    assert model.n_clusters_ - 22 * 22 in (0, 1)  # chance leaves a gap in one blob of 30 rows
    assert homogeneity_score(truth, model.labels_) == pytest.approx(1)


def test_memberships_and_objective_are_a_round_mixture(X):
    X = X * np.linspace(1, 1.3, len(X))[:, None]
    model = RLFCM().fit(X)
    variances = model.variances_
    pooled = model.history_["r2"][-1] / 2
    logits = np.log(model.weights_) - X.shape[1] / 2 * np.log(variances / pooled)
    logits = logits - cdist(X, model.cluster_centers_, "sqeuclidean") / (2 * variances)
    assert_allclose(model.predict(X), softmax(logits, axis=1), atol=1e-12)
    assert_allclose(model.objective_, -2 * pooled * logsumexp(logits, axis=1).sum())


def test_attributes(X):
    model = RLFCM().fit(X)
    assert_allclose(model.weights_, np.bincount(model.labels_) / len(X))
    assert {len(column) for column in model.history_.values()} == {model.n_iter_}
    assert model.history_["n_clusters"][-1] == model.n_clusters_ == 3
    assert_array_equal(np.sort(model.piece_labels_), range(3))


def test_picks_the_rules_of_a_tsk_model():
    X, truth = blobs(600, 2, 4)
    y = np.choose(truth, [X[:, 0], -X[:, 1], 5 + 0 * truth, X.sum(axis=1)])
    model = make_pipeline(RLFCM(), Ridge(1e-3)).fit(X[:400], y[:400])
    assert model[0].n_clusters_ == 4
    assert model.score(X[400:], y[400:]) > 0.999


def test_memory_map_in_blocks(tmp_path, monkeypatch):
    X, truth = blobs(400_000, 32)
    np.save(tmp_path / "rows.npy", (4 * X + 50).astype(np.uint8))
    monkeypatch.setattr(_summary, "_BLOCK_ROWS", 150_000)
    model = RLFCM(n_threads=1)
    assert peak_bytes(model.fit, np.load(tmp_path / "rows.npy", mmap_mode="r")) < X.nbytes / 2
    assert_same_partition(model.labels_, truth)


@pytest.mark.parametrize("schedule", ["auto", "paper"])
def test_small_dask_array_equals_memory(schedule, X):
    da = pytest.importorskip("dask.array")
    chunked = RLFCM(schedule=schedule).fit(da.from_array(X, chunks=((7, 0, 193, 100), 4)))
    whole = RLFCM(schedule=schedule).fit(X)
    assert_allclose(chunked.cluster_centers_, whole.cluster_centers_, rtol=1e-9)
    assert_array_equal(chunked.labels_.compute(), whole.labels_)


def test_many_sorted_dask_chunks_keep_a_small_cluster():
    da = pytest.importorskip("dask.array")
    X, truth = blobs(200_000)
    X[:200], truth[:200] = X[:200] % 1 - 30, 3
    order = np.argsort(truth)
    model = RLFCM().fit(da.from_array(X[order], chunks=(9000, 4)))
    assert_same_partition(model.labels_.compute(), truth[order])


@pytest.mark.parametrize(
    "params",
    [{"schedule": "fast"}, {"max_clusters": 0}, {"r1_decay": 0}, {"r2_decay": -1}, {"error": -1}],
    ids=str,
)
def test_bad_parameters_are_named(params, X):
    with pytest.raises(ValueError, match=next(iter(params))):
        RLFCM(**params).fit(X)
