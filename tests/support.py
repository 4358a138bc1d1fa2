"""Factories, data and assertions that several test files use."""

import inspect
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist


def polars():
    """The module, which has no wheels for free-threaded Python."""
    return pytest.importorskip("polars")


def polars_frame(*data, **options):
    return polars().DataFrame(*data, **options)


class Factory:
    """Builds a seeded clusterer, leaving out the settings that its class does not have."""

    OPTIONAL = ("n_cluster", "fuzzy_index", "random_state", "tol_iter", "error", "initial_centers")

    def __init__(self, kind, *, sums_to_one=True, **defaults):
        self.kind, self.sums_to_one, self.defaults = kind, sums_to_one, defaults

    def takes(self, name):
        return name in inspect.signature(self.kind).parameters

    def __call__(self, n_cluster=3, **params):
        params = {"n_cluster": n_cluster, "random_state": 0, **self.defaults, **params}
        absent = {name for name in self.OPTIONAL if not self.takes(name)}
        return self.kind(**{name: params[name] for name in params.keys() - absent})

    def check_memberships(self, U):
        assert ((U >= 0) & (U <= 1)).all()
        if self.sums_to_one:
            assert_allclose(U.sum(axis=1), 1, rtol=100 * np.finfo(U.dtype).eps)


def blobs(n_rows=300, n_features=4, n_blobs=3, seed=0):
    """Unit Gaussians at least 12 apart in every feature, and each row's blob."""
    rng = np.random.default_rng(seed)
    centres = 12.0 * np.array([rng.permutation(n_blobs) for _ in range(n_features)]).T
    truth = rng.permutation(n_rows) % n_blobs
    return centres[truth] + rng.normal(size=(n_rows, n_features)), truth


def with_gaps(X, share=0.15, seed=0):
    """A read-only copy with NaN at random, but one value kept in each row."""
    rng = np.random.default_rng(seed)
    hidden = rng.random(X.shape) < share
    hidden[np.arange(len(X)), rng.integers(X.shape[1], size=len(X))] = False
    result = np.where(hidden, np.nan, X)
    result.flags.writeable = False
    return result


def unaligned(array):
    """A copy at an odd address."""
    result = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    result[:] = array
    return result


def matching(model, other):
    """For each cluster of `model`, the nearest cluster of `other`."""
    return cdist(model.cluster_centers_, other.cluster_centers_).argmin(axis=1)


def assert_same_partition(labels, truth):
    """Rows given to the noise class aside, which must be few."""
    kept = np.asarray(labels) >= 0
    assert kept.mean() > 0.9
    pairs = np.unique(np.column_stack([labels, truth])[kept], axis=0)
    assert len(pairs) == len(set(pairs[:, 0])) == len(set(truth))


def assert_identical(model, other):
    for name in ("cluster_centers_", "sigma_", "labels_", "objective_", "objective_history_"):
        assert_array_equal(getattr(model, name), getattr(other, name), err_msg=name)


def peak_bytes(function, *args):
    """The most memory that Python and NumPy held at once during the call."""
    tracemalloc.start()
    try:
        function(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
