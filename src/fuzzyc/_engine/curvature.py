"""Steps on all rows that take the objective's curvature from a sample.

A pass over all rows gives the gradient at one point. The sample's objective, shifted to have that
gradient there, is a cheap model of the whole one, as in Johnson and Zhang's SVRG. The way to the
model's minimum is nearly a Newton step, and L-BFGS learns only what the sample has wrong.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from .._kernels.quasi_newton import QuasiNewton
from .solver import Update, solve

_MOST_PASSES = 10
_REDUCTION = 0.1  # of the plain step, at which the model counts as solved
# The share of each cluster's mass that holds it back, as in Levenberg and Marquardt's method.
_LEAST_DAMPING, _FIRST_DAMPING, _MOST_DAMPING = 0.002, 0.02, 0.5
_MOST_REJECTIONS = 12  # after which the sample is taken to mislead
_LONG_STEP = 0.03  # radii, over which the curvature changes by more than the sample has wrong


def curvature_sample_size(n_rows: int, n_features: int, n_clusters: int) -> int:
    """The rows to draw, or 0 if too few could be spared to tell the curvature."""
    n_unknowns = n_clusters * n_features
    size = min(n_rows // 10, max(1024 * n_unknowns, 1 << 14), (1 << 23) // n_features)
    return size if size >= max(48 * n_unknowns, 4096) else 0


class SampledNewton:
    """An accelerator. `draw` gives the plain update on the sample, when a step first needs it."""

    def __init__(
        self, steps: QuasiNewton, draw: Callable[[], Update], radius: float, precision: np.dtype
    ) -> None:
        self.steps, self.draw, self.radius, self.precision = steps, draw, radius, precision
        self.damping, self.n_rejected = _FIRST_DAMPING, 0
        self.point: np.ndarray | None = None

    @cached_property
    def sample_update(self) -> Update:
        return self.draw()

    def propose(self, point: np.ndarray, update: np.ndarray, mass: np.ndarray) -> np.ndarray:
        if self.n_rejected >= _MOST_REJECTIONS or not mass.all():
            return self.steps.propose(point, update, mass)
        if self.point is not None and _longest(point - self.point) > _LONG_STEP * self.radius:
            self.steps.restart()
        self.point = point
        proposal = self.steps.propose(
            point, update, mass, lambda step: self._newton_step(point, step, mass)
        )
        self.damping = max(self.damping / 1.5, _LEAST_DAMPING)
        return proposal

    def retreat(self, rise: float, like: np.ndarray) -> np.ndarray:
        self.damping = min(4 * self.damping, _MOST_DAMPING)
        self.n_rejected += 1
        return self.steps.retreat(rise, like)

    def forget(self) -> None:
        self.damping, self.n_rejected = _MOST_DAMPING, self.n_rejected + 1
        self.steps.forget()

    def _newton_step(self, anchor: np.ndarray, step: np.ndarray, mass: np.ndarray) -> np.ndarray:
        """The way from the model's minimum to `anchor`, where the plain step back is `step`."""
        at_anchor = _, means, sampled_mass = self.sample_update(anchor)
        mass, sampled_mass = (m.reshape(len(anchor), -1) for m in (mass, sampled_mass))
        # Gradients are halved throughout, so each is mass (v - update).
        missing_gradient = mass * step - sampled_mass * (anchor - means)
        # A surplus of mass is left in: taking it out could leave the model without a minimum.
        missing_mass = np.maximum(mass - sampled_mass, 0) + self.damping * mass

        def model(centres: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            objective, means, own = at_anchor if centres is anchor else self.sample_update(centres)
            own, shift = own.reshape(len(anchor), -1), centres - anchor
            pull = missing_gradient + missing_mass * shift
            total = np.maximum(own + missing_mass, mass / 2)  # a cluster may lose its few rows
            updated = centres - (own * (centres - means) + pull) / total
            return objective + float(((missing_gradient + pull) * shift).sum()), updated, total

        error = _REDUCTION * _longest(step) / self.radius
        solution = solve(
            model,
            anchor,
            error=max(error, float(np.finfo(self.precision).eps)),
            radius=self.radius,
            n_centres=0,
            max_passes=_MOST_PASSES,
            precision=self.precision,
            accelerator=QuasiNewton(anchor.size, 7),
        )
        return anchor - solution.state


def _longest(steps: np.ndarray) -> float:
    return float(np.sqrt(np.square(steps).sum(axis=1).max()))
