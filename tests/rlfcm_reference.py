"""Yang and Nataliani's RL-FCM in plain NumPy, with the whole membership matrix."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax


class Step(NamedTuple):
    centres: np.ndarray
    proportions: np.ndarray
    rates: tuple[float, float, float]
    objective: float


def reference_rlfcm(X, r1_decay=10, r2_decay=100, error=1e-3, tol_iter=1000, objective=False):
    """Return the state after each iteration."""
    n, n_features = X.shape
    v, a = X, np.full(n, 1 / n)
    r1 = r2 = r3 = 1.0
    eta = min(1, 2 / n_features ** (n_features // 2 - 1))
    counts, steps = [n], []
    for t in range(1, tol_iter + 1):
        costs = cdist(X, v, "sqeuclidean") - r1 * np.log(a)
        logits = -costs / r2
        u = softmax(logits, axis=1)
        J = (u * (costs + r2 * np.log(np.where(u > 0, u, 1)))).sum() if objective else np.nan
        r1, r2 = np.exp(-t / r1_decay), np.exp(-t / r2_decay)

        mean_u, mean_log = u.mean(axis=0), a @ np.log(a)
        new = mean_u + r3 / r1 * a * (np.log(a) - mean_log)
        r3 = np.exp(-eta * n * np.abs(new - a)).mean()
        if len(a) > 1:
            r3 = min(r3, (1 - mean_u.max()) / (-a.max() * mean_log))

        keep = new * n >= 1 - 1e-9
        a = new[keep] / new[keep].sum()
        if not keep.all():
            u = softmax(logits[:, keep], axis=1)
        counts.append(len(a))
        if t >= 100 and counts[t] == counts[t - 100]:
            r3 = 0.0

        old, v = v[keep], u.T @ X / u.sum(axis=0)[:, None]
        steps.append(Step(v, a, (r1, r2, r3), J))
        if np.linalg.norm(v - old, axis=1).max() < error:
            break
    return steps
