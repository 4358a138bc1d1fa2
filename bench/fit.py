"""Whole default fits on real data, beside the fuzzy peers at the same m.

python bench/fit.py [folder of .npz files with X and y]
"""

import sys
from pathlib import Path

import numpy as np
from common import (
    best_time,
    fuzzy_c_means,
    geometric_mean,
    let_threads_sleep,
    objective,
    scikit_fuzzy,
    table,
)
from sklearn import datasets

from fuzzyc import FuzzyCMeans

SEEDS = range(3)


def data_sets(folder):
    for name, n_clusters in [("china", 8), ("flower", 5)]:
        pixels = datasets.load_sample_image(f"{name}.jpg").reshape(-1, 3)
        yield f"{name}.jpg", pixels.astype(float), n_clusters
    yield "digits", datasets.load_digits().data, 10
    yield "breast cancer", datasets.load_breast_cancer().data, 2
    for path in sorted(Path(folder).glob("*.npz")) if folder else []:
        with np.load(path) as arrays:
            yield path.stem, arrays["X"], len(np.unique(arrays["y"]))


def measure(X, n_clusters):
    def ours(seed):
        return FuzzyCMeans(n_clusters, random_state=seed).fit(X)

    let_threads_sleep()
    models = [ours(seed) for seed in SEEDS]
    m = models[0].fuzzy_index_
    our_time = np.mean([best_time(lambda seed=seed: ours(seed), 0.02) for seed in SEEDS])
    peers = []
    for peer in (scikit_fuzzy, fuzzy_c_means):
        centres = {}

        def run(seed, peer=peer, centres=centres):
            centres[seed] = peer(X, n_clusters, m, seed=seed)

        seeds = SEEDS if X.size < 500_000 else SEEDS[:1]
        seconds = np.mean([best_time(lambda seed=seed: run(seed), 0.02) for seed in seeds])
        peers.append((seconds, np.mean([objective(X, V, m) for V in centres.values()])))
    # A peer that ends on NaN has not reached an answer, however soon it stopped.
    peer_time, peer_objective = min(peer for peer in peers if np.isfinite(peer[1]))
    return {
        "passes": round(np.mean([model.n_iter_ for model in models])),
        "converged": np.mean([model.converged_ for model in models]),
        "ms": 1e3 * our_time,
        "sooner": peer_time / our_time,
        "sooner than scikit-fuzzy": peers[0][0] / our_time,
        "objective": np.mean([objective(X, model.cluster_centers_, m) for model in models])
        / peer_objective,
    }


def report(folder=None):
    results = {
        (name, *X.shape, n_clusters): measure(X, n_clusters)
        for name, X, n_clusters in data_sets(folder)
    }
    ranked = sorted(results.items(), key=lambda item: item[1]["sooner"])
    sooner, ratios, converged = (
        [result[key] for result in results.values()] for key in ("sooner", "objective", "converged")
    )
    iris = measure(datasets.load_iris().data, 3)
    columns = ["passes", "ms", "sooner", "objective"]
    return "\n\n".join(
        [
            f"Over {len(results)} sets, the geometric mean is **{geometric_mean(sooner):.0f} times "
            f"sooner** than the faster peer, at {geometric_mean(ratios):.3f} times its objective; "
            f"{np.mean(converged):.0%} of the fits converge. Iris takes {iris['ms']:.2f} ms, "
            f"1/{iris['sooner than scikit-fuzzy']:.1f} of scikit-fuzzy's time.",
            table(
                ["set", "N", "D", "R", "passes", "ms", "times sooner", "objective / peer's"],
                [(*key, *(result[column] for column in columns)) for key, result in ranked],
            ),
        ]
    )


if __name__ == "__main__":
    print(report(*sys.argv[1:]))
