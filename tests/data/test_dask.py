"""Dask arrays: on a cluster of worker processes, and in every shape of chunks."""

import os
import pickle
import signal
import sys
import threading

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import estimator_html_repr
from support import assert_identical, assert_same_partition, blobs, matching

from fuzzyc import FuzzyCMeans
from fuzzyc._kernels import AVAILABLE

LAZY_METHODS = ["predict", "predict_labels", "firing_levels", "transform"]
UNEVEN = ((0, 170, 1, 0, 129, 0), (3, 1))


class Watch:
    """A scheduler that hands graphs on to `get`, and keeps what comes back."""

    def __init__(self, get):
        self.get, self.results = get, []
        self.before_each = lambda: None

    def __call__(self, graph, keys, **options):
        self.before_each()
        self.results.append(self.get(graph, keys, **options))
        return self.results[-1]

    def __reduce__(self):
        return str, ("sync",)  # what a restarted worker inherits as its scheduler


@pytest.fixture(scope="module")
def client():
    # Workers differ from this process in their instruction set, and would be allowed threads.
    environment = {"FUZZYC_SIMD": AVAILABLE[0], "OMP_NUM_THREADS": "4"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health page, on any port
            env=environment,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def cluster(client):
    with client.as_current(), dask.config.set(scheduler=(watch := Watch(client.get))):
        yield watch


@pytest.fixture
def local():
    with dask.config.set(scheduler=(watch := Watch(dask.get))):
        yield watch


def assert_equal_fits(model, expected):
    order = matching(expected, model)
    assert_allclose(model.cluster_centers_[order], expected.cluster_centers_, atol=1e-9, rtol=0)
    assert_allclose(model.sigma_[order], expected.sigma_, rtol=1e-9)
    assert model.objective_ == pytest.approx(expected.objective_, rel=1e-9)
    assert_array_equal(np.append(order, -1)[expected.labels_], model.labels_)


def test_a_fit_on_uneven_and_empty_chunks_equals_the_fit_in_memory(make, X, cluster):
    chunked = da.from_array(X, UNEVEN)
    model = make().fit(chunked)
    assert_equal_fits(model, make().fit(X))
    assert model.score(chunked) == pytest.approx(model.score(X), rel=1e-9)
    for method in LAZY_METHODS:
        result = getattr(model, method)(chunked).compute()
        assert_allclose(result, getattr(model, method)(X), atol=1e-9)


def test_chunks_of_unknown_size_from_parquet(make, X, cluster, tmp_path):
    frame = pd.DataFrame(X, columns=list("abcd"))
    for number, (start, stop) in enumerate([(0, 200), (200, 200), (200, 300)]):
        frame[start:stop].to_parquet(tmp_path / f"{number}.parquet")
    chunked = dd.read_parquet(tmp_path).to_dask_array()
    model = make().fit(chunked)
    assert np.isnan(chunked.shape[0])
    assert_equal_fits(model, make().fit(X))
    assert_allclose(model.transform(chunked).compute(), model.transform(X), atol=1e-9)
    assert model.score(chunked) == pytest.approx(model.score(X), rel=1e-9)


def test_workers_use_their_own_build_and_one_thread_and_return_no_rows(make, client, cluster):
    X, truth = blobs(3000, 8)
    chunked = client.persist(da.tile(da.from_array(X), (100, 1)).rechunk((75_000, -1)))
    model = make(tol_iter=3, error=0, n_threads=4).fit(chunked)
    assert len(pickle.dumps(cluster.results)) < chunked.nbytes / 10
    assert_same_partition(model.predict_labels(X), truth)

    def report():
        builds = {name.split("_")[2] for name in sys.modules if "fuzzyc._kernels.pass_" in name}
        return builds, [t.name for t in threading.enumerate() if t.name.startswith("fuzzyc")]

    assert list(client.run(report).values()) == [({AVAILABLE[0]}, [])] * 2


def test_inf_in_one_chunk_gives_the_usual_error(make, X, cluster):
    model, spoilt = make().fit(X), X.copy()
    spoilt[250, 1] = np.inf
    chunked = da.from_array(spoilt, (100, -1))
    with pytest.raises(ValueError, match="Input X contains inf"):
        model.fit(chunked)
    with pytest.raises(ValueError, match="Input X contains inf"):
        model.predict(chunked).compute()


def test_killing_a_worker_during_a_fit_changes_nothing(make, X, client, cluster):
    chunked = client.persist(da.from_array(X, (50, -1)) + 0)
    expected = make(tol_iter=3, error=0).fit(chunked)
    midway = len(cluster.results) + len(cluster.results) // 2
    holder = next(iter(client.who_has(chunked).values()))[0]
    victim = client.run(os.getpid)[holder]

    def kill_midway():
        if len(cluster.results) == midway:
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))

    cluster.before_each = kill_midway
    assert_identical(make(tol_iter=3, error=0).fit(chunked), expected)
    client.wait_for_workers(2, timeout=60)
    assert victim not in client.run(os.getpid).values()


