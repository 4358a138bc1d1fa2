"""What a pass over the rows is to compute, and the sums that it returns."""

import math
from typing import Any, NamedTuple

import numpy as np

from ._kernels.steps import enter, leave, mean_squares, weighted_means

# What to add up, with w = sample weight times u^m.
MEANS = 1  # sum w x
SQUARES = 2  # sum w (x - v)^2 for each feature
SCATTER = 4  # sum w (x - v)(x - v)'
UNRAISED = 8  # use u in place of u^m


class Recipe(NamedTuple):
    """A frame, a metric and a membership rule.

    The kernels see rows as ``(x - origin) * scale``, and centres, distances and sums are all in
    that frame. The dtype of `origin` and `scale` is the working precision.

    Models store a recipe as a dict, so its field names and strings belong to the pickle format.
    """

    origin: np.ndarray
    scale: np.ndarray
    # A distance of 1 in the frame, in the user's terms.
    unit: float = 1.0
    # A key of METRICS in _kernels/state.pxi.
    metric: str = "euclidean"
    # "gaussian": (R, D) inverse widths. "mahalanobis": (D, D) and "elliptic": (R, D, D) matrices
    # A of |A (x - v)|, the latter lower triangular. "counts": see _metrics.
    coefficients: np.ndarray | None = None
    # "given": the name or callable, and the keywords, from which SciPy computes distances.
    external: tuple[Any, dict[str, Any]] | None = None
    # Each squared distance becomes gain[r] * d^2 + offset[r] before the membership rule.
    gain: np.ndarray | None = None
    offset: np.ndarray | None = None
    # "fuzzy", "hard", "softmax" (of -d^2), "possibilistic" (gain = 1 / eta) or "identity".
    membership: str = "fuzzy"
    fuzzy_index: float = 2.0
    # The squared distance of a noise class from every row, for "fuzzy" and "hard".
    noise: float = math.inf

    def enter(self, points: np.ndarray) -> np.ndarray:
        """Move points into the frame, rounding exactly as the kernels do."""
        return enter(points, self.origin, self.scale)

    def leave(self, points: np.ndarray) -> np.ndarray:
        """Move points back to the user's units. A feature with scale 0 sits at its origin."""
        return leave(points, self.origin, self.scale)

    def in_float64(self) -> "Recipe":
        return self._replace(origin=self.origin.astype(float), scale=self.scale.astype(float))


class Sums:
    """Named views of the flat vector that a pass returns."""

    __slots__ = ("centres", "flat")

    def __init__(self, flat: np.ndarray, centres: np.ndarray) -> None:
        self.flat, self.centres = flat, centres

    @property
    def objective(self) -> float:
        return self.flat.item(0)

    @property
    def mass(self) -> np.ndarray:
        """(R,): sum w. Zero unless something was collected."""
        return self.flat[1 : 1 + len(self.centres)]

    @property
    def means(self) -> np.ndarray:
        """(R, D): sum w x / sum w. A cluster without mass keeps its centre."""
        return weighted_means(self.flat, self.centres)

    @property
    def squares(self) -> np.ndarray:
        """(R, D), about the centres that the pass was given."""
        return self.flat[-self.centres.size :].reshape(self.centres.shape)

    @property
    def variances(self) -> np.ndarray:
        """(R, D): squares / mass, and 0 for a cluster without mass."""
        return mean_squares(self.flat, self.centres)

    @property
    def scatter(self) -> np.ndarray:
        """(R, D, D), about the centres that the pass was given."""
        n_features = self.centres.shape[1]
        lower = self.flat[-self.centres.size * n_features :].reshape(-1, n_features, n_features)
        return np.where(np.tri(n_features, dtype=bool), lower, lower.swapaxes(1, 2))
