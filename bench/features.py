"""Every feature through each interface, as a multiple of the time of a yardstick on the same rows.

python bench/features.py [N,D,R ...]

The yardstick of a fit is `KMeans(R).fit`, and that of any other call is KMeans' `transform`.
"""

import sys
from functools import partial

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
from common import best_time, let_threads_sleep, table
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

import fuzzyc
from fuzzyc import FuzzyCMeans, validity

SHAPES = [(400, 6, 3), (12_345, 11, 6), (300_017, 9, 7), (20_011, 130, 14)]


def forms(X):
    rng = np.random.default_rng(0)
    return {
        "array": X,
        "float32": X.astype(np.float32),
        "int32": (100 * X).astype(np.int32),
        "list": X.tolist(),
        "pandas": pd.DataFrame(X).add_prefix("x"),
        "nullable pandas": pd.DataFrame(X).add_prefix("x").astype("Float64"),
        "polars": pl.DataFrame(X),
        "gaps": np.where(rng.random(X.shape) < 0.05, np.nan, X),
        "sparse": sparse.csr_array(np.where(np.quantile(X, 0.8) < X, X, 0)),
        "Dask": da.from_array(X, (len(X) // 4 + 1, -1)),
    }


def estimators(count):
    kinds = ["FuzzyCMeans", "EntropyCMeans", "NoiseCMeans", "PossibilisticCMeans"]
    for kind in [*kinds, "GustafsonKessel", "FuzzyCMedoids"]:
        yield kind, getattr(fuzzyc, kind)(count, random_state=0)
    yield "RLFCM", fuzzyc.RLFCM()
    yield "TSKRegressor", fuzzyc.TSKRegressor(random_state=0)
    yield "TSKClassifier", fuzzyc.TSKClassifier(random_state=0)


def takes(name, form):
    refused = {
        "GustafsonKessel": ["gaps", "sparse"],
        "FuzzyCMedoids": ["gaps", "Dask"],
        "TSKRegressor": ["sparse"],
        "TSKClassifier": ["sparse"],
    }
    return form not in refused.get(name, [])


def computed(method, X):
    result = method(X)
    return result.compute() if isinstance(result, da.Array) else result


def stream(X, count):
    model = FuzzyCMeans(count, random_state=0)
    for batch in np.array_split(X, len(X) // 1000 + 1):
        model.partial_fit(batch)


def calls(X, groups, count):
    """Yield a name, whether the call fits, and the call."""
    targets = {"TSKRegressor": np.sin(X[:, 0] / 3) + groups, "TSKClassifier": groups}
    for name, estimator in estimators(count):
        for form, rows in forms(X).items():
            if takes(name, form):
                model = clone(estimator)
                yield f"{name}.fit, {form}", True, partial(model.fit, rows, targets.get(name))
                yield f"{name}.predict, {form}", False, partial(computed, model.predict, rows)
    for dist in ["seuclidean", "mahalanobis", "cosine", "correlation", "cityblock", "chebyshev"]:
        yield f"fit, {dist}", True, partial(FuzzyCMeans(count, dist=dist, random_state=0).fit, X)
    model = FuzzyCMeans(count, random_state=0).fit(X)
    yield "fit, weighted", True, partial(clone(model).fit, X, sample_weight=1.0 + groups)
    yield "partial_fit, shuffled", True, partial(stream, X, count)
    yield "partial_fit, sorted", True, partial(stream, X[np.argsort(groups)], count)
    for method in ["predict_labels", "firing_levels", "transform", "score"]:
        yield method, False, partial(getattr(model, method), X)
    yield "impute", False, partial(model.impute, forms(X)["gaps"])
    U, V = model.predict(X), model.cluster_centers_
    for index in ["partition_coefficient", "partition_entropy"]:
        yield index, False, partial(getattr(validity, index), U)
    for index in ["xie_beni", "fukuyama_sugeno", "fuzzy_hypervolume"]:
        yield index, False, partial(getattr(validity, index), X, U, V)
    yield "fuzzy_silhouette", False, partial(validity.fuzzy_silhouette, X, U, sample_size=10_000)


def ratios(shape):
    X, groups = make_blobs(*shape[:2], centers=shape[2], cluster_std=4, random_state=1)
    kmeans = KMeans(shape[2], random_state=0)
    yardsticks = {True: best_time(partial(kmeans.fit, X))}
    yardsticks[False] = best_time(partial(kmeans.transform, X))
    let_threads_sleep()
    results = {"KMeans.fit, ms": 1e3 * yardsticks[True], "transform, ms": 1e3 * yardsticks[False]}
    for name, fits, call in calls(X, groups, shape[2]):
        results[name] = best_time(call, 0.02, least=1) / yardsticks[fits]
    return results


if __name__ == "__main__":
    shapes = [tuple(map(int, shape.split(","))) for shape in sys.argv[1:]] or SHAPES
    columns = [ratios(shape) for shape in shapes]
    header = ["N, D, R", *(", ".join(map(str, shape)) for shape in shapes)]
    print(table(header, [(name, *(column[name] for column in columns)) for name in columns[0]]))
