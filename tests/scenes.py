"""Data on which plain fuzzy c-means fails. bench/variants.py draws on it too."""

import numpy as np
from scipy.spatial.distance import cdist, pdist

# Keywords for `noisy_blobs`.
NOISY_SHAPES = [
    {},
    {"box": 60},
    {"n_blobs": 7, "n_rows": 2000},
    {"n_features": 5},
    {"n_rows": 10_000},
]


def bars(seed, sizes=(200, 200, 200), gap=8.0, n_features=2, stagger=0.0):
    """Parallel Gaussian bars with deviations of 20 and 1, at a random tilt, and each row's bar."""
    rng = np.random.default_rng(seed)
    truth = np.repeat(np.arange(len(sizes)), sizes)
    X = rng.normal(size=(len(truth), n_features))
    X[:, 0] = 20 * X[:, 0] + stagger * truth
    X[:, 1] += gap * truth
    return X @ np.linalg.qr(rng.normal(size=(n_features, n_features)))[0], truth


def noisy_blobs(seed, n_rows=1000, n_blobs=3, n_features=2, gap=8.0, share=0.15, box=None):
    """Unit Gaussians and scattered rows, each row's blob (-1 if scattered), and the centres.

    The nearest two centres are `gap` apart. By default the box of scattered rows is ten times as
    wide as all the blobs together.
    """
    rng = np.random.default_rng(seed)
    layouts = rng.random((200, n_blobs, n_features))
    centres = max(layouts, key=lambda layout: pdist(layout).min())
    centres = (centres - centres.mean(axis=0)) * gap / pdist(centres).min()
    truth = np.where(np.arange(n_rows) < share * n_rows, -1, np.arange(n_rows) % n_blobs)
    truth = rng.permutation(truth)
    X = centres[truth] + rng.normal(size=(n_rows, n_features))
    box = box or 10 * np.ptp(X, axis=0).max()
    X[truth < 0] = rng.uniform(-box / 2, box / 2, X[truth < 0].shape)
    return X, truth, centres


def centre_error(model, centres):
    """The farthest that a true centre is from a fitted one."""
    return cdist(centres, model.cluster_centers_).min(axis=1).max()
