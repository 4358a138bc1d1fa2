"""Store models of every kind, with all that they say: `python tests/stored/store.py NAME.pkl`.

Run it once for each released format, with that release installed. Never regenerate a file.
"""

import dataclasses
import pickle
import sys
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial.distance import cdist, cityblock
from sklearn.base import is_classifier, is_regressor
from sklearn.datasets import make_blobs, make_circles

import fuzzyc
from fuzzyc.image import SpatialCMeans
from fuzzyc.tsk import Rules

ROW_METHODS = ["predict", "predict_labels", "firing_levels", "transform", "decision_function"]
ROW_METHODS += ["impute", "predict_proba", "medoid_distances"]
RULE_FIELDS = [field.name for field in dataclasses.fields(Rules)]
NAMES = ["age", "dose", "unit", "mass"]


def observe(model, X, y):
    """Every public attribute of a model, and what each public method returns."""
    if isinstance(model, Rules):
        seen = {name: getattr(model, name) for name in RULE_FIELDS}
        seen["table"] = model.to_table()
        return seen | {"len": len(model), "str": str(model), "to_text": model.to_text(3)}
    if callable(model):  # a scorer, which a stored grid search holds
        return {"score": model(fuzzyc.FuzzyCMeans(2, 2, error=1e-12, random_state=0).fit(X), X)}
    seen = {name: value for name, value in vars(model).items() if not name.startswith("_")}
    if "clusterer" in seen:
        seen["clusterer"] = seen["clusterer"] and observe(seen["clusterer"], X, y)
    if isinstance(model, SpatialCMeans):
        return seen | {"predict": model.predict(X), "predict_labels": model.predict_labels(X)}
    if "clusterer_" in seen and isinstance(X, dict):  # it takes the coded columns
        seen["clusterer_"] = model.clusterer_.cluster_centers_
    elif "clusterer_" in seen:
        seen["clusterer_"] = observe(model.clusterer_, (X - model.mean_) / model.scale_, None)
    if not hasattr(model, "n_features_in_"):
        return seen
    rows = as_fitted(model, X)
    for name in filter(lambda name: hasattr(model, name), ROW_METHODS):
        result = getattr(model, name)(rows)
        seen[name], seen[f"type of {name}"] = np.asarray(result), type(result).__name__
    seen["score"] = model.score(rows, y)
    if is_classifier(model) or is_regressor(model):
        return seen | {"rules": observe(model.rules(), X, y), "explain": model.explain(rows)}
    if hasattr(model, "get_feature_names_out"):
        seen["get_feature_names_out"] = model.get_feature_names_out()
    if hasattr(model, "partial_fit"):
        later = pickle.loads(pickle.dumps(model)).partial_fit(rows)
        seen["partial_fit"] = {"centres": later.cluster_centers_, "sigma": later.sigma_}
    return seen


def as_fitted(model, X):
    """Frames are stored as arrays or dicts, which any version of pandas can open."""
    return pd.DataFrame(X, columns=NAMES) if hasattr(model, "feature_names_in_") else X


def table(n_rows):
    """Three overlapping groups of positive rows, with one constant column."""
    centres = [[9, 9, 30], [14, 10, 24], [10, 16, 27]]
    X, groups = make_blobs(n_rows, centers=centres, cluster_std=[1, 1.3, 0.8], random_state=0)
    return np.insert(X, 2, 5, axis=1), groups


