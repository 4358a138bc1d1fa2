"""Acceleration for an update that descends no objective: Aitken's extrapolation."""

import numpy as np

_ALIGNED = 0.98  # the cosine between two steps that counts as one direction
_LONGEST = 20.0  # in plain steps


class Extrapolation:
    """An accelerator that skips to the end of a geometric series of parallel steps.

    It goes only where the plain update was heading, so unlike Anderson mixing it seeks no saddle.
    """

    def __init__(self) -> None:
        self.last_step: np.ndarray | None = None

    def propose(self, point: np.ndarray, update: np.ndarray, mass: np.ndarray) -> np.ndarray:
        last, step = self.last_step, update - point
        self.last_step = step
        if last is None:
            return update
        overlap, length, last_length = (step * last).sum(), (step**2).sum(), (last**2).sum()
        if not overlap > _ALIGNED * np.sqrt(length * last_length):
            return update
        self.forget()
        # Steps that hardly shrink are a drift, or the way off a saddle.
        ratio = min(overlap / last_length, _LONGEST / (1 + _LONGEST))
        return update + step * (ratio / (1 - ratio))

    def retreat(self, rise: float, like: np.ndarray) -> np.ndarray:
        return like

    def forget(self) -> None:
        self.last_step = None
