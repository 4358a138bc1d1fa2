import numpy as np

from .._recipe import Recipe

class Pass:
    def __init__(
        self, recipe: Recipe, centres: np.ndarray, collect: int = 0, sparse: bool = False
    ) -> None: ...
    def run(
        self,
        X: np.ndarray | tuple[np.ndarray, np.ndarray, np.ndarray],
        weights: np.ndarray | None = None,
        weight_unit: float = 1,
        given: np.ndarray | None = None,
        labels: np.ndarray | None = None,
        nearest: np.ndarray | None = None,
        distances: np.ndarray | None = None,
        memberships: np.ndarray | None = None,
    ) -> np.ndarray: ...

def extent(X: np.ndarray) -> np.ndarray: ...
def expand(X: np.ndarray, U: np.ndarray, out: np.ndarray) -> bool: ...