def clusterers():
    X, _ = table(90)
    new = (X[:6] + X[6:12]) / 2 + [0, 0, 0.5, 0]  # the constant column has moved
    bits = (np.median(X, axis=0) < X).astype(float)

    def fcm(**params):
        return fuzzyc.FuzzyCMeans(3, 1.7, random_state=0, **params)

    kinds = [fuzzyc.GustafsonKessel, fuzzyc.NoiseCMeans, fuzzyc.PossibilisticCMeans]
    kinds += [fuzzyc.FuzzyCMeans, fuzzyc.EntropyCMeans]
    for dtype in (np.float64, np.float32):
        for model in [*(kind(3, random_state=0) for kind in kinds), fuzzyc.RLFCM()]:
            yield f"{type(model).__name__}, {dtype.__name__}", model.fit(X.astype(dtype)), new
    numeric = ["sqeuclidean", "seuclidean", "mahalanobis", "cosine", "correlation", "cityblock"]
    for dist in [*numeric, "chebyshev", "canberra", "braycurtis", "jensenshannon"]:
        yield dist, fcm(dist=dist).fit(X), new
    boolean = ["dice", "hamming", "jaccard", "kulczynski1", "kulsinski", "matching", "yule"]
    for dist in [*boolean, "rogerstanimoto", "russellrao", "sokalmichener", "sokalsneath"]:
        yield dist, fcm(dist=dist).fit(bits), bits[:6]
    for name, model in {
        "minkowski": fcm(dist="minkowski", dist_params={"p": 3}),
        "minkowski, p = 1": fcm(dist="minkowski", dist_params={"p": 1}),
        "given V": fcm(dist="seuclidean", dist_params={"V": np.arange(1.0, 5)}),
        "given VI": fcm(dist="mahalanobis", dist_params={"VI": np.eye(4) + 0.3}),
        "function": fcm(dist=cityblock, dist_params={"w": [1, 2, 3, 4]}),
        "options": fcm(order=0, antecedent="fcm", sigma_scale=0.7, initial_centers=X[:3]),
        "given noise": fuzzyc.NoiseCMeans(3, noise_distance=4, random_state=0),
        "given scales": fuzzyc.PossibilisticCMeans(3, scales=[1, 2, 3], random_state=0),
        "large m": fuzzyc.GustafsonKessel(3, 4, random_state=0),
        "paper": fuzzyc.RLFCM(schedule="paper"),
    }.items():
        yield name, model.fit(X), new
    yield "scorer", fuzzyc.validity.scorer("xie_beni"), np.r_[new, new + 20]
    yield "unfitted", fcm(), new
    yield "changed after the fit", fcm().fit(X).set_params(order=0, sigma_scale=3), new
    yield "frame", fcm().set_output(transform="pandas").fit(pd.DataFrame(X, columns=NAMES)), new
    yield "sparse", fcm(dist="cosine").fit(sparse.csr_array(X)), new
    yield "Dask", fcm().fit(da.from_array(X, 40)), new
    yield "tiny units", fuzzyc.RLFCM().fit(X * 1e-150), new * 1e-150
    yield "young stream", fcm().partial_fit(X[:60]).partial_fit(X[60:]), new
    yield "young sparse stream", fcm().partial_fit(sparse.csr_array(X)), new
    yield "old stream", fcm().partial_fit(table(5000)[0]).partial_fit(X), new
    yield "entropy stream", fuzzyc.EntropyCMeans(3, random_state=0).partial_fit(X), new
    yield "from centres", fuzzyc.FuzzyCMeans.from_centers(X[:3], 1.5), new
    for model in [fcm(), fcm(dist="correlation"), fuzzyc.RLFCM()]:
        yield f"gaps, {model!r}", model.fit(with_gaps(X)), with_gaps(new)
    yield "stream with gaps", fcm().partial_fit(with_gaps(X)).partial_fit(X), with_gaps(new)
    rings = make_circles(400, noise=0.03, factor=0.4, random_state=0)[0]
    yield "rings", fuzzyc.RLFCM().fit(rings), rings[:6]


def with_gaps(X):
    return np.where(np.arange(X.size).reshape(X.shape) % 7 == 0, np.nan, X)


def mixed(n_rows):
    """Columns of numbers with gaps, text and booleans."""
    X, groups = table(n_rows)
    columns = with_gaps(X[:, 0]), X[:, 1], np.array(["g", "kg", "t"])[groups], X[:, 3] > 27
    return {name: column.tolist() for name, column in zip(NAMES, columns, strict=True)}, groups


