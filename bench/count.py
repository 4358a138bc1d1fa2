"""RLFCM beside scikit-learn's ways of finding the number of clusters.

python bench/count.py FOLDER [--methods RLFCM silhouette ...] [--each]

The folder holds .npz files with X and the reference labels y.
"""

import argparse
import time
from pathlib import Path

import numpy as np
from common import let_threads_sleep, table
from sklearn.cluster import HDBSCAN, KMeans, MeanShift
from sklearn.metrics import adjusted_rand_score, calinski_harabasz_score, silhouette_score
from sklearn.mixture import GaussianMixture

from fuzzyc import RLFCM


def counts(X, first):
    return range(first, min(60, int(1.5 * np.sqrt(len(X)))) + 1)


def kmeans_sweep(X, score):
    partitions = (KMeans(k, n_init=3, random_state=0).fit_predict(X) for k in counts(X, 2))
    return max(partitions, key=lambda labels: score(X, labels))


def sampled_silhouette(X, labels):
    return silhouette_score(X, labels, sample_size=min(len(X), 1500), random_state=0)


def mixture_sweep(X):
    models = (GaussianMixture(k, random_state=0).fit(X) for k in counts(X, 1))
    return min(models, key=lambda model: model.bic(X)).predict(X)


METHODS = {
    "RLFCM": ("RLFCM()", lambda X: RLFCM().fit_predict(X)),
    "silhouette": (
        "KMeans for each k, best silhouette",
        lambda X: kmeans_sweep(X, sampled_silhouette),
    ),
    "calinski": (
        "KMeans for each k, best Calinski-Harabasz",
        lambda X: kmeans_sweep(X, calinski_harabasz_score),
    ),
    "bic": ("GaussianMixture for each k, best BIC", mixture_sweep),
    "hdbscan": ("HDBSCAN", lambda X: HDBSCAN(copy=True).fit_predict(X)),
    "meanshift": (
        "MeanShift from about 200 rows",
        lambda X: MeanShift(seeds=X[:: len(X) // 200 + 1]).fit_predict(X),
    ),
    "paper": ('RLFCM(schedule="paper")', lambda X: RLFCM(schedule="paper").fit_predict(X)),
}


def n_clusters(labels):
    return len(np.unique(labels[labels >= 0]))


def run(method, path):
    """Return the labelled count, the count found, the ARI and the seconds taken."""
    with np.load(path) as data:
        X, y = data["X"], data["y"]
    start = time.perf_counter()
    labels = method(X)
    seconds = time.perf_counter() - start
    return n_clusters(y), n_clusters(labels), adjusted_rand_score(y, labels), seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--each", action="store_true", help="also print a line for each set")
    options = parser.parse_args()
    if not (paths := sorted(options.folder.glob("*.npz"))):
        parser.error(f"{options.folder} holds no .npz files")

    totals = []
    for title, method in map(METHODS.get, options.methods):
        let_threads_sleep()
        results = [run(method, path) for path in paths]
        if options.each:
            lines = [(path.stem, *result) for path, result in zip(paths, results, strict=True)]
            print(table([title, "labelled", "found", "ARI", "seconds"], lines), end="\n\n")
        labelled, found, agreement, seconds = np.transpose(results)
        totals.append((title, int(sum(labelled == found)), agreement.mean(), seconds.sum()))
    print(table([f"on {len(paths)} sets", "count right", "mean ARI", "seconds"], totals))
