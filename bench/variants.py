"""Gustafson-Kessel, noise and possibilistic c-means: `python bench/variants.py PART`."""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
from common import iteration_time, table
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score

from fuzzyc import FuzzyCMeans, GustafsonKessel, NoiseCMeans, PossibilisticCMeans

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))
from scenes import bars, centre_error, noisy_blobs  # noqa: E402

SEEDS = range(1000, 1020)
BARS = {
    "3 bars of 200 rows, 8 deviations apart": {},
    "7 apart": {"gap": 7},
    "staggered": {"stagger": 20},
    "400, 150 and 50 rows": {"sizes": (400, 150, 50)},
    "6 bars": {"sizes": (200,) * 6},
    "D = 10": {"n_features": 10},
    "D = 30, 3,000 rows": {"n_features": 30, "sizes": (1000,) * 3},
    "30,000 rows": {"sizes": (10_000,) * 3},
}
NOISY = {
    "3 blobs, 1,000 rows, box 10 times all blobs": {},
    "box 10 times one blob (60 deviations)": {"box": 60},
    "5 deviations apart": {"gap": 5},
    "12 blobs, 4,000 rows": {"n_blobs": 12, "n_rows": 4000},
    "D = 10, 3,000 rows": {"n_features": 10, "n_rows": 3000},
    "40% scattered": {"share": 0.4},
    "50,000 rows": {"n_rows": 50_000},
}


def quality():
    rows = []
    for name, shape in BARS.items():
        scores = np.array(
            [
                [
                    adjusted_rand_score(y, kind(y.max() + 1, random_state=seed).fit_predict(X))
                    for kind in (GustafsonKessel, FuzzyCMeans)
                ]
                for seed in SEEDS
                for X, y in [bars(seed, **shape)]
            ]
        )
        rows.append([name, int(sum(scores[:, 0] > 0.98)), scores[:, 0].min(), scores[:, 1].max()])
    print(table(["bars", "GK: ARI > 0.98", "GK: lowest ARI", "FCM: highest ARI"], rows), end="\n\n")

    rows = []
    for name, shape in NOISY.items():
        found, caught, lost = np.zeros(3, int), [], []
        for seed in SEEDS:
            X, truth, centres = noisy_blobs(seed, **shape)
            kinds = NoiseCMeans, PossibilisticCMeans, FuzzyCMeans
            models = [kind(len(centres), random_state=seed).fit(X) for kind in kinds]
            found += [centre_error(model, centres) < 0.5 for model in models]
            flagged = models[0].labels_ < 0
            caught.append(flagged[truth < 0].mean())
            lost.append(flagged[truth >= 0].mean())
        rows.append([name, *found.tolist(), f"{min(caught):.1%}", f"{max(lost):.1%}"])
    header = ["noisy blobs", "noise", "possibilistic", "FCM", "scattered rows flagged, least"]
    print(table([*header, "others flagged, most"], rows))


def overlapping_blobs(n_rows, n_features, n_clusters):
    return make_blobs(n_rows, n_features, centers=n_clusters, cluster_std=3, random_state=0)


def our_iteration(kind, X, start, m, many=32):
    model = partial(kind, len(start), m, error=0, initial_centers=start, n_threads=1)
    return iteration_time(lambda n: model(tol_iter=n).fit(X), 2, many)


def robust_speed():
    rows = []
    for shape in [(100_000, 3, 8), (50_000, 16, 10), (10_000, 64, 32)]:
        X, truth = overlapping_blobs(*shape)
        start = X[np.unique(truth, return_index=True)[1]]
        for m in (2, 1.5, 1.3, 3):
            kinds = FuzzyCMeans, NoiseCMeans, PossibilisticCMeans
            fcm, *others = (our_iteration(kind, X, start, m) for kind in kinds)
            rows.append([str(shape)[1:-1], m, 1e3 * fcm, *(time / fcm for time in others)])
    print(table(["N, D, R", "m", "FCM, ms", "noise / FCM", "possibilistic / FCM"], rows))


def elliptic_speed():
    from fcmeans import GK

    def peer(X, n_clusters, m, n_iterations):
        GK(n_clusters=n_clusters, m=m, max_iter=n_iterations, error=1e-9, random_state=0).fit(X)

    rows = []
    for shape in [(50_000, 2, 3), (20_000, 10, 8), (20_000, 20, 8), (20_000, 30, 8), (2000, 30, 8)]:
        X, truth = overlapping_blobs(*shape)
        start = X[np.unique(truth, return_index=True)[1]]
        for m in (2, 1.3):
            ours = our_iteration(GustafsonKessel, X, start, m, many=12)
            theirs = iteration_time(partial(peer, X, len(start), m), 1, 4)
            rows.append([str(shape)[1:-1], m, 1e3 * ours, 1e3 * theirs, theirs / ours])
    print(table(["N, D, R", "m", "fuzzyc, ms", "fuzzy-c-means, ms", "times faster"], rows))


def picture():
    import matplotlib.pyplot as plt

    scenes = {
        "Long, tilted clusters": bars(3)[0],
        "15% scattered rows": noisy_blobs(1, box=90)[0],
    }
    kinds = FuzzyCMeans, GustafsonKessel, NoiseCMeans, PossibilisticCMeans
    colours, grey = np.array([[0, 0.45, 0.7], [0.9, 0.6, 0], [0, 0.62, 0.45]]), 0.8
    figure, grid = plt.subplots(2, 4, figsize=(11, 5.8), layout="constrained")
    for axes, kind in zip(grid[0], kinds, strict=True):
        axes.set_title(kind.__name__)
    for row, (scene, X) in zip(grid, scenes.items(), strict=True):
        row[0].set_ylabel(scene, fontsize=12)
        for axes, kind in zip(row, kinds, strict=True):
            model = kind(3, random_state=0).fit(X)
            rows = X[model.predict(X).max(axis=1).argsort()]  # the strongest on top
            U = model.predict(rows)
            strength = U.max(axis=1, keepdims=True)
            axes.scatter(
                *rows.T, s=6, c=strength * colours[U.argmax(axis=1)] + (1 - strength) * grey
            )
            axes.scatter(*model.cluster_centers_.T, marker="+", c="black", s=70)
            axes.set(xticks=[], yticks=[])
            axes.set_aspect("equal", "datalim")
    (folder := ROOT / "docs" / "images").mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "choosing.png", dpi=100)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (quality, robust_speed, elliptic_speed, picture)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
