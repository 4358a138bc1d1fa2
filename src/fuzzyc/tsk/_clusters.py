"""The clusters from which rules start."""

import math
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_array

from .._data.features import describe_features
from .._data.rows import Rows, Source, join, weighted_parts
from .._data.standardised import Standardisation, standardise
from .._kernels.features import rule_widths
from .._utils.parameters import as_generator
from ..cluster import BaseFuzzyClustering, FuzzyCMeans, compute_variance
from ..cluster._centroids import CentroidClustering, fit_source
from ._table import Frame, Table, fingerprints

_START_ROWS = 1000


class Clustered(NamedTuple):
    """A fitted clusterer, the scaling under which it saw the rows, and its scaled rules."""

    clusterer: BaseFuzzyClustering
    scaler: Standardisation
    centres: np.ndarray
    widths: np.ndarray | None
    varying: np.ndarray


def has_gaussians(clusterer: BaseFuzzyClustering | None) -> bool:
    return getattr(clusterer, "antecedent", "gaussian") == "gaussian"


def cluster(clusterer: BaseFuzzyClustering, source: Source, standardize: bool) -> Clustered:
    """As in a pipeline behind `StandardScaler`."""
    statistics, n_features = describe_features(source), source.n_features
    scaler = Standardisation(np.zeros(n_features), np.ones(n_features), statistics.varying)
    if standardize:
        scaler, source = standardise(source, statistics)
    centres, widths, varying = _find_clusters(clusterer, source)
    return Clustered(
        clusterer, scaler, centres, widths if has_gaussians(clusterer) else None, varying
    )


def cluster_roughly(table: Table, frame: Frame, n_rules: int, random_state: Any) -> Clustered:
    """A few passes over a few rows: training moves the centres anyway."""
    Z = frame.apply(table.features(slice(max(_START_ROWS, 10 * n_rules))))
    rows, points = Rows(Z, n_threads=1), Z[np.unique(fingerprints(Z, True), True)[1]]
    seeds = points[np.resize(as_generator(random_state).permutation(len(points)), n_rules)]
    clusterer = FuzzyCMeans(n_rules, 1.1, tol_iter=5, initial_centers=seeds, n_threads=1)
    clusterer.n_features_in_ = rows.n_features
    # Unlike `fit`, this does not warn that so few passes have not converged.
    clusterer._fit_from_scratch(rows, describe_features(rows), None)
    clusterer.set_params(initial_centers=None, n_threads=None)  # the seeds are the user's rows
    clusterer._settings = clusterer._current_settings()
    scaler = Standardisation(frame.mean, frame.scale, table.varying)
    return Clustered(clusterer, scaler, clusterer.cluster_centers_, None, table.varying)


def _find_clusters(clusterer: BaseFuzzyClustering, source: Source) -> tuple[np.ndarray, ...]:
    """Return centres, widths and which features vary. A user's `fit` gets a plain array."""
    if isinstance(clusterer, CentroidClustering) and type(clusterer).fit is CentroidClustering.fit:
        fit_source(clusterer, source)
        return clusterer.cluster_centers_, clusterer.sigma_, clusterer._varying
    rows = join(weighted_parts(source))
    Z, weights = rows.X.astype(source.result_dtype, copy=False), rows.all_weights()
    clusterer.fit(Z, **({} if (weights == 1).all() else {"sample_weight": weights}))
    features = describe_features(rows)

    centres, widths = (
        getattr(clusterer, "cluster_centers_", None),
        getattr(clusterer, "sigma_", None),
    )
    if centres is None or widths is None:
        U = check_array(clusterer.predict(Z), input_name="memberships").T * weights
        if centres is None:
            centres = U @ Z / np.where(U.any(axis=1), U.sum(axis=1), 1)[:, None]
        if widths is None:
            variances = np.square(compute_variance(Z, U, centres), dtype=np.float64)
            ones = np.ones(rows.n_features)
            widths = rule_widths(centres, variances, ones, features, math.sqrt(features.n_varying))
    varying = features.varying
    centres, widths = np.array(centres, Z.dtype), np.where(varying, widths, 1).astype(Z.dtype)
    if not (centres.shape == widths.shape == (len(centres), rows.n_features) and widths.min() > 0):
        raise ValueError("cluster_centers_ and sigma_ must have shape (R, D), and sigma_ be > 0.")
    return centres, widths, varying
