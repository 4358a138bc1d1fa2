"""RLFCM's time and memory as the rows grow, and the paper's schedule beside plain NumPy.

python bench/rlfcm_speed.py
"""

import sys
from pathlib import Path

from common import best_time, let_threads_sleep, table
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from fuzzyc import RLFCM

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rlfcm_reference import reference_rlfcm
from support import peak_bytes


def seconds(function):
    let_threads_sleep()
    return best_time(function, budget=1)


def beside_kmeans(n_rows):
    X, _ = make_blobs(n_rows, n_features=16, centers=20, random_state=0)
    model = RLFCM()
    ours = seconds(lambda: model.fit(X))
    theirs = seconds(lambda: KMeans(20, random_state=0).fit(X))
    return n_rows, model.n_clusters_, ours, theirs, peak_bytes(model.fit, X) / 1e6


def beside_numpy(n_rows):
    X, _ = make_blobs(n_rows, n_features=4, centers=5, random_state=0)
    model = RLFCM(schedule="paper")
    ours = seconds(lambda: model.fit(X))
    theirs = seconds(lambda: reference_rlfcm(X))
    return n_rows, model.n_iter_, ours, theirs, peak_bytes(model.fit, X) / 1e6


if __name__ == "__main__":
    header = ["rows of 16, 20 blobs", "found", "RLFCM(), s", "KMeans(20), s", "RLFCM's peak MB"]
    print(table(header, map(beside_kmeans, [10_000, 100_000, 1_000_000, 2_000_000])), end="\n\n")
    header = ["rows of 4, 5 blobs", "iterations", '"paper", s', "NumPy, s", '"paper" peak MB']
    print(table(header, [beside_numpy(5000)]))
