"""What a schedule returns, and the record of how it got there."""

from typing import NamedTuple, Self

import numpy as np
from tqdm.auto import tqdm

from .._recipe import Recipe


class Model(NamedTuple):
    """A softmax recipe and its framed centres. The objective is r2 times the pass's."""

    recipe: Recipe
    centres: np.ndarray
    proportions: np.ndarray
    r2: float
    converged: bool = True


def softmax(frame: Recipe, temperatures: np.ndarray, log_priors: np.ndarray) -> Recipe:
    """The membership rule: u = softmax over k of (log_prior - d^2 / temperature)."""
    return frame._replace(membership="softmax", gain=1 / temperatures, offset=-log_priors)


class History:
    """Collects one line for each iteration, and shows it on a progress bar if asked."""

    def __init__(self, verbose: bool = False) -> None:
        self._lines: list[tuple[float, ...]] = []
        self._bar = tqdm(unit="pass") if verbose else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def record(self, count: int, r1: float, r2: float, r3: float, objective: float) -> None:
        self._lines.append((count, r1, r2, r3, objective))
        if self._bar is not None:
            self._bar.set_postfix(clusters=count, objective=objective, refresh=False)
            self._bar.update()

    def columns(self) -> dict[str, np.ndarray]:
        names = ("n_clusters", "r1", "r2", "r3", "objective")
        return dict(zip(names, map(np.array, zip(*self._lines, strict=True)), strict=True))