def medoids():
    X, columns = table(90)[0], mixed(90)[0]
    model = partial(fuzzyc.FuzzyCMedoids, 3, random_state=0)
    for dist in ["euclidean", "mahalanobis", "hamming", cityblock]:
        yield f"medoids, {getattr(dist, '__name__', dist)}", model(dist=dist).fit(X), X[:6] + 0.1
    yield "sparse medoids", model(dist="cosine").fit(sparse.csr_array(X)), X[:6] + 0.1
    yield "medoids of a matrix", model(dist="precomputed").fit(cdist(X, X)), cdist(X[:6], X)
    yield "mixed medoids", model(dist="gower").fit(pd.DataFrame(columns)), columns


def images():
    y, x = np.mgrid[:24, :28]
    image = (2 + (x > 9) + (y > 14)) * (1 + x / 99) + np.random.default_rng(0).normal(
        0, 0.1, x.shape
    )
    model = partial(SpatialCMeans, 3, random_state=0)
    yield "image", model().fit(image), image[::-1]
    yield "masked image with a field", model(bias_field=True).fit(image, x + y > 3), image[::-1]
    volume = np.stack([np.stack([image, image**2], -1)] * 3)
    yield "volume", model(channel_axis=-1, spacing=(3, 1, 1)).fit(volume), volume


def rule_models():
    X, groups = table(90)
    frame, Y = pd.DataFrame(X, columns=NAMES), np.c_[np.sin(X[:, 0]), X[:, 1] * groups]
    regressor, classifier = fuzzyc.TSKRegressor, fuzzyc.TSKClassifier
    noise = fuzzyc.NoiseCMeans(3, antecedent="fcm")
    for name, model, rows, y in [
        ("regressor", regressor(), X, Y[:, 0]),
        ("float32 regressor", regressor(fuzzyc.FuzzyCMeans(3)), X.astype(np.float32), Y[:, 0]),
        ("named outputs", regressor(fuzzyc.RLFCM()), frame, pd.DataFrame(Y, columns=["a", "b"])),
        ("order 0", regressor(fuzzyc.FuzzyCMeans(3, order=0), standardize=False), X, Y[:, :1]),
        ("memberships as levels", regressor(noise, alpha=0.1), X, Y),
        ("classes", classifier(fuzzyc.GustafsonKessel(3)), frame, np.array(list("xyz"))[groups]),
        ("pipeline", regressor(train=False, alpha=1.0), X, Y[:, 0]),
        ("classes of the pipeline", classifier(train=False), X, groups),
        ("two classes", classifier(fuzzyc.FuzzyCMeans(3)), X, groups == 1),
        ("several labels", classifier(fuzzyc.FuzzyCMeans(3)), X, (Y > 0).astype(np.int8)),
    ]:
        model.set_params(random_state=0).fit(rows, y)
        new = (X[:6] + np.array([0, 0, 0.5, 0])).astype(np.asarray(rows).dtype)
        yield name, model, new, np.asarray(y)[:6]
        yield f"rules of {name}", model.rules(), None, None
    columns, groups = mixed(90)
    for model in [regressor(n_rules=3), classifier(n_rules=3, class_weight="balanced")]:
        model.set_params(random_state=0).fit(pd.DataFrame(columns), groups)
        yield f"mixed {type(model).__name__}", model, columns, groups


if __name__ == "__main__":
    records = {}
    unsupervised = [(*case, None) for case in (*clusterers(), *medoids(), *images())]
    for name, model, X, y in [*unsupervised, *rule_models()]:
        stored = pickle.dumps(model)
        records[name] = stored, X, y, observe(pickle.loads(stored), X, y)
    with (Path(__file__).parent / sys.argv[1]).open("xb") as file:
        pickle.dump(records, file)