def test_workers_never_receive_the_estimator(make, X, cluster, monkeypatch):
    def refuse(*_):
        pytest.fail("The estimator was pickled.")

    monkeypatch.setattr(make.kind, "__reduce_ex__", refuse)
    chunked = da.from_array(X, (150, -1))
    model = make(tol_iter=1, error=0).fit(chunked)
    assert_array_equal(dask.compute(model.labels_, model.transform(chunked))[0], model.labels_)


def test_outputs_are_lazy_and_say_what_they_will_hold(make, X, local):
    chunked = da.from_array(X.astype(np.float32), (70, 2))
    model = make().fit(chunked)
    n_computed = len(local.results)
    outputs = [model.labels_, *(getattr(model, method)(chunked) for method in LAZY_METHODS)]
    for look in (repr, estimator_html_repr, clone, pickle.dumps):
        look(model)
    assert len(local.results) == n_computed

    expected = [model.predict_labels(X.astype(np.float32))]
    expected += [getattr(model, method)(X.astype(np.float32)) for method in LAZY_METHODS]
    model.fit(-X)  # what was asked for stays that of the first fit
    for output, values in zip(outputs, expected, strict=True):
        assert isinstance(output, da.Array)
        assert (output.shape, output.dtype) == (values.shape, values.dtype)
        assert_allclose(output.compute(), values, atol=1e-4)


def test_a_pickle_leaves_out_lazy_labels_and_so_the_data(make, X, local):
    model = make().fit(da.from_array(X, (100, -1)))
    stored = pickle.dumps(model)
    assert b"dask" not in stored
    assert not hasattr(pickle.loads(stored), "labels_")
    assert_array_equal(pickle.loads(stored).predict_labels(X), model.labels_)


@pytest.mark.parametrize(
    "form", [np.asarray, lambda w: da.from_array(w, 37)], ids=["numpy", "dask"]
)
def test_weights(make, X, local, form):
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    weights[170] = 0  # a whole chunk
    chunked = da.from_array(X, UNEVEN)
    model = make().fit(chunked, sample_weight=form(weights))
    assert_equal_fits(model, make().fit(X, sample_weight=weights))
    expected = model.score(X, sample_weight=weights)
    assert model.score(chunked, sample_weight=form(weights)) == pytest.approx(expected, rel=1e-9)
    for bad in (-weights, weights[1:], 0 * weights, np.nan * weights, np.ones((300, 2))):
        with pytest.raises(ValueError, match="sample_weight"):
            model.fit(chunked, sample_weight=form(bad))


@pytest.mark.parametrize("start", ["random", "init", "initial_centers"])
def test_many_rows_in_many_chunks_from_the_same_start(make_cmeans, local, start):
    X, truth = blobs(20_000)
    if start == "random":
        X[:3] += 5000  # missed by the first sample, so that seeding draws a second
    params = {
        "random": {},
        "init": {"init": np.eye(3)[truth].T + 0.1},
        "initial_centers": {"initial_centers": X[np.unique(truth, return_index=True)[1]] + 0.5},
    }[start]
    model = make_cmeans(tol_iter=3, error=0, **params)
    assert_equal_fits(clone(model).fit(da.from_array(X, (1100, -1))), model.fit(X))


@pytest.mark.parametrize("dist", ["cosine", "mahalanobis", "jaccard", lambda x, v: max(abs(x - v))])
def test_other_metrics(X, local, dist):
    X = X > 12 if dist == "jaccard" else X
    model = FuzzyCMeans(3, 1.2, tol_iter=3, error=0, dist=dist, random_state=0)
    assert_equal_fits(clone(model).fit(da.from_array(X, UNEVEN)), model.fit(X))


def test_the_domain_of_a_metric_is_checked_in_every_chunk(X, local):
    model = FuzzyCMeans(3, dist="jensenshannon", random_state=0).fit(X + 9)
    chunked = da.from_array(np.vstack([X + 9, -X[:1]]), (100, -1))
    with pytest.raises(ValueError, match="negative"):
        model.predict(chunked).compute()
    with pytest.raises(ValueError, match="negative"):
        model.fit(chunked)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda X: X[:, 0], "2D"),
        (lambda X: X[:0], "0 sample"),
        (lambda X: X[X[:, 0] > 99], "0 sample"),
        (lambda X: X.astype(complex), "Complex"),
        (lambda X: X.map_blocks(sparse.csr_array), "dense"),
        (dd.from_dask_array, "to_dask_array"),
    ],
)
def test_bad_arrays_are_refused(X, local, spoil, cause):
    model = FuzzyCMeans(3, random_state=0).fit(X)
    for method in (model.fit, model.score):
        with pytest.raises(ValueError, match=cause):
            method(spoil(da.from_array(X, (100, -1))))


def test_another_number_of_features_is_refused_at_once(make, X):
    with pytest.raises(ValueError, match="3 features"):
        make().fit(X).predict(da.from_array(X[:, :3]))
